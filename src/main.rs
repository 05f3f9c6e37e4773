//! bitmoth puts bugs into Verilog or SystemVerilog, and shows which of them a testbench misses.
//!
//! `docs/architecture.md` maps the modules to their jobs.

mod boogie;
mod campaign;
mod cli;
mod config;
mod encoding;
mod engine;
mod error;
#[cfg(test)]
mod fuzz;
mod llm;
mod mutant;
mod pattern;
mod play;
mod pool;
mod prover;
mod report;
mod robustness;
mod server;
mod store;
mod tools;
mod tui;
mod verilog;

/// Parsing and mutating make millions of small allocations, and the system's allocator holds on to large logs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
