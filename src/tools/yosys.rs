//! The command for Yosys, and what its log says.

use super::Compilation;

pub fn command(compilation: &Compilation) -> String {
    // Yosys splits these options at spaces, whatever the quoting. It finds a header beside its file anyway.
    let folders =
        compilation.include_dirs.iter().filter(|folder| !folder.contains(' ')).map(|folder| format!(" -I{folder}"));
    let reader = format!("verilog{}{}", if compilation.needs_2005 { "" } else { " -sv" }, folders.collect::<String>());
    let script = compilation.top.as_ref().map_or("synth -auto-top".to_owned(), |top| format!("synth -top {top}"));
    let defines = compilation.defines.iter().flat_map(|define| ["-D".to_owned(), define.clone()]);
    let options = ["-f".to_owned(), reader, "-p".to_owned(), script, "--".to_owned()];
    super::command("yosys -Q -T", defines.chain(options).chain(compilation.files.iter().cloned()))
}

/// Warnings, errors and latches, and last the size of the result.
pub fn findings(output: &str) -> Vec<String> {
    // Older versions report a latch as an ordinary line, and all say `No latch inferred` for good code.
    let is_finding =
        |line: &&str| line.contains("Warning: ") || line.contains("ERROR: ") || line.starts_with("Latch inferred");
    let cells = output.lines().rev().find_map(|line| {
        let line = line.trim();
        line.strip_prefix("Number of cells:").or(line.strip_suffix(" cells"))?.trim().parse::<u64>().ok()
    });
    output
        .lines()
        .filter(is_finding)
        .map(str::to_owned)
        .chain(cells.map(|cells| format!("Size: {cells} cells")))
        .collect()
}
