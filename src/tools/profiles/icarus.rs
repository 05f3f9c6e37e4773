//! The commands for Icarus Verilog.

use crate::tools::{Compilation, command};

fn compile(compilation: &Compilation, output: &str) -> String {
    let language = if compilation.needs_2005 { "-g2005" } else { "-g2012" };
    let top = compilation.top.iter().flat_map(|top| ["-s".to_owned(), top.clone()]);
    command(&format!("iverilog {language} {output}"), top.chain(compilation.words()))
}

pub fn commands(compilation: &Compilation) -> (String, String) {
    // `-N` makes `$stop` fail the test, where plain `vvp` would wait at a prompt.
    let product = compilation.product(".vvp");
    (compile(compilation, &format!("-o {product}")), format!("vvp -N {product}"))
}

pub fn elaboration(compilation: &Compilation) -> String {
    compile(compilation, "-t null")
}
