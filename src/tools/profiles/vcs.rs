//! The output of Synopsys VCS.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::DesignRefused, r"^Error-\[[\w-]+\]"),
        // The few errors that come while a design runs have the same form as the compiler's many.
        (Message::TestbenchReport, RUN_TIME_ERROR),
        (Message::Failure, RUN_TIME_ERROR),
        (Message::Failure, r#"started at .* failed at|^(?:Error|Fatal): ".*", \d+: "#),
        (Message::Finish, r"^\$finish called from file .*, line \d+"),
        (Message::Noise, r#"^(?:Warning|Lint|Note)-\[|^Warning: ".*", \d+: |^RT Warning: "#),
        // A compiler's message goes on with its place and then with indented lines. A `$warning` has its text below.
        (Message::Passage, r"(?m)^((?:Warning|Lint|Note)-\[.*)(?:\n(?:\S+, \d+|\S+, \x22.*|\x22.*| +\S.*)$)+"),
        (Message::Passage, r#"(?m)^(Warning: ".*", \d+: .* at time .*)\n.*"#),
    ],
    front_ends: &["vcs", "vlogan"],
    inspection_flags: &["-ID", "-id", "-platform", "-help"],
    compilers: &["vcs1", "vlogan"],
    simulators: &["simv"],
    ..EMPTY
};

const RUN_TIME_ERROR: &str = r"^Error-\[(?:NOA|CNST-|DT-|FCI[BT]|STASKE|DCF|RT_)";
