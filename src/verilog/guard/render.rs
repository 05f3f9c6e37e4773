//! Writes the guarded files, and the files with probes that learn which mutants can matter.
//!
//! Both talk to bitmoth through files in one folder, so the user's commands need no new flag:
//!
//! - `choice` holds the mutant's number and the most clock edges allowed, and is read at the start.
//! - `record` is appended to, a line at a time, since a harness may never run a `final` block:
//!   `ran MODULE NUMBER` from every instance, `hit NUMBER`, `edges COUNT` and `hung`.

use std::cmp::Reverse;
use std::path::Path;

use super::{Dialect, Form, Guards, Module, Site};
use crate::mutant::{Edit, Patch, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Runs the chosen mutant.
    Guard,
    /// Runs the original, and records each mutant that would have made a difference.
    Probe,
}

/// `value` at the width and sign that an assignment to `target` gives it, sealed off from what is around it.
pub(super) fn in_context(value: &str, target: &str) -> String {
    let (open, close) = context_around(target);
    format!("{open}{value}{close}")
}

/// The arm that is never taken lends its width, and being signed leaves the value's own sign.
fn context_around(target: &str) -> (&'static str, String) {
    ("$unsigned(1'b1 ? (", format!(") : $signed({{$bits({target}){{1'b0}}}}))"))
}

/// Text to go before and after a span.
struct Wrap(Span, String, String);

struct Writer {
    dialect: Dialect,
    /// Verilog strings.
    choice: String,
    record: String,
}

impl Guards {
    /// Each changed file, by its name from the design root. `folder` is where `choice` and `record` are.
    pub fn render(&self, purpose: Purpose, folder: &Path) -> Vec<(String, Vec<u8>)> {
        let quoted =
            |name| format!("\"{}\"", folder.join(name).to_string_lossy().replace('\\', r"\\").replace('"', "\\\""));
        let writer = Writer { dialect: self.dialect, choice: quoted("choice"), record: quoted("record") };
        let numbered: Vec<_> = self.modules.iter().enumerate().collect();
        let files = numbered.chunk_by(|(_, left), (_, right)| left.source.path() == right.source.path()).filter_map(
            |modules| {
                let mut wraps = Vec::new();
                for &(number, module) in modules {
                    let sites: Vec<_> = self.sites.iter().filter(|site| site.module == number).collect();
                    wraps.push(writer.frame(module, number, &sites, purpose));
                    wraps.extend(sites.iter().filter_map(|site| {
                        if purpose == Purpose::Guard { Some(writer.guard(site)) } else { writer.probe(site) }
                    }));
                }
                // At one offset, what ends comes before what starts, and the outer encloses the inner.
                let mut insertions = Vec::new();
                for (order, Wrap(span, open, close)) in wraps.into_iter().enumerate() {
                    insertions.push(((span.start, true, Reverse(span.end), order as i64), open));
                    insertions.push((
                        (
                            span.end,
                            span.start == span.end,
                            Reverse(span.start),
                            if span.start == span.end { i64::MAX } else { -(order as i64) },
                        ),
                        close,
                    ));
                }
                insertions.sort();
                let edits = insertions.into_iter().map(|((at, ..), text)| Edit::new(Span { start: at, end: at }, text));
                let source = &modules[0].1.source;
                Some((
                    source.path().to_owned(),
                    Patch::new(edits.collect(), source.bytes().len())?.apply(source.bytes()),
                ))
            },
        );
        files.collect()
    }
}

impl Writer {
    /// The chosen number. Icarus gets it through a function, which `@*` does not look into, and which
    /// reads it at its first call, so that no process can start too early.
    fn chosen(&self) -> &'static str {
        match self.dialect {
            Dialect::Icarus => "bitmoth_read(0)",
            Dialect::Verilator => "bitmoth_id",
        }
    }

    fn append(&self, file: &str, line: &str) -> String {
        format!(
            "{file} = $fopen({}, \"a\"); if ({file} != 0) begin $fdisplay({file}, {line}); $fclose({file}); end",
            self.record
        )
    }

    /// What a module gets at its start and at its end.
    fn frame(&self, module: &Module, number: usize, sites: &[&Site], purpose: Purpose) -> Wrap {
        let read = format!(
            "bitmoth_got = 0; bitmoth_most = 0; bitmoth_f = $fopen({}, \"r\"); \
             if (bitmoth_f != 0) begin if ($fscanf(bitmoth_f, \"%d %d\", bitmoth_got, bitmoth_most) != 2) bitmoth_got = -1; $fclose(bitmoth_f); {} end",
            self.choice,
            self.append("bitmoth_f", &format!("\"ran {number} %0d\", bitmoth_got")),
        );
        let function = "function integer bitmoth_read; input integer bitmoth_part; integer bitmoth_f;";
        let answer = "bitmoth_read = bitmoth_part == 0 ? bitmoth_got : bitmoth_most;";
        let (mut start, most) = match self.dialect {
            Dialect::Icarus => {
                let text = format!(
                    " integer bitmoth_got, bitmoth_most, bitmoth_id; {function} begin if (bitmoth_got === 32'bx) begin {read} end {answer} end endfunction initial bitmoth_id = bitmoth_read(0);"
                );
                (text, "bitmoth_read(1)")
            }
            Dialect::Verilator => {
                let text = format!(
                    " {function} integer bitmoth_got, bitmoth_most; begin {read} {answer} end endfunction integer bitmoth_id = bitmoth_read(0); integer bitmoth_limit = bitmoth_read(1);"
                );
                (text, "bitmoth_limit")
            }
        };
        if purpose == Purpose::Probe {
            start.extend(
                sites
                    .iter()
                    .filter(|site| site.is_probed())
                    .flat_map(|site| &site.members)
                    .map(|member| self.memory(member.number)),
            );
        }
        let at_edge = match purpose {
            // Within a sixteenth is close enough, and keeps the record short.
            Purpose::Probe => format!(
                "if (bitmoth_edges >= bitmoth_next) begin bitmoth_next = bitmoth_next + bitmoth_next / 16 + 1; {} end",
                self.append("bitmoth_out", "\"edges %0d\", bitmoth_next")
            ),
            Purpose::Guard => format!(
                "if (bitmoth_edges == {most}) begin {} $display(\"bitmoth: hung\"); $finish; end",
                self.append("bitmoth_out", "\"hung\"")
            ),
        };
        let counter = |clock| {
            format!(
                " integer bitmoth_edges = 0, bitmoth_next = 1, bitmoth_out; always @({clock}) begin if (bitmoth_edges < 32'h7000_0000) bitmoth_edges = bitmoth_edges + 1; {at_edge} end "
            )
        };
        Wrap(module.body, start + " ", module.clock.as_ref().map(counter).unwrap_or_default())
    }

    fn guard(&self, site: &Site) -> Wrap {
        let (chosen, first, last) =
            (self.chosen(), site.members[0].number, site.members[site.members.len() - 1].number);
        let is_ours = if first == last {
            format!("{chosen} === {first}")
        } else {
            format!("{chosen} >= {first} && {chosen} <= {last}")
        };
        let around = |open: &str, close: &str| {
            let arm = |member: &super::Member| {
                if member.number == last {
                    format!("{open}{}{close}", member.code)
                } else {
                    format!("{chosen} === {} ? {open}{}{close} : ", member.number, member.code)
                }
            };
            Wrap(
                site.span,
                format!(" (({is_ours}) ? ({}) : {open}", site.members.iter().map(arm).collect::<String>()),
                format!("{close}) "),
            )
        };
        match &site.form {
            Form::Statement => {
                let label = |number: u32| if number == last { "default".to_owned() } else { number.to_string() };
                let arms: String = site
                    .members
                    .iter()
                    .map(|member| format!("{}: begin {} end ", label(member.number), member.code))
                    .collect();
                Wrap(
                    site.span,
                    format!(" begin if ({is_ours}) case ({chosen}) {arms}endcase else "),
                    " end ".to_owned(),
                )
            }
            Form::Condition => around("(!(!(", ")))"),
            Form::Driver(target) => {
                let (open, close) = context_around(target);
                around(open, &close)
            }
        }
    }

    /// What keeps a probe from reporting twice.
    fn memory(&self, number: u32) -> String {
        let report = self.append(&format!("bitmoth_f{number}"), &format!("\"hit {number}\""));
        match self.dialect {
            // In a function, so that it does not join what a block is sensitive to.
            Dialect::Icarus => format!(
                " function bitmoth_hit{number}; input bitmoth_none; integer bitmoth_f{number}; \
                 begin if (bitmoth_f{number} === 32'bx) begin {report} end bitmoth_hit{number} = 0; end endfunction"
            ),
            Dialect::Verilator => format!(" integer bitmoth_f{number}; reg bitmoth_hit{number} = 0;"),
        }
    }

    fn probe(&self, site: &Site) -> Option<Wrap> {
        let checks = site.members.iter().map(|member| {
            let (number, differs) = (member.number, member.differs.as_deref().unwrap_or("1'b1"));
            match self.dialect {
                Dialect::Icarus => format!("if ({differs}) begin if (bitmoth_hit{number}(1'b0)) begin end end "),
                Dialect::Verilator => {
                    let report = self.append(&format!("bitmoth_f{number}"), &format!("\"hit {number}\""));
                    format!("if (!bitmoth_hit{number} && ({differs})) begin bitmoth_hit{number} = 1; {report} end ")
                }
            }
        });
        Some(Wrap(site.probed?, format!(" begin {}", checks.collect::<String>()), " end ".to_owned()))
    }
}
