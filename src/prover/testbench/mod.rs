//! Turns the inputs that tell two circuits apart into a small test, in Verilog or for cocotb.

pub mod cocotb;
mod script;
pub mod verilog;

pub use script::Script;
pub(super) use verilog::preamble;
