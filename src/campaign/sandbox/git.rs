//! Gives a sandbox a git repository of its own.
//!
//! `git rev-parse --show-toplevel` then names the sandbox and not the user's checkout, and
//! `git clean` or `git checkout` in a command cannot reach their files. Objects are borrowed, not copied.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// These variables would lead git back to the user's repository.
pub const VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// Makes `sandbox_top` the top of a repository like the one at `top`.
pub fn init_like(top: &Path, sandbox_top: &Path) -> io::Result<()> {
    // In a work tree or a submodule, `.git` is a file that names the real folder.
    let follow = |folder: &Path, file: &str| {
        fs::read_to_string(folder.join(file)).ok().map(|text| folder.join(text.trim_start_matches("gitdir:").trim()))
    };
    let own = follow(top, ".git").unwrap_or_else(|| top.join(".git"));
    let common = follow(&own, "commondir").unwrap_or_else(|| own.clone());
    let git = sandbox_top.join(".git");
    fs::create_dir_all(git.join("objects/info"))?;
    fs::create_dir_all(git.join("refs"))?;
    fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(git.join("objects/info/alternates"), common.join("objects").as_os_str().as_encoded_bytes())?;

    let references =
        ["refs/heads", "refs/tags"].into_iter().flat_map(|folder| walkdir::WalkDir::new(common.join(folder))).flatten();
    let references = references.filter_map(|entry| entry.path().strip_prefix(&common).ok().map(Path::to_owned));
    let shared = references.chain(["packed-refs", "shallow"].map(PathBuf::from)).map(|name| (&common, name));
    for (folder, name) in shared.chain(["HEAD", "index"].map(|name| (&own, PathBuf::from(name)))) {
        if let Ok(content) = fs::read(folder.join(&name)) {
            let copy = git.join(name);
            fs::create_dir_all(copy.parent().unwrap_or(&git))?;
            fs::write(copy, content)?;
        }
    }
    Ok(())
}
