//! The output of Cadence Xcelium.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[(Message::BuildError, r"^(?:xm|nc)(?:vlog|elab): \*[EF],"), (Message::Failure, r"\*[EF],\w+")],
    front_ends: &["xrun"],
    compilers: &["xmvlog", "xmelab"],
    ..EMPTY
};
