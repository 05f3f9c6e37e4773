//! `bitmoth doctor`.

use std::io::Write;

use anyhow::Result;

use super::{Exit, print};
use crate::tools::TOOLS;

/// A missing tool is no failure here: which ones a user needs depends on their tests.
pub async fn main() -> Result<Exit> {
    let versions = futures_util::future::join_all(TOOLS.iter().map(|tool| tool.version())).await;
    print(|out| {
        for (tool, version) in TOOLS.iter().zip(versions) {
            match tool.path() {
                Some(path) => writeln!(
                    out,
                    "found    {:10} {} ({})",
                    tool.program,
                    version.unwrap_or("no version".to_owned()),
                    path.display()
                )?,
                None => writeln!(out, "missing  {:10} {}; {}", tool.program, tool.purpose, tool.how_to_install())?,
            }
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}
