//! What bitmoth knows about each tool.

pub mod icarus;
pub mod verilator;
pub mod yosys;
