//! `bitmoth demo`.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::{open, run, say};
use crate::campaign::prep::demo;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where to put it [default: bitmoth-demo, or bitmoth-formal-demo]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The demo whose tests are formal properties, which needs SymbiYosys
    #[arg(long)]
    formal: bool,
    /// Only unpack it
    #[arg(long)]
    no_run: bool,
}

pub async fn main(Arguments { folder, formal, no_run }: Arguments) -> Result<Exit> {
    let folder = folder.unwrap_or_else(|| if formal { demo::FORMAL_FOLDER } else { demo::FOLDER }.into());
    if formal { demo::unpack_formal(&folder) } else { demo::unpack(&folder) }?;
    say(format_args!("the demo is in {}", folder.display()));
    if no_run {
        Ok(Exit::Done)
    } else if open::has_terminal() {
        open::main(open::Arguments::default(), folder).await
    } else {
        run::main(run::Arguments::default(), folder).await
    }
}
