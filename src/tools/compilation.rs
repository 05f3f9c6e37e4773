//! Describes what a simulator, a linter or a synthesiser is asked to read.

/// All paths are relative to the folder that the tool runs in.
#[derive(Debug, Clone, Default)]
pub struct Compilation {
    pub files: Vec<String>,
    pub include_dirs: Vec<String>,
    pub defines: Vec<String>,
    pub top: Option<String>,
    /// The build's files are named after this, so that several builds can share a folder.
    pub product: Option<String>,
    /// The sources use SystemVerilog's keywords as names.
    pub needs_2005: bool,
}

impl Compilation {
    /// Returns the quoted name of the file or folder that the build makes.
    pub(super) fn product(&self, suffix: &str) -> String {
        super::quote(&format!("{}{suffix}", self.product.as_deref().unwrap_or("bitmoth")))
    }

    /// Returns the `-D` and `-I` flags and the files, which Icarus and Verilator take alike.
    pub(super) fn words(&self) -> impl Iterator<Item = String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let folders = self.include_dirs.iter().map(|folder| format!("-I{folder}"));
        // A name must not be read as a flag.
        let files =
            self.files.iter().map(|file| if file.starts_with(['-', '+']) { format!("./{file}") } else { file.clone() });
        defines.chain(folders).chain(files)
    }
}
