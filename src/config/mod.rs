//! A project's settings, checked, with every path placed inside the design root.

mod builds;
mod file;
mod left_out;
mod model;
mod paths;
mod schema;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
pub use builds::Build;
pub use file::{MutationEngine, NamedTest, Settings, find, is_ours, name_for_new};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
pub use left_out::LeftOut;
pub use model::{ModelSettings, Provider};
use paths::Root;
pub use paths::{expand, git_top, normalise};
use regex::Regex;
pub use schema::schema;

use crate::error::bad_input;
use crate::mutant::{Digest, Step};
use crate::tools::Simulator;
use crate::verilog::filelist::SimulatorArguments;
use crate::verilog::formal::terms::Terms;

/// The seed for random tests when `sim_seed` is not set.
const DEFAULT_SIM_SEED: u64 = 1;
const DEFAULT_PROOF_TIME: u32 = 10;
const DEFAULT_MODEL_TIME: u32 = 120;
const DEFAULT_HANG_FACTOR: f64 = 4.0;

/// `path`, `folder`, `root`, `root_aliases`, `copy`, `work_dir`, `results_dir` and the paths in `arguments` are
/// absolute. All other paths are relative to `root`.
#[derive(Debug, Clone)]
pub struct Config {
    pub path: PathBuf,
    pub folder: PathBuf,
    pub root: PathBuf,
    /// Other absolute names of the root, which lead to it through symbolic links.
    pub root_aliases: Vec<PathBuf>,
    pub targets: Vec<String>,
    pub testbenches: Vec<String>,
    /// What the simulator is given, as far as the config, its file list and its commands spell that out.
    pub arguments: SimulatorArguments,
    /// What the user's own commands were last seen to give it.
    pub builds: Vec<Build>,
    pub num_mutations: Option<usize>,
    pub jobs: Option<usize>,
    pub flow: TestFlow,
    pub run_dir: PathBuf,
    pub result_dir: PathBuf,
    pub output_file: Option<PathBuf>,
    /// These globs are matched against paths relative to `result_dir`.
    pub logs: GlobSet,
    pub clean_commands: Vec<String>,
    pub clean_dir: PathBuf,
    pub exclude: GlobSet,
    pub link: GlobSet,
    /// Folders that a sandbox copies however large they are, by absolute path.
    pub copy: Vec<PathBuf>,
    pub patterns: Patterns,
    pub sim_seed: u64,
    pub oracle: Oracle,
    pub timeout: Option<Duration>,
    /// How many times the baseline's time, and its clock edges, a mutant may take.
    pub hang_factor: f64,
    pub design_top: Option<String>,
    /// The time limit for each search of the prover.
    pub proof_time: Duration,
    /// The time limit for the rest of the prover's work on one mutant.
    pub model_time: Duration,
    pub terms: Terms,
    pub engine: Option<MutationEngine>,
    pub llm: Option<ModelSettings>,
    pub additional_requirements: Option<String>,
    pub is_firefly: bool,
    /// Of what `prep` has left out, this is still there and still no part of the config.
    pub left_out: LeftOut,
    pub work_dir: Option<PathBuf>,
    pub results_dir: Option<PathBuf>,
    /// This digest covers every setting that can change a verdict, apart from the list of `tests`.
    pub digest: Digest,
    /// This one covers that list too, as the inputs do that an earlier release has stored.
    pub digest_with_tests: Digest,
    /// This one leaves out the [`OutputPatterns`], and so covers what decides how the tests run.
    pub running_digest: Digest,
    pub warnings: Vec<String>,
}

/// How the tests are built and run.
#[derive(Debug, Clone)]
pub enum TestFlow {
    Commands {
        build: Option<String>,
        /// The test that `sim_command` gives has no name.
        tests: Vec<Step>,
    },
    /// bitmoth writes the commands.
    Simulator { simulator: Simulator, top: Option<String> },
}

#[derive(Debug, Clone, Default)]
pub struct Patterns {
    pub pass: Option<Regex>,
    pub fail: Option<Regex>,
    pub error: Option<Regex>,
    pub ignore: Option<Regex>,
}

/// The patterns that only say how output is read, so that stored logs can be judged again when they change.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct OutputPatterns {
    pass: Option<String>,
    fail: Option<String>,
    ignore: Option<String>,
}

impl Patterns {
    pub fn for_output(&self) -> OutputPatterns {
        let text = |pattern: &Option<Regex>| pattern.as_ref().map(|pattern| pattern.as_str().to_owned());
        OutputPatterns { pass: text(&self.pass), fail: text(&self.fail), ignore: text(&self.ignore) }
    }

    /// Returns these patterns with `others` for the output.
    pub fn with(&self, others: &OutputPatterns) -> Result<Self> {
        Ok(Self {
            pass: pattern("pass_pattern", &others.pass)?,
            fail: pattern("fail_pattern", &others.fail)?,
            ignore: pattern("ignore_pattern", &others.ignore)?,
            error: self.error.clone(),
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Oracle {
    /// The testbench's own checks decide.
    #[default]
    Checks,
    /// Any difference from the baseline's output is a kill as well.
    Output,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let (settings, mut warnings) = Settings::read(path)?;
        let config = Self::resolve(&settings, path).map_err(|error| {
            let warnings: String = warnings.iter().map(|warning| format!("\n{warning}")).collect();
            bad_input!("{}: {error}{warnings}", path.display())
        })?;
        if matches!(config.flow, TestFlow::Commands { .. }) && settings.simulator.is_some() {
            warnings.push("`simulator` has no effect, since the config has commands of its own".to_owned());
        }
        Ok(Self { warnings, ..config })
    }

    /// Checks `settings` as if they stood in a file at `path`.
    pub fn resolve(settings: &Settings, path: &Path) -> Result<Self> {
        let written = std::path::absolute(path)?;
        let folder = written.parent().unwrap_or(&written).canonicalize()?;
        let flow = flow(settings)?;
        let targets = paths::expand("target_files", &settings.target_files, &folder)?;
        if targets.is_empty() {
            return Err(bad_input!("`target_files` is empty; list the design files to mutate"));
        }
        let testbenches = paths::expand("testbench_files", &settings.testbench_files, &folder)?;
        let run_in = folder.join(settings.run_sim_path.as_deref().unwrap_or("."));

        let mut arguments = SimulatorArguments {
            defines: settings.defines.clone(),
            include_dirs: settings.include_dirs.iter().map(|name| normalise(&folder.join(name))).collect(),
            ..SimulatorArguments::default()
        };
        if let Some(list) = &settings.filelist {
            arguments.read_list(&folder.join(list), &run_in)?;
        }
        let commands = settings.commands();
        commands.iter().for_each(|command| arguments.read_commands(command, &run_in));

        let given = [&testbenches[..], &arguments.files, &arguments.include_dirs, &arguments.lists].concat();
        let named = given.into_iter().chain([run_in.clone()]).chain(paths::parent_paths_in(&commands, &run_in));
        let root = match &settings.design_root_path {
            Some(given) => Root::given(&folder.join(given))?,
            None => Root::around(&folder, &targets, named)?,
        };
        let folder_in_root = |key: &str, given: &Option<String>, default: &Path| match given {
            Some(given) => root.relative(key, &folder.join(given)),
            None => Ok(default.to_owned()),
        };
        let config_dir = folder.strip_prefix(&root.path).unwrap_or(Path::new(""));
        let run_dir = folder_in_root("run_sim_path", &settings.run_sim_path, config_dir)?;
        if !root.path.join(&run_dir).is_dir() {
            return Err(bad_input!("`run_sim_path` names {}, which is not a folder", run_in.display()));
        }
        let output_path = settings.output_file.as_ref().map(|name| root.path.join(&run_dir).join(name));
        let result_dir = folder_in_root("sim_result_path", &settings.sim_result_path, &run_dir)?;
        // The commands are written from the list, and a variable in it can change them while no file changes.
        let mut listed = Vec::<std::ffi::OsString>::new();
        if matches!(flow, TestFlow::Simulator { .. }) && settings.filelist.is_some() {
            listed.push(arguments.defines.join("\n").into());
            let paths = arguments.files.iter().chain(&arguments.include_dirs);
            listed.extend(paths.map(|path| root.locate(path).unwrap_or_else(|| path.clone()).into_os_string()));
        }
        let with_listed = |digest| listed.iter().map(|text| text.as_encoded_bytes()).fold(digest, Digest::and);
        let mut left_out = settings.left_out.clone().unwrap_or_default();
        let real_targets = Vec::from_iter(targets.iter().filter_map(|path| path.canonicalize().ok()));
        left_out
            .design_files
            .retain(|name, _| folder.join(name).canonicalize().is_ok_and(|path| !real_targets.contains(&path)));
        left_out.tests.retain(|test, _| {
            let is_named = |command: &&str| *command == test || command.split_whitespace().any(|word| word == test);
            !commands.iter().any(is_named)
                && settings.tests.iter().all(|named| named.name != *test)
                && !settings.testbench_files.contains(test)
        });
        Ok(Self {
            left_out,
            path: folder.join(written.file_name().unwrap_or_default()),
            targets: root.names("target_files", &targets)?,
            testbenches: root.names("testbench_files", &testbenches)?,
            arguments,
            builds: Vec::new(),
            num_mutations: settings.num_mutations.map(|count| count as usize),
            jobs: settings.num_jobs.map(|count| count as usize).filter(|&jobs| jobs > 0),
            flow,
            output_file: output_path.map(|path| root.relative("output_file", &path)).transpose()?,
            logs: globs("log_glob", settings.log_glob.iter().map(|glob| root.strip_from_glob(glob, &result_dir)))?,
            result_dir,
            clean_commands: settings.clean_commands.clone(),
            clean_dir: folder_in_root("clean_path", &settings.clean_path, &run_dir)?,
            run_dir,
            exclude: globs("exclude", settings.exclude.iter().flat_map(|glob| root.globs_from(glob, &folder)))?,
            link: globs("link", settings.link.iter().flat_map(|glob| root.globs_from(glob, &folder)))?,
            copy: settings.copy.iter().map(|name| normalise(&folder.join(name))).collect(),
            patterns: Patterns {
                pass: pattern("pass_pattern", &settings.pass_pattern)?,
                fail: pattern("fail_pattern", &settings.fail_pattern)?,
                error: pattern("error_pattern", &settings.error_pattern)?,
                ignore: pattern("ignore_pattern", &settings.ignore_pattern)?,
            },
            sim_seed: settings.sim_seed.unwrap_or(DEFAULT_SIM_SEED),
            oracle: settings.oracle.unwrap_or_default(),
            timeout: settings.timeout.map(timeout).transpose()?,
            hang_factor: hang_factor(settings.hang_factor.unwrap_or(DEFAULT_HANG_FACTOR))?,
            design_top: settings.design_top.clone(),
            proof_time: Duration::from_secs(settings.proof_time.unwrap_or(DEFAULT_PROOF_TIME).into()),
            model_time: Duration::from_secs(settings.model_time.unwrap_or(DEFAULT_MODEL_TIME).into()),
            terms: Terms::parse(settings.compare_when.iter().flatten(), &settings.assume)
                .map_err(|problem| bad_input!("{problem}"))?,
            engine: settings.engine,
            llm: settings.llm.clone(),
            additional_requirements: settings.additional_requirements.clone(),
            is_firefly: settings.is_firefly,
            work_dir: settings.work_dir.as_ref().map(|name| normalise(&folder.join(name))),
            results_dir: settings.results_dir.as_ref().map(|name| normalise(&folder.join(name))),
            digest: with_listed(settings.verdict_digest(&["tests"])?),
            digest_with_tests: with_listed(settings.verdict_digest(&[])?),
            running_digest: with_listed(settings.verdict_digest(&[
                "tests",
                "pass_pattern",
                "fail_pattern",
                "ignore_pattern",
            ])?),
            warnings: Vec::new(),
            root_aliases: root.aliases,
            root: root.path,
            folder,
        })
    }

    /// Returns `None` if the config has neither `compare_when` nor `assume`.
    pub fn terms_digest(&self) -> Option<Digest> {
        self.terms.digest(self.design_top.as_deref())
    }

    /// Returns the name of `path` relative to the root, if it lies inside.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let root = Root { path: self.root.clone(), aliases: self.root_aliases.clone() };
        root.locate(path)?.to_str().map(str::to_owned)
    }

    /// Returns the name of a file inside the design root, and the whole path of any other.
    pub fn name_or_path(&self, path: &Path) -> String {
        self.name_of(path).unwrap_or_else(|| path.to_string_lossy().into_owned())
    }
}

fn flow(settings: &Settings) -> Result<TestFlow> {
    let build = settings.build_command.clone();
    match (&settings.sim_command, settings.tests.as_slice(), settings.simulator) {
        (Some(_), [_, ..], _) => Err(bad_input!("both `sim_command` and `tests` are set; keep one of them")),
        (Some(command), [], _) => Ok(TestFlow::Commands { build, tests: vec![Step::test(None, command.clone())] }),
        (None, tests @ [_, ..], _) => {
            let mut names = std::collections::HashSet::new();
            let is_blank = |test: &NamedTest| test.name.is_empty() || test.command.trim().is_empty();
            if let Some(test) = tests.iter().find(|test| is_blank(test) || !names.insert(&test.name)) {
                return Err(bad_input!("in `tests`, \"{}\" needs a command and a name of its own", test.name));
            }
            let tests = tests.iter().map(|test| Step::test(Some(test.name.clone()), test.command.clone()));
            Ok(TestFlow::Commands { build, tests: tests.collect() })
        }
        (None, [], Some(_)) if build.is_some() => {
            Err(bad_input!("`build_command` needs a `sim_command` that runs what it builds"))
        }
        (None, [], Some(_)) if settings.testbench_files.is_empty() && settings.filelist.is_none() => {
            Err(bad_input!("`simulator` needs `testbench_files`; list the testbench's sources"))
        }
        (None, [], Some(simulator)) => Ok(TestFlow::Simulator { simulator, top: settings.top.clone() }),
        (None, [], None) => {
            Err(bad_input!("there is no test to run; set `sim_command`, or `simulator` and `testbench_files`"))
        }
    }
}

fn timeout(seconds: f64) -> Result<Duration> {
    let valid = Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero() && seconds <= 1e7);
    valid.ok_or_else(|| bad_input!("`timeout` is {seconds}; give a number of seconds above 0, and at most 10,000,000"))
}

fn hang_factor(factor: f64) -> Result<f64> {
    Some(factor).filter(|factor| (2.5..=1e6).contains(factor)).ok_or_else(|| {
        bad_input!("`hang_factor` is {factor}; give at least 2.5, so that a slower mutant can still pass")
    })
}

fn pattern(key: &str, text: &Option<String>) -> Result<Option<Regex>> {
    let compiled =
        text.as_deref().map(|text| regex::RegexBuilder::new(text).multi_line(true).crlf(true).build()).transpose();
    compiled.map_err(|error| bad_input!("`{key}` is not a regular expression: {error}"))
}

/// Compiles globs in which `*` stays within one folder. `key` names them in an error.
pub fn globs(key: &str, texts: impl IntoIterator<Item = String>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for text in texts {
        let glob = GlobBuilder::new(&text).literal_separator(true).build();
        set.add(glob.map_err(|error| bad_input!("`{key}`: {error}"))?);
    }
    Ok(set.build()?)
}
