//! `bitmoth completions`, `bitmoth man` and `bitmoth schema`: what shells, `man` and editors need to know.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Exit, examples, print, say};
use crate::config;

#[derive(Debug, clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
pub struct Man {
    /// Write a page for each command into this folder, in place of the main one on standard output
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn completions(Completions { shell }: &Completions) -> Result<Exit> {
    // The generator panics at a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut examples::command(), "bitmoth", &mut script);
    print(|out| out.write_all(&script)).map(|()| Exit::Done)
}

pub fn man(Man { folder }: &Man) -> Result<Exit> {
    let Some(folder) = folder else {
        return print(|out| clap_mangen::Man::new(examples::command()).render(out)).map(|()| Exit::Done);
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(examples::command(), folder))
        .with_context(|| format!("cannot write the pages in {}", folder.display()))?;
    say(format_args!("wrote bitmoth.1 and a page for each command in {}", folder.display()));
    Ok(Exit::Done)
}

pub fn schema() -> Result<Exit> {
    print(|out| writeln!(out, "{:#}", config::schema())).map(|()| Exit::Done)
}
