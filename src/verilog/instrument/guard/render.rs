//! Writes the guarded files, and the files with probes that learn which mutants can matter.
//!
//! Both follow the [`protocol`], so the user's commands need no new flag.
//! Our names start with an underscore, which keeps them out of Verilator's traces.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Companion, GuardSite, GuardedModule, GuardedMutant, Guards, SiteKind};
use crate::mutant::{Edit, Mutant, Patch, Source, Span};
use crate::tools::Simulator;
use crate::verilog::instrument::{hang_counter, protocol};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GuardMode {
    /// Runs the chosen mutant.
    Guard { counts_edges: bool },
    /// Runs the original, and records each mutant that would have made a difference.
    Probe,
}

/// Returns `value` at the width and sign that an assignment to `target` gives it, sealed off from what is around it.
pub(super) fn in_context(value: &str, target: &str) -> String {
    let (open, close) = context_around(target);
    format!("{open}{value}{close}")
}

/// Returns the text that [`in_context`] puts before and after a value. The arm that is never taken lends the target's
/// width, and is signed so that the value keeps its own sign.
fn context_around(target: &str) -> (&'static str, String) {
    ("$unsigned(1'b1 ? (", format!(") : $signed({{$bits({target}){{1'b0}}}}))"))
}

/// Text to go before and after a span.
struct Wrap(Span, String, String);

struct GuardWriter<'w> {
    simulator: Simulator,
    folder: &'w Path,
}

impl Guards {
    /// Returns each changed file, with its path from the design root. `folder` holds the protocol's files.
    pub fn render(&self, mode: GuardMode, folder: &Path) -> Vec<(String, Vec<u8>)> {
        self.render_with(mode, folder, None).unwrap_or_default()
    }

    /// Does what [`Self::render`] does, and applies `mutant` too. Returns `None` if text has to go within its edits.
    pub fn render_with(
        &self,
        mode: GuardMode,
        folder: &Path,
        mutant: Option<&Mutant>,
    ) -> Option<Vec<(String, Vec<u8>)>> {
        let writer = GuardWriter { simulator: self.simulator, folder };
        let mut wraps = Vec::new();
        for (number, module) in self.modules.iter().enumerate() {
            let sites: Vec<_> = self.sites.iter().filter(|site| site.module == number).collect();
            wraps.push((&module.source, writer.module_items(module, number, &sites, mode)));
            let wrap = |site: &&GuardSite| {
                if mode == GuardMode::Probe { writer.probe(site) } else { Some(writer.guard(site)) }
            };
            wraps.extend(sites.iter().filter_map(wrap).map(|wrap| (&module.source, wrap)));
            let companions = sites.iter().flat_map(|site| writer.companions(site, mode));
            wraps.extend(companions.map(|wrap| (&module.source, wrap)));
        }
        let monitors = self.monitors.iter().flat_map(|monitors| monitors.monitors(folder));
        wraps.extend(monitors.map(|(source, end, text)| (source, Wrap(Span { start: end, end }, text, String::new()))));

        let mut files: IndexMap<_, (_, Vec<_>)> =
            mutant.map(|mutant| (mutant.source.path(), (&mutant.source, Vec::new()))).into_iter().collect();
        for (order, (source, Wrap(span, open, close))) in (0i64..).zip(wraps) {
            // At one offset, what ends comes before what starts, and the outer encloses the inner.
            let is_empty = span.start == span.end;
            let closing = (span.end, is_empty, Reverse(span.start), if is_empty { i64::MAX } else { -order });
            let insertions = &mut files.entry(source.path()).or_insert((source, Vec::new())).1;
            insertions.extend([((span.start, true, Reverse(span.end), order), open), (closing, close)]);
        }
        let file = |(path, (source, mut insertions)): (&str, (&Arc<Source>, Vec<_>))| {
            insertions.sort();
            let insert = |((at, _, _, _), text): (_, String)| Edit::new(Span { start: at, end: at }, text);
            let mut edits: Vec<_> = insertions.into_iter().map(insert).collect();
            if let Some(mutant) = mutant.filter(|mutant| mutant.source.path() == path) {
                edits.extend_from_slice(mutant.patch.edits());
            }
            edits.sort_by_key(|edit| edit.span);
            Some((path.to_owned(), Patch::new(edits, source.bytes().len())?.apply(source.bytes())))
        };
        files.into_iter().map(file).collect()
    }
}

impl GuardWriter<'_> {
    /// Returns an expression for the number of the chosen mutant. Icarus gets the number through a function, which `@*`
    /// does not look into, and which reads the number at its first call, so that no process can start too early. A call
    /// is slow, so code without implicit sensitivity skips it once the number is known.
    fn chosen(&self, site: &GuardSite) -> &'static str {
        match self.simulator.is_event_driven {
            true if site.is_sensitive => "_bitmoth_read(0)",
            true => "(_bitmoth_got === 32'bx ? _bitmoth_read(0) : _bitmoth_got)",
            false => "_bitmoth_id",
        }
    }

    /// Returns the items that a module gets at its start and at its end.
    fn module_items(&self, module: &GuardedModule, number: usize, sites: &[&GuardSite], mode: GuardMode) -> Wrap {
        let read = format!(
            "_bitmoth_got = 0; _bitmoth_f = $fopen({}, \"r\"); \
             if (_bitmoth_f != 0) begin if ($fscanf(_bitmoth_f, \"%d\", _bitmoth_got) != 1) _bitmoth_got = -1; $fclose(_bitmoth_f); {} end",
            protocol::file(self.folder, protocol::INSTRUCTIONS),
            protocol::report(self.folder, "_bitmoth_f", &format!("\"ran {number} %0d\", _bitmoth_got")),
        );
        let function = "function integer _bitmoth_read; input _bitmoth_none; integer _bitmoth_f;";
        let mut start = match self.simulator.is_event_driven {
            true => format!(
                " integer _bitmoth_got, _bitmoth_id; {function} begin if (_bitmoth_got === 32'bx) begin {read} end \
                 _bitmoth_read = _bitmoth_got; end endfunction initial _bitmoth_id = _bitmoth_read(0); "
            ),
            false => format!(
                " {function} integer _bitmoth_got; begin {read} _bitmoth_read = _bitmoth_got; end endfunction \
                 integer _bitmoth_id = _bitmoth_read(0); "
            ),
        };
        if mode == GuardMode::Probe && !self.simulator.has_inline_cpp {
            let members = sites.iter().filter(|site| site.is_probed()).flat_map(|site| &site.members);
            start.extend(members.map(|member| self.reporter(member.number)));
        }
        let clock = module.clock.as_ref().filter(|_| mode == GuardMode::Guard { counts_edges: true });
        Wrap(module.body, start, clock.map(|clock| hang_counter::counter(clock, self.folder)).unwrap_or_default())
    }

    fn guard(&self, site: &GuardSite) -> Wrap {
        let chosen = self.chosen(site);
        let (first, last) = (site.members[0].number, site.members[site.members.len() - 1].number);
        let codes = || site.members.iter().map(|member| (member.number, member.code.as_deref().unwrap_or_default()));
        let is_ours = if first == last {
            format!("{chosen} === {first}")
        } else {
            format!("{chosen} - 32'd{first} <= 32'd{}", last - first)
        };
        let around = |open: &str, close: &str| {
            let arm = |(number, code)| {
                if number == last {
                    format!("{open}{code}{close}")
                } else {
                    format!("{chosen} === {number} ? {open}{code}{close} : ")
                }
            };
            let arms: String = codes().map(arm).collect();
            Wrap(site.span, format!(" (({is_ours}) ? ({arms}) : {open}"), format!("{close}) "))
        };
        match &site.kind {
            SiteKind::Statement => {
                let label = |number: u32| if number == last { "default".to_owned() } else { number.to_string() };
                let arms: String =
                    codes().map(|(number, code)| format!("{}: begin {code} end ", label(number))).collect();
                let open = format!(" begin if ({is_ours}) case ({chosen}) {arms}endcase else ");
                Wrap(site.span, open, " end ".to_owned())
            }
            SiteKind::Condition => around("(!(!(", ")))"),
            SiteKind::Connection(None) => around("(", ")"),
            SiteKind::Connection(Some(name)) => {
                let Wrap(span, open, close) = around("(", ")");
                Wrap(span, String::new(), format!("({open}{name}{close})"))
            }
            SiteKind::Driver(target) => {
                let (open, close) = context_around(target);
                around(open, &close)
            }
        }
    }

    fn companions(&self, site: &GuardSite, mode: GuardMode) -> Vec<Wrap> {
        let wrap = |member: &GuardedMutant| match member.companion.as_ref()? {
            &Companion::Items { at, ref text } => {
                Some(Wrap(Span { start: at, end: at }, format!(" {text}"), String::new()))
            }
            Companion::Value { .. } if mode == GuardMode::Probe => None,
            Companion::Value { span, code } => Some(Wrap(
                *span,
                format!(" ({} === {} ? ({code}) : (", self.chosen(site), member.number),
                ")) ".to_owned(),
            )),
        };
        site.members.iter().filter_map(wrap).collect()
    }

    /// Returns the function through which a probe reports in Icarus. `@*` does not look into it.
    fn reporter(&self, number: u32) -> String {
        let report = protocol::report(self.folder, "_bitmoth_f", &format!("\"hit {number}\""));
        format!(
            "function _bitmoth_hit{number}; input _bitmoth_none; integer _bitmoth_f; \
             begin if (_bitmoth_f === 32'bx) begin {report} end _bitmoth_hit{number} = 0; end endfunction "
        )
    }

    /// Returns the site's probe, which reports each mutant once. Under Verilator the probe remembers that in C++,
    /// since a variable that a combinational block both reads and writes would make a loop.
    fn probe(&self, site: &GuardSite) -> Option<Wrap> {
        let record = protocol::file(self.folder, protocol::RECORD);
        let checks = site.members.iter().map(|member| {
            let (number, differs) = (member.number, member.differs.as_deref().unwrap_or("1'b1"));
            match self.simulator.has_inline_cpp {
                false => format!("if ({differs}) begin if (_bitmoth_hit{number}(1'b0)) begin end end "),
                true => {
                    let report =
                        format!(r#"if (FILE* f = fopen({record}, "a")) {{ fputs("hit {number}\n", f); fclose(f); }}"#);
                    let once = format!("{{ static bool seen; if (!seen) {{ seen = true; {report} }} }}");
                    format!("if ({differs}) $c({}); ", protocol::literal(&once))
                }
            }
        });
        Some(Wrap(site.probed?, format!(" begin {}", checks.collect::<String>()), " end ".to_owned()))
    }
}
