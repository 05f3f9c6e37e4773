//! Starts the user's editor, waveform viewer and clipboard. Unlike tools, these share our terminal and have no limits.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::process::secrets;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Opens `file` in the user's editor, and waits for it.
pub async fn edit(file: &Path, line: Option<u32>) -> Result<()> {
    let editor = variable("VISUAL").or_else(|| variable("EDITOR")).unwrap_or_else(|| "vi".to_owned());
    let program = editor.split_whitespace().next().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
    let file = file.to_string_lossy().into_owned();
    let arguments = match (program, line) {
        (_, None) => vec![file],
        ("code" | "codium" | "cursor", Some(line)) => vec!["--goto".to_owned(), format!("{file}:{line}")],
        ("subl" | "zed" | "hx", Some(line)) => vec![format!("{file}:{line}")],
        (_, Some(line)) => vec![format!("+{line}"), file],
    };
    // The variable may hold flags, so the shell reads it; the file's name never passes through the shell's parser.
    let mut command = Command::from(secrets::command("sh"));
    command.args(["-c", &format!("exec {editor} \"$@\""), "sh"]).args(arguments).kill_on_drop(true);
    let status = command.status().await.context("cannot start sh")?;
    ensure!(status.success(), "the editor `{editor}` failed ({status}); set $EDITOR to the one that you use");
    Ok(())
}

/// Opens `file` in the user's waveform viewer, which then runs on its own. Returns its name, if there is one.
pub fn view_waves(file: &Path) -> Option<String> {
    let installed = || ["gtkwave", "surfer"].into_iter().find(|name| which::which(name).is_ok()).map(str::to_owned);
    let viewer = variable("BITMOTH_VIEWER").or_else(installed)?;
    let mut command = Command::from(secrets::command("sh"));
    command.args(["-c", &format!("exec {viewer} \"$@\""), "sh"]).arg(file).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(|_| viewer)
}

/// Hands `text` to the local clipboard and to tmux, which both may ignore the terminal's own way to copy.
pub async fn copy(text: String) {
    let helpers: [(&str, &[&str]); 4] = [
        ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
        ("WAYLAND_DISPLAY", &["wl-copy"]),
        ("DISPLAY", &["xclip", "-selection", "clipboard"]),
        ("TERM_PROGRAM", &["pbcopy"]),
    ];
    for (_, words) in helpers.into_iter().filter(|(name, _)| variable(name).is_some()) {
        let mut command = Command::from(secrets::command(words[0]));
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Some(mut input) = command.spawn().ok().and_then(|mut helper| helper.stdin.take()) {
            let _ = input.write_all(text.as_bytes()).await;
        }
    }
}
