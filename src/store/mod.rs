//! Everything that bitmoth keeps on disk.

pub mod atomic;
pub mod attachments;
mod connection;
pub mod counterexample;
mod database;
mod folder;
pub mod json;
pub mod logs;
mod migration;
pub mod mugie_folders;
pub mod mutations;
pub mod source;
pub mod waivers;

pub use database::{Database, PastRun};
pub use folder::{Folder, FolderKind, MARK};
