//! Keeps the design as it was when a run began. Sandboxes copy it, so an edit during the run cannot reach them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::copy_plan::{CopyPlan, ItemKind};
use super::redirect::Redirect;
use crate::campaign::Project;
use crate::{encoding, verilog};

/// Larger files are data, and are not searched for paths or for variables.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

pub struct Snapshot {
    /// This folder holds the files that the plan copies.
    pub folder: PathBuf,
    pub plan: CopyPlan,
    pub redirect: Redirect,
    /// These text files name the design root or start with a byte-order mark, so a sandbox has to rewrite them.
    pub adapted: HashSet<PathBuf>,
    /// These files may be mutated.
    pub targets: HashSet<PathBuf>,
}

impl Snapshot {
    /// Copies the design into `folder`. Files that are there already stay, so the design root itself may be given.
    pub fn take(project: &Project, mutated: &[&str], folder: &Path) -> Result<Self> {
        let config = &project.config;
        let mut plan = CopyPlan::of(project, mutated);
        let redirect = Redirect::new(config)?;
        let (mut adapted, mut unreadable) = (HashSet::new(), HashSet::new());
        fs::create_dir_all(folder)?;
        for item in &plan.items {
            let (original, copy) = (config.root.join(&item.path), folder.join(&item.path));
            match item.kind {
                ItemKind::Folder => {
                    fs::create_dir_all(&copy).with_context(|| format!("cannot make {}", copy.display()))?
                }
                // An unreadable file is left out. If the tests need it, the baseline fails.
                ItemKind::File if File::open(&original).is_err() => _ = unreadable.insert(item.path.clone()),
                ItemKind::File => {
                    if !copy.exists() {
                        copy_file(&original, &copy)
                            .with_context(|| format!("cannot copy {} to {}", original.display(), copy.display()))?;
                    }
                    let may_be_text = copy.metadata()?.len() <= MAX_SCRIPT_BYTES || verilog::is_source(&copy);
                    let text = if may_be_text { fs::read(&copy)? } else { Vec::new() };
                    let has_bom = encoding_rs::Encoding::for_bom(&text).is_some();
                    if !text.contains(&0) && (has_bom || redirect.is_needed_in(&text)) {
                        adapted.insert(item.path.clone());
                    }
                }
                ItemKind::Link(_) | ItemKind::Shared { .. } => {}
            }
        }
        plan.items.retain(|item| !unreadable.contains(&item.path));
        let targets =
            config.targets.iter().map(String::as_str).chain(mutated.iter().copied()).map(PathBuf::from).collect();
        Ok(Self { folder: folder.to_owned(), plan, redirect, adapted, targets })
    }
}

/// Copies the modification time too, so that `make` does not rebuild firmware that is up to date.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.metadata()?.modified()?;
    reflink_copy::reflink_or_copy(from, to)?;
    File::open(to)?.set_modified(modified)
}

/// Returns the text of the file at `path`, if it may be a script. Verilog is none, unless it reads the environment.
pub fn script_at(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES)?;
    let text = encoding::decode(fs::read(path).ok()?);
    Some(text).filter(|text| !text.contains('\0') && (!verilog::is_source(path) || text.contains("getenv")))
}
