//! The output of the shell, of make and of the system's own programs, which every flow uses.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile {
    messages: &[
        // A program reports a failed call of the system in the system's own words, after a colon or an error's number.
        (
            Message::MachineFault,
            concat!(
                r"(?:: |\[Errno \d+\] )(?:No space left on device|Disk quota exceeded|Read-only file system",
                r"|Cannot allocate memory|Too many open files|Resource temporarily unavailable|Input/output error",
                r"|command not found)",
            ),
        ),
        (Message::MachineFault, r"(?i)^\S*sh: (?:\d+: )?[^\s/]+: not found|^\S+: line \d+: +\d+ Killed "),
        (Message::MachineFault, r"(?i)^make.*: [^\s/]+: No such file or directory"),
        (
            Message::MachineFault,
            r"(?i)^make.*\] (?:Killed|Terminated|Hangup|Broken pipe|Error 137|Error 141|Error 143)",
        ),
        (Message::MissingFile, "No such file|not found|needed by"),
        (Message::Noise, r"^make(?:\[\d+\])?: (?:Entering|Leaving|Nothing|\*\*\*.*(?:Terminated|Interrupt|Deleting))"),
        (Message::Noise, "cannot be preloaded"),
        (Message::Launcher, r"^make|^\S*sh: line \d+: +\d+ "),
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
