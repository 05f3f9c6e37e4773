//! The output of Vivado's simulator.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[(Message::DesignRefused, r"^ERROR: \[(?:VRFC|XSIM 43)")],
    front_ends: &["xvlog"],
    compilers: &["xvlog", "xelab"],
    simulators: &["xsim", "xsimk"],
    ..EMPTY
};
