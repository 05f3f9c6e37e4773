//! The output of Cadence Xcelium, and of Incisive before it.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::DesignRefused, r"^(?:xm|nc)(?:vlog|vhdl|elab)\w*: \*[EF],|^[xi]run: \*E,(?:VLG|VHL|ELB)ERR"),
        (Message::Failure, r"\*[EF],\w+"),
        (Message::Noise, r"^\w+: \*[WN],\w+"),
        // The source that a message is about stands above it. A `$warning` has its scope and its text below.
        (Message::Passage, r"(?m)^.*\n *\|\n(\w+: \*[WNE],.*)"),
        (Message::Passage, r"(?m)^(\w+: \*W,WARSEV.*)\n\S+\n.*"),
    ],
    keywords: &[r"\*f,"],
    front_ends: &["xrun", "irun", "xmvlog"],
    inspection_flags: &["-version", "-help"],
    compilers: &["xmvlog", "xmelab"],
    simulators: &["xrun", "irun", "xmsim", "ncsim"],
    ..EMPTY
};
