//! How a module of sanitised code meets its testbench: its ports, and the parameters that it is given.

use std::sync::Arc;

use crate::mutant::Source;
use crate::verilog::formal::Setting;
use crate::verilog::formal::header::{self, Direction};
use crate::verilog::sanitise::Sanitised;
use crate::verilog::symbols::reset;
use crate::verilog::tree::{Kind, Node, top_level};
use crate::verilog::{Design, ParseContext};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PortRole {
    Clock,
    /// A reset, with its active level.
    Reset(bool),
    Data,
    /// An output, or a port that goes both ways.
    Output,
}

#[derive(Debug, Clone)]
pub struct Boundary {
    pub ports: Vec<(String, PortRole)>,
    /// This is the module's text with nothing but its parameters and ports, and without `endmodule`.
    pub header: String,
    pub setting: Setting,
}

impl Boundary {
    /// Returns the code that comes before the name of an instance with this setting.
    pub fn instantiation(&self) -> String {
        let Setting { module, declarations, parameters, .. } = &self.setting;
        let values = Vec::from_iter(parameters.iter().map(|(name, value)| format!(".{name}({value})"))).join(", ");
        let values = if values.is_empty() { values } else { format!(" #({values})") };
        format!("{}{module}{values}", String::from_iter(declarations.iter().map(|line| format!("{line}\n"))))
    }
}

impl Sanitised {
    fn source(&self, name: &str) -> Arc<Source> {
        Arc::new(Source::new(name, self.text().into()))
    }

    pub fn parsed(&self) -> Design {
        Design::parse(&[self.source("design.sv")], &ParseContext::default())
    }

    fn role_of(&self, input: &str) -> PortRole {
        let has_edge = |(at, word)| word == input && matches!(self.before(at, 1), "posedge" | "negedge");
        let is_named = ["clk", "clock", "clk_i"].iter().any(|end| input.to_lowercase().ends_with(end));
        match reset::level_by_name(input) {
            Some(level) => PortRole::Reset(level),
            None if is_named || self.words().any(has_edge) => PortRole::Clock,
            None => PortRole::Data,
        }
    }

    fn header_of(&self, module: Node<'_>) -> Option<String> {
        let (start, end) = (module.word_span(0)?.start as usize, module.ports()?.span()?.end as usize);
        let has_directions = module.ports()?.words().any(|word| matches!(word, "input" | "output"));
        let is_outward = |item: &Node<'_>| matches!(item.word(0), "parameter" | "input" | "output" | "inout");
        let later = module.children().filter(|item| !has_directions && is_outward(item)).filter_map(Node::span);
        let later =
            later.filter(|span| span.start as usize > end).map(|span| format!("\n    {}", &self.text()[span.range()]));
        let text = format!("{};{}", &self.text()[start..end], String::from_iter(later));
        Some(text.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect())
    }

    /// Describes the module `top`, as the top module of `testbench` sets it up. Returns `None` if it cannot be parsed.
    pub fn boundary(&self, top: &str, testbench: Option<&Self>) -> Option<Boundary> {
        let sources =
            Vec::from_iter([self.source("design.sv")].into_iter().chain(testbench.map(|code| code.source("test.sv"))));
        let design = Design::parse(&sources, &ParseContext::default());
        let find = |name| top_level(&design.trees).find(|item| item.is(Kind::Module) && item.name() == Some(name));
        let module = find(top)?;
        let ports = header::ports(module, |_| false).into_iter().map(|(name, port)| {
            (name.to_owned(), if port.direction == Direction::Input { self.role_of(name) } else { PortRole::Output })
        });
        let given = || {
            let outer = testbench?.top()?;
            let instance = find(outer)?.descendants(Kind::Instance).find(|node| node.parent().word(0) == top)?;
            design.settings(top, &[(&format!("{outer}.{}", instance.word(0)), Vec::new())], &[]).pop()??.ok()
        };
        let setting = given().unwrap_or(Setting { module: top.to_owned(), ..Setting::default() });
        Some(Boundary { ports: ports.collect(), header: self.header_of(module)?, setting })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boundary_has_the_ports_and_parameters_and_no_logic() {
        let design = "module m (c, rst_n, d, q); // Secret.\nparameter W = 2;\ninput c, rst_n;\ninput [W-1:0] d;\n\
            output reg [W-1:0] q;\nalways @(posedge c) q <= d;\nendmodule";
        let testbench = Sanitised::of("module tb; m #(.W(5)) dut (); endmodule").unwrap();
        let boundary = Sanitised::of(design).unwrap().boundary("m", Some(&testbench)).unwrap();
        let roles = Vec::from_iter(boundary.ports.iter().map(|(_, role)| *role));
        assert_eq!(roles, [PortRole::Clock, PortRole::Reset(false), PortRole::Data, PortRole::Output]);
        let header = "module m (c, rst_n, d, q);\n    parameter W = 2;\n    input c, rst_n;\n    input [W-1:0] d;\n    output reg [W-1:0] q;\n";
        assert_eq!(boundary.header, header);
        assert!(boundary.setting.parameters[0].1.contains('5'));
    }
}
