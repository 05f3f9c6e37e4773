//! The output of Synopsys VCS.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::BuildError, r"^Error-\[(?:SE|IND|URMI|ICPD|ICSD|IBLHS|UPIMI|MPD|ENUMASSIGN)[\w-]*\]"),
        (Message::Failure, "started at .* failed at"),
        (Message::Finish, r"^\$finish called from file .*, line \d+"),
    ],
    front_ends: &["vcs", "vlogan"],
    compilers: &["vcs1", "vlogan"],
    ..EMPTY
};
