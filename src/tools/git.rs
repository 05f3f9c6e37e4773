//! Asks git who the user is, and which commit a folder is at.

use std::path::Path;
use std::process::{Command, Stdio};

/// Returns what git prints, or `None` if it fails or is not installed.
fn ask(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    let output =
        git.arg("--no-optional-locks").args(arguments).current_dir(folder).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| super::text::plain(&output.stdout).trim().to_owned())
}

/// Returns the name under which the user commits in `folder`, or else the name of their account.
pub fn user_name(folder: &Path) -> String {
    let account = || nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten().map(|user| user.name);
    ask(folder, &["config", "user.name"]).filter(|name| !name.is_empty()).or_else(account).unwrap_or_default()
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Commit {
    pub id: String,
    /// Some tracked file differs from the commit.
    pub has_changes: bool,
}

pub fn commit_of(folder: &Path) -> Option<Commit> {
    let id = ask(folder, &["rev-parse", "--verify", "--quiet", "HEAD"])?;
    Some(Commit { id, has_changes: !ask(folder, &["status", "--porcelain", "--untracked-files=no"])?.is_empty() })
}
