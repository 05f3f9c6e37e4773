//! The commands for Icarus Verilog.

use super::{Compilation, command};

pub fn commands(compilation: &Compilation) -> (String, String) {
    let language = if compilation.needs_2005 { "-g2005" } else { "-g2012" };
    let top = compilation.top.iter().flat_map(|top| ["-s".to_owned(), top.clone()]);
    let build = command(&format!("iverilog {language} -o bitmoth.vvp"), top.chain(compilation.words()));
    // `-N` makes `$stop` fail the test, where plain `vvp` would wait at a prompt.
    (build, "vvp -N bitmoth.vvp".to_owned())
}
