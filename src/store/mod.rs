//! Everything that bitmoth keeps on disk.

pub mod atomic;
mod database;
pub mod evidence;
mod folder;
pub mod json;
pub mod logs;
pub mod mutations;
pub mod numbered;
pub mod source;
pub mod waivers;

pub use database::{BasisId, Database, PastRun, Record};
pub use folder::{Folder, MARK, Purpose};
