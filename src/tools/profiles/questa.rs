//! The output of Siemens Questa and ModelSim.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::BuildError, r"\*\* Error.*\((?:vlog|vopt)-\d+\)"),
        (Message::Failure, r"^(?:# )?\*\* (?:Error|Fatal)\b"),
    ],
    front_ends: &["vlog"],
    compilers: &["vlog", "vopt"],
    ..EMPTY
};
