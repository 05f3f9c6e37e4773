//! The examples that close each command's help and man page.

use clap::CommandFactory;

use super::Cli;

/// Pairs of the arguments to `bitmoth` and what they do. Each is shown in the help of the command that it starts with.
const EXAMPLES: &[(&str, &str)] = &[
    ("open ../uart --no-run", "Look at another project's results"),
    ("open proof.bpl", "Look for brittle proofs"),
    ("demo", "See a whole campaign on a UART"),
    ("demo --formal", "See one on formal properties"),
    ("prep --yes", "Take every guess"),
    ("prep --target 'rtl/*.sv' --sim-command 'make sim'", "Say what to mutate and how to test it"),
    ("mutate --count 200 --seed 7", "Draw a sample"),
    ("mutate --module fifo --type reset,condition", "Make two kinds of bug in one module"),
    ("run", "Judge what is left"),
    ("run --fail-under 90", "Fail a build whose tests catch under 90%"),
    ("run --in-diff change.diff --fail-under 80", "The same for the lines of one change"),
    ("run --matrix", "Find every test that catches each mutant"),
    ("run --shard 2/8", "Judge the second of eight parts"),
    ("run --slurm 20 --jobs 4 --sbatch-args '--partition=long'", "Use twenty jobs of four processors"),
    ("merge shards/*", "Join the results folders of all shards"),
    ("audit", "Replay 50 verdicts with no shortcut"),
    ("audit --count 200 --seed 2", "Draw another, larger sample"),
    ("diagnose --proof-time 60", "Explain all survivors, with a minute for each proof"),
    ("report --format html --output mutants.html", "Write one page for a review"),
    ("report --format json --output report.json", "Write every verdict for a script"),
    ("tests", "See which tests earn their keep"),
    ("tests --module fifo --format json", "The same for one module's mutants, for a script"),
    ("show ef20b6", "The start of an id will do"),
    ("show ef20b6 --export /tmp/buggy", "Copy the design with the bug in it"),
    ("suggest ef20b6 --apply", "Add a test that catches this survivor"),
    ("waive ef20b6 --reason 'a debug output'", "Take a survivor out of the kill rate"),
    ("waive --group 'reaches no output and no check' --reason 'for debugging'", "Waive a whole group"),
    ("waive --type blocking --reason 'lint finds these'", "Write a rule, which covers later mutants too"),
    ("boogie --example --verify", "See a brittle proof"),
    ("boogie proof.bpl --verify --count 200", "Try 200 rewrites of your own program"),
    ("boogie proofs --verify --count 20 --solver-seeds 5", "Rank a folder's programs, the most brittle first"),
    ("boogie proof.bpl --faults --fail-under 90", "Find the bugs that its contracts allow"),
    ("play task_easy_bcd_counter", "Start on one task"),
    ("tasks list", "List the bundled tasks"),
    ("tasks generate --count 5", "Make tasks from this project's campaign"),
    ("tasks import verilog-eval/dataset_spec-to-rtl", "Take VerilogEval's problems"),
    ("tasks generate --from-tasks --count 100 --output more", "Put new bugs into the designs of the tasks"),
    ("serve --port 8001", "Serve agents on this machine"),
    ("serve --reward strict --split train", "Pay only for real repairs, and keep the test set back"),
    ("eval --episodes 5 --split test", "Score Gemini"),
    ("eval --provider openai --base-url http://127.0.0.1:8080 --requests-per-minute 1000", "Score a local model"),
    ("doctor", "List the tools"),
    ("completions bash > ~/.local/share/bash-completion/completions/bitmoth", "Bash"),
    ("completions zsh > ~/.zfunc/_bitmoth", "Zsh, with ~/.zfunc in its fpath"),
    ("completions fish > ~/.config/fish/completions/bitmoth.fish", "Fish"),
    ("man ~/.local/share/man/man1", "Make `man bitmoth` and `man bitmoth-run` work"),
    ("schema > bitmoth.schema.json", "Then name that file in the config's \"$schema\""),
];

const FIRST_STEPS: &[(&str, &str)] = &[
    ("demo", "See a whole campaign on a UART"),
    ("prep", "Set up the design in this folder"),
    ("", "Open the workbench on it"),
    ("run --fail-under 90", "Run it in CI"),
];

const EXIT_STATUSES: &str = "Exit status:
  0 done, 1 a tool failed, 2 bad input, 3 a finding, 4 the baseline fails, 130 interrupted";

fn format_examples<'e>(examples: impl Iterator<Item = &'e (&'e str, &'e str)>) -> String {
    let lines = examples.map(|(typed, does)| format!("\n  # {does}\n  {}", format!("bitmoth {typed}").trim_end()));
    format!("Examples:{}", lines.collect::<String>())
}

fn examples_of(name: &str) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().filter(move |(typed, _)| typed.split(' ').next() == Some(name))
}

/// Returns clap's definition of the command line, with the examples added.
pub fn command() -> clap::Command {
    Cli::command().after_help(format!("{}\n\n{EXIT_STATUSES}", format_examples(FIRST_STEPS.iter()))).mut_subcommands(
        |command| {
            let examples = format_examples(examples_of(command.get_name()));
            let text = command.get_after_help().map_or(examples.clone(), |own| format!("{own}\n\n{examples}"));
            command.after_help(text)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in command().get_subcommands() {
            assert!(examples_of(command.get_name()).next().is_some(), "`{}` has none", command.get_name());
        }
        for (typed, _) in EXAMPLES.iter().chain(FIRST_STEPS) {
            let words = shlex::split(&format!("bitmoth {}", typed.split(" > ").next().unwrap())).unwrap();
            command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{typed}: {error}"));
        }
    }
}
