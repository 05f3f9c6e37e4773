//! The output of cocotb, and of pytest and the other runners that start it.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::NoTests, r"(?i)\bno tests (?:ran|were (?:run|found|discovered)|found|to run)\b"),
        (Message::NoTests, r"(?i)\bTESTS=0\b|\bran 0 tests\b|collected 0 items"),
        (Message::Interrupted, "prematurely|SimFailure|Traceback|Interrupt"),
    ],
    keywords: &["no tests", "tests=", "0 tests", "0 items"],
    build_folders: &["sim_build", "__pycache__", ".pytest_cache"],
    ..EMPTY
};
