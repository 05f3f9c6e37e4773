//! A project in a temporary folder, and the binary run on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_bitmoth");

pub const ADDER: &str = "\
module adder (input [3:0] a, b, output [3:0] sum, output same);
  assign sum = a + b;
  assign same = a == b;
endmodule
";
/// [`testbench`]'s checks see this mutant, and not the other.
pub const CAUGHT: (&str, &str) = ("a + b", "a - b");
pub const MISSED: (&str, &str) = ("a == b", "a != b");
pub const BROKEN: (&str, &str) = ("a + b;", "a + b");
pub const CHECK: &str = r#"if (sum !== 5) $display("FAIL: %0d", sum); else $display("PASS");"#;
pub const ICARUS: &str = "iverilog -g2012 -o tb.vvp tb.sv rtl/adder.v && vvp -n tb.vvp";

/// A testbench that adds 3 and 2, and then does `body`.
pub fn testbench(body: &str) -> String {
    format!(
        "module tb;\n  wire [3:0] sum;\n  wire same;\n  adder dut (4'd3, 4'd2, sum, same);\n  initial begin\n    #1;\n    {body}\n  end\nendmodule\n"
    )
}

pub struct Project {
    pub root: PathBuf,
    /// Where bitmoth is run.
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    /// The temporary folder that holds the root.
    pub outside: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no `{text}` in:\n{}\n{}", self.out, self.err);
        self
    }
}

impl Project {
    pub fn named(name: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        // `make test` installs cocotb and a Yosys with slang here.
        let path = format!("{}/target/venv/bin:{}", env!("CARGO_MANIFEST_DIR"), std::env::var("PATH").unwrap());
        let variables = [
            ("PATH", path),
            ("TMPDIR", outside.path().display().to_string()),
            ("XDG_CACHE_HOME", format!("{}/cache", env!("CARGO_TARGET_TMPDIR"))),
            ("YOWASP_CACHE_DIR", format!("{}/target/venv/yowasp", env!("CARGO_MANIFEST_DIR"))),
            ("BITMOTH_YOSYS", String::new()),
            // Cargo puts its own folders here. Every program would search them, and `strace` would stop it at each try.
            ("LD_LIBRARY_PATH", String::new()),
            // cocotb starts Python a dozen times a run, and its packages are installed uncompiled.
            ("PYTHONDONTWRITEBYTECODE", String::new()),
            // No test may reach a real service, whatever the user has set.
            ("GOOGLE_API_KEY", String::new()),
            ("GEMINI_API_KEY", String::new()),
            ("OPENAI_API_KEY", String::new()),
            ("XDG_DATA_HOME", outside.path().join("data").display().to_string()),
        ]
        .map(|(name, value)| (name.to_owned(), value))
        .into();
        Self { folder: root.clone(), root, variables, outside }
    }

    pub fn empty() -> Self {
        Self::named("design")
    }

    /// A copy of a folder of this repository, with `@ROOT@` filled in.
    pub fn copy_of(folder: &str) -> Self {
        let (project, from) = (Self::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        for (name, content) in files_under(&from) {
            match String::from_utf8(content) {
                Ok(text) => project.write(&name, &text),
                Err(other) => project.write_bytes(&name, other.as_bytes()),
            }
        }
        project
    }

    /// The adder with a testbench that does `body`, and with the `CAUGHT` and `MISSED` mutants.
    pub fn adder(body: &str, settings: Value) -> Self {
        let project = Self::empty();
        project.add_adder(body, settings);
        project
    }

    pub fn add_adder(&self, body: &str, settings: Value) {
        self.write("rtl/adder.v", ADDER);
        self.write("tb.sv", &testbench(body));
        self.configure(settings);
        self.import(&[CAUGHT, MISSED]);
    }

    /// Writes the adder's config, with `settings` added.
    pub fn configure(&self, settings: Value) {
        let mut config = json!({"target_files": ["rtl/adder.v"], "sim_command": ICARUS});
        config.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(settings).unwrap());
        self.write("config.json", &config.to_string());
    }

    pub fn import(&self, mutants: &[(&str, &str)]) {
        self.write("mutations.json", &json!({"rtl/adder.v": snippets(mutants)}).to_string());
    }

    pub fn write(&self, name: &str, content: &str) {
        let content = content
            .replace("@ROOT@", self.root.to_str().unwrap())
            .replace("@OUTSIDE@", self.outside.path().to_str().unwrap());
        self.write_bytes(name, content.as_bytes());
    }

    pub fn write_bytes(&self, name: &str, content: &[u8]) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "no `{from}` in {name}");
        self.write(name, &self.read(name).replace(from, to));
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    pub fn bitmoth(&self, arguments: &[&str]) -> Ran {
        finish(self.command(BINARY).args(arguments))
    }

    /// Runs `script` in bash, with `bitmoth` on its path.
    pub fn shell(&self, script: &str) -> Ran {
        finish(
            self.command("bash")
                .args(["-c", &format!("PATH={}:$PATH\n{script}", Path::new(BINARY).parent().unwrap().display())]),
        )
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.bitmoth(&["report", "--format", "json"]).exits(0).out).unwrap()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.join("results/bitmoth.db")).unwrap()
    }

    pub fn mutants(&self) -> Vec<Value> {
        self.report()["mutants"].as_array().unwrap().clone()
    }

    /// The reported mutant whose mutated code holds `code`.
    pub fn mutant(&self, code: &str) -> Value {
        let mutants = self.mutants();
        let with = |matches: &dyn Fn(&str) -> bool| {
            mutants.iter().find(|mutant| matches(mutant["mutated_code"].as_str().unwrap()))
        };
        with(&|mutated| mutated == code)
            .or(with(&|mutated| mutated.contains(code)))
            .unwrap_or_else(|| panic!("no mutant has `{code}`"))
            .clone()
    }

    pub fn field(&self, code: &str, field: &str) -> String {
        self.mutant(code)[field].as_str().unwrap_or("null").to_owned()
    }

    pub fn verdict(&self, code: &str) -> String {
        self.field(code, "verdict")
    }

    /// Runs the campaign, which must tell the adder's two mutants apart.
    #[track_caller]
    pub fn judges_rightly(&self) -> Ran {
        let ran = self.bitmoth(&["run", "--jobs", "2"]).exits(0);
        assert_eq!([self.verdict(CAUGHT.1), self.verdict(MISSED.1)], ["killed", "survived"], "{}", self.report());
        ran
    }

    /// The processes that work in this project's folders.
    pub fn processes(&self) -> Vec<String> {
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let ours =
            all.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|folder| folder.starts_with(&self.root)));
        ours.filter_map(|process| fs::read_to_string(process.join("comm")).ok())
            .map(|name| name.trim().to_owned())
            .collect()
    }
}

pub fn snippets(mutants: &[(&str, &str)]) -> Value {
    mutants
        .iter()
        .map(
            |(original, mutated)| json!({"mutation_type": "FAULT", "original_code": original, "mutated_code": mutated}),
        )
        .collect()
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
}

/// Every file under `folder`, by its path from there.
pub fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| {
            (entry.path().strip_prefix(folder).unwrap().display().to_string(), fs::read(entry.path()).unwrap())
        })
        .collect()
}

/// Waits for `condition`. The limit only keeps a broken test from hanging.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let limit = Instant::now() + Duration::from_secs(90);
    while !condition() {
        if Instant::now() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    true
}
