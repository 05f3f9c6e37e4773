//! Rewrites absolute paths that lead into the design, so that they lead into a sandbox.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::bytes::Regex;

use crate::config::Config;

#[derive(Debug, Clone)]
pub struct Redirect {
    /// Matches any spelling of the design root, with the bytes on either side.
    root: Regex,
}

impl Redirect {
    pub fn new(config: &Config) -> Result<Self, regex::Error> {
        let home = std::env::var_os("HOME").map(PathBuf::from);
        let mut spellings = Vec::new();
        for root in [&config.root].into_iter().chain(&config.root_aliases) {
            spellings.push(root.to_string_lossy().into_owned());
            let below_home = home.as_ref().and_then(|home| root.strip_prefix(home).ok());
            if let Some(rest) = below_home.filter(|rest| !rest.as_os_str().is_empty()) {
                spellings.extend(["~", "$HOME", "${HOME}", "$(HOME)"].map(|home| format!("{home}/{}", rest.display())));
            }
        }
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        let escaped = spellings.iter().map(|spelling| regex::escape(spelling).replace(' ', r"\\? "));
        let any = escaped.collect::<Vec<_>>().join("|");
        // The root must start a path, perhaps behind a flag such as `-I`, and must not be a part of a longer name.
        let pattern =
            format!(r"(?m)((?:^|(?-u:[^\w./~)}}\x80-\xff-]))(?:-[A-Za-z]|//)?)({any})($|(?-u:[^\w.\x80-\xff-]))");
        Ok(Self { root: Regex::new(&pattern)? })
    }

    pub fn is_needed_in(&self, text: &[u8]) -> bool {
        self.root.is_match(text)
    }

    /// Replaces the design root in `text` by `sandbox_root`.
    pub fn apply<'t>(&self, text: &'t [u8], sandbox_root: &Path) -> Cow<'t, [u8]> {
        if !self.is_needed_in(text) {
            return Cow::Borrowed(text);
        }
        let escaped = sandbox_root.to_string_lossy().replace(' ', r"\ ");
        let (mut result, mut from) = (Vec::with_capacity(text.len()), 0);
        // Each search starts at the last match's closing byte, which may open the next.
        while let Some(found) = self.root.captures_at(text, from).and_then(|found| found.get(2)) {
            result.extend_from_slice(&text[from..found.start()]);
            let is_escaped = found.as_bytes().contains(&b'\\');
            result.extend_from_slice(if is_escaped { escaped.as_bytes() } else { sandbox_root.as_os_str().as_bytes() });
            from = found.end();
        }
        result.extend_from_slice(&text[from..]);
        Cow::Owned(result)
    }

    pub fn command(&self, command: &str, sandbox_root: &Path) -> String {
        String::from_utf8_lossy(&self.apply(command.as_bytes(), sandbox_root)).into_owned()
    }

    /// Returns our environment variables that name the design root, with their values for `sandbox_root`.
    pub fn variables(&self, sandbox_root: &Path) -> Vec<(OsString, OsString)> {
        let redirected = std::env::vars_os()
            .filter(|(name, _)| !["HOME", "PWD", "OLDPWD", "TMPDIR", "_"].iter().any(|kept| name == kept));
        let redirected = redirected.filter_map(|(name, value)| {
            let Cow::Owned(mut changed) = self.apply(value.as_bytes(), sandbox_root) else { return None };
            // A tool may live in a folder that the sandbox leaves out.
            if name == "PATH" {
                changed = self.search_path(value.as_bytes(), sandbox_root);
            }
            Some((name, OsString::from_vec(changed)))
        });
        redirected.collect()
    }

    fn search_path(&self, path: &[u8], sandbox_root: &Path) -> Vec<u8> {
        let folders = path.split(|&byte| byte == b':').map(|folder| match self.apply(folder, sandbox_root) {
            Cow::Owned(first) => [&first, folder].join(&b':'),
            Cow::Borrowed(same) => same.to_vec(),
        });
        folders.collect::<Vec<_>>().join(&b':')
    }
}
