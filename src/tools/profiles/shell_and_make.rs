//! The output of the shell, of make and of the system's own programs, which every flow uses.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        (Message::MachineFault, "(?i)no space left on device|disk quota exceeded|read-only file system"),
        (Message::MachineFault, "(?i)cannot allocate memory|out of memory|too many open files"),
        (Message::MachineFault, "(?i)resource temporarily unavailable|input/output error|: command not found"),
        (Message::MachineFault, r"(?i)^\S*sh: (?:\d+: )?[^\s/]+: not found|^\S+: line \d+: +\d+ Killed "),
        (Message::MachineFault, r"(?i)^make.*: [^\s/]+: No such file or directory"),
        (
            Message::MachineFault,
            r"(?i)^make.*\] (?:Killed|Terminated|Hangup|Broken pipe|Error 137|Error 141|Error 143)",
        ),
        (Message::MissingFile, "No such file|not found|needed by"),
        (Message::Noise, r"^make(?:\[\d+\])?: (?:Entering|Leaving|Nothing|\*\*\*.*(?:Terminated|Interrupt|Deleting))"),
        (Message::Noise, "cannot be preloaded"),
        (Message::Launcher, "^make"),
        (Message::BuildBanner, r"^make(?:\[\d+\])?: (?:Entering|Leaving)"),
        // A line that quotes code is indented, and so cannot match.
        (
            Message::CertainMachineFault,
            concat!(
                r"^(?:\S*(?:sh|make(?:\[\d+\])?|cp|ar|ld|g\+\+|cc1plus|as): |\S+\.(?:s|cpp|h):\S* )[^%|]*",
                r"(?:No space left|quota exceeded|not found|Permission denied|(?:g|c)\+\+: No such file|Killed|Terminated)",
            ),
        ),
    ],
    keywords: &[
        "space|quota|read-only|memory|alloc|open files|unavailable|limit|found|no such",
        "killed|terminated|hangup|broken pipe",
    ],
    compilers: &["as", "ld", "ld.gold", "ld.lld", "mold", "collect2", "ar", "ranlib", "sv2v"],
    ..EMPTY
};
