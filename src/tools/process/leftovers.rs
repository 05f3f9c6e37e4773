//! Cleans up after a bitmoth that was killed outright: its tools, its temporary folders and its unfinished files.
//!
//! Each of them carries its owner's tag, and the next bitmoth removes those whose owner is gone.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{LazyLock, Once};
use std::{fs, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::session::process_ids;
use crate::mutant::Digest;

/// This variable holds the tag in a tool's environment.
pub const OWNER_VARIABLE: &str = "BITMOTH_OWNER";
const SCRATCH_PREFIX: &str = "bitmoth-";

/// Identifies this boot of this machine and this container, outside of which a process id means something else.
static PID_SCOPE: LazyLock<String> = LazyLock::new(|| {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    Digest::of(boot).and(namespace.as_os_str().as_encoded_bytes()).to_string().chars().take(8).collect()
});

/// Returns when a living process started. Ids are used again, so a process is known by its id and this time.
fn start_time(id: &str) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let fields = stat.rsplit_once(") ")?.1;
    fields.split(' ').nth(19).filter(|_| !fields.starts_with('Z')).map(str::to_owned)
}

/// Returns the tag of this process.
pub fn owner_tag() -> &'static str {
    static TAG: LazyLock<String> = LazyLock::new(|| {
        let id = std::process::id().to_string();
        format!("{}-{id}-{}-", *PID_SCOPE, start_time(&id).unwrap_or_default())
    });
    &TAG
}

/// Whether `text` starts with the tag of an owner that is known to be gone.
fn is_orphaned(text: &str) -> bool {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    match text.splitn(4, '-').collect::<Vec<_>>()[..] {
        [scope, id, start, _] if scope == *PID_SCOPE && is_number(id) && is_number(start) => {
            start_time(id).as_deref() != Some(start)
        }
        _ => false,
    }
}

/// Removes from `folder` what is named by `prefix` and the tag of an owner that is gone.
pub fn remove_from(folder: &Path, prefix: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // Another user's processes may be hidden from us, and still be alive.
        let is_ours = || entry.metadata().is_ok_and(|metadata| metadata.uid() == nix::unistd::geteuid().as_raw());
        if entry.file_name().to_str().and_then(|name| name.strip_prefix(prefix)).is_some_and(is_orphaned) && is_ours() {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

/// Kills the tools whose owner is gone, and returns whether there were any.
fn kill_orphans() -> bool {
    // A shard that a cluster has started here shares its tag with the other shards.
    let (inherited, prefix) = (std::env::var(OWNER_VARIABLE).ok(), format!("{OWNER_VARIABLE}="));
    let is_orphan = |id: &Pid| {
        let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        let tag = environment.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(prefix.as_bytes()));
        tag.and_then(|tag| str::from_utf8(tag).ok())
            .is_some_and(|tag| Some(tag) != inherited.as_deref() && is_orphaned(tag))
    };
    let is_mine = |id: &Pid| {
        fs::metadata(format!("/proc/{id}")).is_ok_and(|metadata| metadata.uid() == nix::unistd::geteuid().as_raw())
    };
    let orphans = process_ids().into_iter().flatten().filter(is_mine).filter(is_orphan);
    orphans.filter(|&id| kill(id, Signal::SIGKILL).is_ok()).count() > 0
}

/// Kills orphaned tools and removes orphaned scratch folders. Only the first call does anything.
pub fn clear() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // A tool may fork between the listing and the signal.
        for _ in (0..200).take_while(|_| kill_orphans()) {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        remove_from(&std::env::temp_dir(), SCRATCH_PREFIX);
    });
}

/// Makes a temporary folder, which is removed when it is dropped.
pub fn scratch() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(&format!("{SCRATCH_PREFIX}{}", owner_tag())).tempdir().map_err(|error| {
        let (folder, cause) = (std::env::temp_dir(), io::Error::from(error.kind()));
        let folder = folder.display();
        let message = format!("cannot make a folder in {folder} ({cause}); set TMPDIR to one that can be written");
        io::Error::new(error.kind(), message)
    })
}
