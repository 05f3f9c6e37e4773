//! The output of Siemens Questa and ModelSim.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::DesignRefused, r"^(?:# )?\*\* (?:Error|Fatal)\b.*\((?:vlog|vcom|vopt)-\d+\)"),
        // These are `vsim`'s own numbers for a missing module, name or port, a bad connection and a bad range.
        (Message::DesignRefused, r"^(?:# )?\*\* (?:Error|Fatal)\b.*\(vsim-(?:3033|3043|3053|3063|3365|3373|3389)\)"),
        (Message::DesignRefused, r"^(?:# )?(?:Error loading design|Optimization failed)\s*$"),
        (Message::Failure, r"^(?:# )?\*\* (?:Error|Fatal)\b"),
        (Message::Finish, r"^(?:# )?\*\* Note: \$finish +: .*\(\d+\)"),
        (Message::Noise, r"^(?:# )?\*\* Warning\b"),
        (Message::Passage, r"(?m)^((?:# )?\*\* Warning\b.*)\n#? +Time: .*"),
    ],
    front_ends: &["vlog", "qrun"],
    inspection_flags: &["-version", "-help"],
    compilers: &["vlog", "vopt"],
    simulators: &["vsim", "vsimk", "qrun"],
    ..EMPTY
};
