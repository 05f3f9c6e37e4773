//! Lists the environment variables that hold secrets. No child process gets them.

/// The first that is set wins.
pub const GEMINI_KEYS: [&str; 2] = ["GOOGLE_API_KEY", "GEMINI_API_KEY"];
pub const OPENAI_KEY: &str = "OPENAI_API_KEY";
/// This variable holds the token that `bitmoth serve` requires.
pub const SERVER_TOKEN: &str = "BITMOTH_TOKEN";

const ALL: [&str; 4] = [GEMINI_KEYS[0], GEMINI_KEYS[1], OPENAI_KEY, SERVER_TOKEN];

/// Returns a command without the secrets. Every child process starts from this.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> std::process::Command {
    let mut command = std::process::Command::new(program);
    ALL.iter().for_each(|name| _ = command.env_remove(name));
    command
}
