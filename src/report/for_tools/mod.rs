//! The formats that other programs read.

pub mod json;
pub mod junit;
pub mod sarif;
pub mod stryker;
