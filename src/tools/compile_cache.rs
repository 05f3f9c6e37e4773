//! Makes Verilator's C++ builds cheap, through the hook that its makefiles have for a compiler cache.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

const SCRIPT: &str = include_str!("../../assets/compile.sh");
const CMAKE_HOOK: &str = "CMAKE_CXX_COMPILER_LAUNCHER";

/// Says how hard the C++ compiler works on a model whose build names no level of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Optimisation {
    /// Builds in half the time of `Light`, and runs five times as long.
    None,
    /// Runs as fast as Verilator's default, and builds in two thirds of the time.
    #[default]
    Light,
    Full,
}

impl Optimisation {
    /// Picks the level for a model that takes `building` to build, and will then be simulated for `running` in all.
    pub fn for_use(building: Duration, running: Duration) -> Self {
        match running {
            _ if running < Duration::from_millis(50) => Self::None,
            _ if running < 4 * building => Self::Light,
            _ => Self::Full,
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::None => "-O0",
            Self::Light => "-O1",
            Self::Full => "-O2",
        }
    }
}

/// Puts the hook into `folder`, where [`variables`] expects it.
pub fn install(folder: &Path) -> io::Result<()> {
    std::fs::write(folder.join("compile.sh"), SCRIPT)
}

/// Returns the variables that make a build use the hook in `folder`, or none if the user has set their own hook.
pub fn variables(folder: &Path, level: Optimisation) -> Vec<(OsString, Option<OsString>)> {
    if std::env::var_os("OBJCACHE").is_some() {
        return Vec::new();
    }
    let cache = super::home::cache().map(|cache| cache.join("verilator")).unwrap_or_default();
    // The script is named through a variable, so that no path has to survive both make and the shell.
    let variables = [
        ("OBJCACHE", r#"bash "$$BITMOTH_COMPILE""#.into()),
        ("BITMOTH_COMPILE", folder.join("compile.sh").into()),
        ("BITMOTH_CACHE", cache.into()),
        ("BITMOTH_OPTIMISE", level.flag().into()),
    ];
    // CMake builds Verilator's models without its makefiles, and has a hook of its own.
    let for_cmake = Some(CMAKE_HOOK).filter(|name| std::env::var_os(name).is_none()).zip(which::which("ccache").ok());
    let for_cmake = for_cmake.map(|(name, ccache)| (name, ccache.into()));
    variables.into_iter().chain(for_cmake).map(|(name, value)| (name.into(), Some(value))).collect()
}
