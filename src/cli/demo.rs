//! `bitmoth demo`.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use super::{open, run, say};
use crate::campaign::prep::demo;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Where to put it
    #[arg(value_name = "DIR", default_value = demo::FOLDER)]
    folder: PathBuf,
}

pub async fn main(Arguments { folder }: Arguments) -> Result<Exit> {
    demo::unpack(&folder)?;
    say(format_args!("the demo is in {}", folder.display()));
    if open::has_terminal() {
        open::main(open::Arguments::default(), folder).await
    } else {
        run::main(run::Arguments::default(), folder).await
    }
}
