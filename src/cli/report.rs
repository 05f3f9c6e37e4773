//! `bitmoth report`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Exit, open_project, print, read_standing, warn};
use crate::report::Format;
use crate::store::atomic;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn main(Arguments { format, output }: &Arguments, place: &Path) -> Result<Exit> {
    let project = open_project(place)?;
    let standing = read_standing(&project)?;
    if !project.mutations_path().exists() {
        warn("there are no mutants yet; run `bitmoth mutate` or `bitmoth run`");
    }
    match output {
        // A device such as /dev/stdout must not be replaced.
        Some(path) if path.exists() && !path.is_file() => {
            format.write(&standing, &mut std::io::BufWriter::new(std::fs::File::create(path)?))?
        }
        Some(path) => atomic::write(path, |out| format.write(&standing, out))?,
        None => print(|out| format.write(&standing, out))?,
    }
    Ok(Exit::Done)
}
