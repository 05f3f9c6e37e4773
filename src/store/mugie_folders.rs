//! Writes μgie's folders: `<prefix>_<i>/<prefix>_<i>.bpl`, or `…1.bpl` and `…2.bpl` for a program in two files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folder::{MARK, is_marked};
use crate::error::bad_input;

pub struct NumberedFolders {
    prefix: String,
}

/// Returns the names of a program's `count` files.
pub fn file_names(stem: &str, count: usize) -> Vec<String> {
    (1..=count).map(|part| if count == 1 { format!("{stem}.bpl") } else { format!("{stem}{part}.bpl") }).collect()
}

impl NumberedFolders {
    /// Makes way in the current folder for `count` programs made from `source`. What an earlier run wrote under this
    /// prefix is removed, and nothing is touched if a folder of the user's is in the way.
    pub fn claim(prefix: &str, count: usize, source: &Path) -> Result<Self> {
        let numbered = Self { prefix: prefix.to_owned() };
        let number = |name: &str| name.strip_prefix(prefix)?.strip_prefix('_')?.parse::<usize>().ok();
        let entries = fs::read_dir(".").context("cannot read the current folder")?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut found: Vec<_> =
            names.filter_map(|name| number(&name).filter(|&number| numbered.stem(number) == name)).collect();
        found.sort_unstable();
        let (own, users): (Vec<_>, Vec<_>) = found.into_iter().partition(|&number| is_marked(&numbered.folder(number)));
        if let Some(&number) = users.iter().find(|number| (1..=count).contains(number)) {
            let name = numbered.stem(number);
            return Err(bad_input!(
                "{name} is there already, and bitmoth did not make it; move it, or choose another prefix"
            ));
        }
        let home = source.canonicalize().ok().and_then(|source| source.parent().map(Path::to_owned));
        if own.iter().any(|&number| numbered.folder(number).canonicalize().ok() == home) {
            return Err(bad_input!("{} would be written over; choose another prefix", source.display()));
        }
        for number in own {
            let (folder, stem) = (numbered.folder(number), numbered.stem(number));
            for name in [file_names(&stem, 1), file_names(&stem, 2)].concat() {
                let _ = fs::remove_file(folder.join(name));
            }
            // A folder in which the user has put something stays.
            if number > count && fs::read_dir(&folder).is_ok_and(|entries| entries.count() == 1) {
                let _ = fs::remove_file(folder.join(MARK)).and_then(|()| fs::remove_dir(&folder));
            }
        }
        Ok(numbered)
    }

    pub fn stem(&self, number: usize) -> String {
        format!("{}_{number}", self.prefix)
    }

    fn folder(&self, number: usize) -> PathBuf {
        PathBuf::from(self.stem(number))
    }

    /// Each file is the `header` and then one of `texts`.
    pub fn write(&self, number: usize, header: &[u8], texts: &[Vec<u8>]) -> Result<()> {
        let folder = self.folder(number);
        let attempt = || {
            if !is_marked(&folder) {
                fs::create_dir(&folder)?;
                fs::write(folder.join(MARK), "mutant\n")?;
            }
            for (name, text) in file_names(&self.stem(number), texts.len()).iter().zip(texts) {
                fs::write(folder.join(name), [header, text].concat())?;
            }
            std::io::Result::Ok(())
        };
        attempt().with_context(|| format!("cannot write in {}", folder.display()))
    }
}
