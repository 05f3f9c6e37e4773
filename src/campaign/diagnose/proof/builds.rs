//! The code that each compiler of the tests has read, parsed for the prover.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::campaign::Project;
use crate::campaign::diagnose::elaborated::Elaborated;
use crate::mutant::Source;
use crate::verilog::formal::Refusal;
use crate::verilog::{self, Compiled, CompiledFile, Design, ParseContext, Place};

pub struct ParsedBuild {
    pub compiled: Compiled,
    pub design: Design,
    /// This says why the `design` may not be what was simulated.
    pub doubt: Option<String>,
}

/// Returns what the compilers are taken to have read, where they could not be watched. That is all of the `files`.
fn assumed(project: &Project, files: &[Arc<Source>], context: &ParseContext) -> Compiled {
    let file = |source: &Arc<Source>| CompiledFile {
        location: project.config.root.join(source.path()),
        source: Arc::clone(source),
        is_listed: !verilog::is_header(source.path()),
    };
    let mut files: Vec<_> = files.iter().map(file).collect();
    files.sort_by_key(|file| !file.is_listed);
    Compiled {
        files,
        defines: context.defines.clone(),
        include_dirs: context.include_dirs.clone(),
        ..Compiled::default()
    }
}

/// Parses `all` that was compiled. The design's `files` and their `context` are those that the monitors were made from.
pub fn parse(
    mut all: Vec<Compiled>,
    elaborated: &Elaborated<'_>,
    files: &[Arc<Source>],
    context: &ParseContext,
) -> Result<Vec<ParsedBuild>> {
    if all.is_empty() {
        all.push(assumed(&elaborated.executor.project, files, context));
    }
    // The monitors know one meaning of each macro. It is no surprise that they meet another if the builds differ in it.
    let differs = |name: &&String| {
        let is_it = |define: &&String| define.split('=').next() == Some(name);
        all.iter().map(|compiled| compiled.defines.iter().rfind(is_it)).collect::<HashSet<_>>().len() > 1
    };
    let stray_macro = elaborated.mismatched_macros.iter().find(|name| !differs(name));
    let parse = |compiled: &Compiled| {
        let design = compiled.parse(None)?;
        let hiding = design.problems.iter().find(|problem| problem.hides_code).map(|problem| {
            let cause = problem.message.split("; ").next().unwrap_or_default();
            let place = Place { file: problem.file.as_str().into(), line: problem.line };
            Refusal::at(place, format!("the tests compile code that bitmoth cannot read: {cause}")).to_string()
        });
        let header =
            compiled.ambiguous_header(&design).map(|(one, other)| format!("an `include` may mean {one} or {other}"));
        let stray = stray_macro.map(|name| {
            let place = compiled.first_mention(name).map(|place| format!(" ({place})")).unwrap_or_default();
            format!("a test gives the macro `{name}` another meaning than its command line shows{place}; add it to `defines`")
        });
        Ok(ParsedBuild {
            doubt: compiled.doubt.clone().or(hiding).or(header).or(stray),
            compiled: compiled.clone(),
            design,
        })
    };
    all.iter().map(parse).collect()
}
