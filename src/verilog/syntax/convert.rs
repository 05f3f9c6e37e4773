//! Copies the parser library's tree into our own.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use sv_lexer::Kind as Lexeme;
use sv_preprocessor::CondKind;
use sv_syntax::{Child, NodeId, SyntaxKind};

use super::dialects::Reworded;
use crate::mutant::{Source, Span};
use crate::verilog::tree::{ArgumentToken, Kind, NodeData, Place, Provenance, Tree, TreeToken};

pub fn convert(
    parsed: sv_syntax::Tree,
    Reworded { stand_ins, keyword_names }: Reworded,
    main: u32,
    (text, lexemes): (&str, &[sv_lexer::Token]),
    source: &Arc<Source>,
) -> Tree {
    let uses = parsed.macro_uses.iter().filter(|used| used.origin.file == main);
    let macro_ends: HashMap<u32, u32> = uses
        .map(|used| (used.origin.offset, end_of_macro_use(lexemes, text, used.origin.offset, used.function_like)))
        .collect();
    let mut spelling = String::new();
    let tokens = parsed.tokens.iter().enumerate().map(|(at, token)| {
        let (from, word) = (spelling.len(), stand_ins.get(&at).unwrap_or(&token.text));
        spelling.push_str(word);
        let start = token.origin.offset;
        let (provenance, span) = match (token.origin.file == main, token.from_macro, macro_ends.get(&start)) {
            (true, false, _) => {
                // An escaped name needs the white space that ends it.
                let length = word.len() + usize::from(token.kind == Lexeme::EscapedIdentifier);
                (Provenance::File, Span::new(start as usize, (start as usize + length).min(text.len())))
            }
            (true, true, Some(&end)) => (Provenance::Macro, Span { start, end }),
            _ => (Provenance::Include, Span::default()),
        };
        TreeToken { span, text: Span::new(from, spelling.len()), provenance }
    });
    let tokens = tokens.collect();
    let mut builder = TreeBuilder { parsed: &parsed, nodes: Vec::with_capacity(parsed.nodes.len()), next_token: 0 };
    builder.node(parsed.root, 0);

    let switched_off = merged(switched_off(lexemes, text));
    let skipped = parsed.skipped.iter().filter(|(file, ..)| *file == main);
    let inactive = Vec::from_iter(skipped.map(|&(_, start, end)| Span { start, end }));
    let mut barriers = [&switched_off[..], &inactive].concat();
    let branches = parsed.conditionals.iter().filter(|event| event.origin.file == main);
    let asked = branches.filter(|event| !matches!(event.kind, CondKind::Else | CondKind::Endif));
    let names = asked.filter_map(|event| text[event.origin.offset as usize..].split_whitespace().nth(1));
    let conditions = names.map(str::to_owned).collect();
    let barred = ["`ifdef", "`ifndef", "`elsif", "`else", "`endif", "`define", "`undef", "`include"];
    let directives = lexemes.iter().filter(|word| word.kind == Lexeme::Directive && barred.contains(&word.text(text)));
    barriers.extend(directives.map(|lexeme| Span { start: lexeme.start, end: lexeme.start + lexeme.len }));
    Tree {
        source: Arc::clone(source),
        nodes: builder.nodes,
        tokens,
        spelling,
        barriers: merged(barriers),
        needs_2005: false,
        keyword_names,
        arguments: argument_tokens(&parsed, main, (text, lexemes), &macro_ends),
        switched_off,
        inactive,
        conditions,
        assumptions: Vec::new(),
        defines_macros: parsed.macro_defs.iter().any(|definition| definition.origin.file == main),
        included_lines: included_lines(&parsed, main),
        headers: Vec::new(),
    }
}

/// Finds the tokens that are copies of what stands between the parentheses of a macro use.
fn argument_tokens(
    parsed: &sv_syntax::Tree,
    main: u32,
    (text, lexemes): (&str, &[sv_lexer::Token]),
    macro_ends: &HashMap<u32, u32>,
) -> HashMap<u32, ArgumentToken> {
    let words = std::cell::LazyCell::new(|| Vec::from_iter(lexemes.iter().filter(|lexeme| !lexeme.kind.is_trivia())));
    let argument = |(at, token): (u32, &sv_syntax::Token)| {
        let (used, start) = (token.origin.offset, token.written.offset);
        let is_in_use = token.from_macro && [token.origin.file, token.written.file] == [main; 2] && used < start;
        macro_ends.get(&used).filter(|&&end| is_in_use && start < end)?;
        let number = words.binary_search_by_key(&start, |word| word.start).ok()?;
        let span = Span { start, end: start + words[number].len };
        // A token that the macro has pasted to another is no longer as it was written.
        let is_intact = words[number].text(text).len() == token.text.len() && token.kind != Lexeme::EscapedIdentifier;
        Some((at, ArgumentToken { span, number: number as u32, is_intact }))
    };
    (0..).zip(&parsed.tokens).filter_map(argument).collect()
}

fn included_lines(parsed: &sv_syntax::Tree, main: u32) -> Vec<(u32, Place)> {
    let (mut files, mut lines) = (HashMap::new(), Vec::<(u32, Place)>::new());
    for (at, token) in parsed.tokens.iter().enumerate().filter(|(_, token)| token.origin.file != main) {
        let number = token.origin.file as usize;
        let (file, starts) = files
            .entry(number)
            .or_insert_with(|| (Arc::<str>::from(parsed.files[number].to_string_lossy()), parsed.line_starts(number)));
        let line = starts.partition_point(|&start| start <= token.origin.offset) as u32;
        if lines.last().is_none_or(|(_, last)| (&last.file, last.line) != (file, line)) {
            lines.push((at as u32, Place { file: Arc::clone(file), line }));
        }
    }
    lines
}

/// Returns where the macro use that starts at `offset` ends, arguments included.
fn end_of_macro_use(lexemes: &[sv_lexer::Token], text: &str, offset: u32, has_arguments: bool) -> u32 {
    let from = lexemes.partition_point(|lexeme| lexeme.start < offset);
    let mut depth = 0;
    let last = lexemes[from..].iter().find(|lexeme| {
        match lexeme.text(text) {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => return !has_arguments,
        }
        depth == 0
    });
    last.map_or(offset, |lexeme| lexeme.start + lexeme.len)
}

/// Returns the regions between `translate_off` and `translate_on`, and between `bitmoth: off` and `bitmoth: on`.
fn switched_off(lexemes: &[sv_lexer::Token], text: &str) -> Vec<Span> {
    static SWITCH: LazyLock<Regex> =
        crate::pattern!(r"(?i)^/[/*]\s*(?:(bitmoth)\s*:\s*|(?:\w+\s+)?(?:translate|synthesis)[_ ])(on|off)\b");
    let mut regions = Vec::new();
    let mut open = [None, None];
    for comment in lexemes.iter().filter(|lexeme| matches!(lexeme.kind, Lexeme::LineComment | Lexeme::BlockComment)) {
        let Some(switch) = SWITCH.captures(comment.text(text)) else { continue };
        let since = &mut open[usize::from(switch.get(1).is_some())];
        if switch[2].eq_ignore_ascii_case("off") {
            since.get_or_insert(comment.start);
        } else if let Some(start) = since.take() {
            regions.push(Span { start, end: comment.start + comment.len });
        }
    }
    regions.extend(open.into_iter().flatten().map(|start| Span { start, end: text.len() as u32 }));
    regions
}

pub fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable();
    spans.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    spans
}

struct TreeBuilder<'p> {
    parsed: &'p sv_syntax::Tree,
    nodes: Vec<NodeData>,
    next_token: u32,
}

impl TreeBuilder<'_> {
    fn open(&mut self, kind: Kind, parent: u32) -> u32 {
        self.nodes.push(NodeData { kind, parent, subtree_end: 0, first_token: self.next_token, token_end: 0 });
        self.nodes.len() as u32 - 1
    }

    fn close(&mut self, index: u32) {
        let subtree_end = self.nodes.len() as u32;
        let data = &mut self.nodes[index as usize];
        (data.subtree_end, data.token_end) = (subtree_end, self.next_token);
    }

    /// Copies a node. Attributes and statement labels are left out, and case items become arms.
    fn node(&mut self, id: NodeId, parent: u32) {
        let kind = kind_of(self.parsed.kind(id));
        let index = self.open(kind, parent);
        let (mut in_items, mut arm) = (false, None);
        for child in &self.parsed.node(id).children {
            let word = match *child {
                Child::Token(token) => &*self.parsed.tokens[token as usize].text,
                Child::Node(_) => "",
            };
            if in_items && arm.is_none() && !matches!(word, "inside" | "matches" | "endcase") {
                arm = Some(self.open(Kind::Arm, index));
            }
            in_items |= kind == Kind::Case && word == ")";
            match *child {
                Child::Token(token) => self.next_token = token + 1,
                Child::Node(inner)
                    if matches!(self.parsed.kind(inner), SyntaxKind::Attribute | SyntaxKind::StmtLabel) =>
                {
                    let after = self.parsed.token_bounds(inner).map_or(self.next_token, |(_, last)| last + 1);
                    let data = &mut self.nodes[index as usize];
                    if data.first_token == self.next_token {
                        data.first_token = after;
                    }
                    self.next_token = after;
                }
                Child::Node(inner) => {
                    self.node(inner, arm.unwrap_or(index));
                    if let Some(finished) = arm.take_if(|_| kind_of(self.parsed.kind(inner)).is_statement()) {
                        self.close(finished);
                    }
                }
            }
        }
        arm.into_iter().chain([index]).for_each(|open| self.close(open));
    }
}

fn kind_of(kind: SyntaxKind) -> Kind {
    use SyntaxKind as S;
    match kind {
        S::SourceFile => Kind::File,
        S::ModuleDecl | S::InterfaceDecl => Kind::Module,
        S::PackageDecl => Kind::Package,
        S::ProgramDecl | S::ClassDecl => Kind::TestCode,
        S::Header => Kind::Header,
        S::PortList => Kind::Ports,
        S::Port => Kind::Port,
        S::Name => Kind::Name,
        S::EndLabel => Kind::Label,
        S::FunctionDecl => Kind::Function,
        S::TaskDecl => Kind::Task,
        S::ProceduralBlock => Kind::Process,
        S::GenerateRegion | S::GenerateBlock | S::LoopGenerate | S::IfGenerate | S::CaseGenerate => Kind::Generate,
        S::ContinuousAssign => Kind::ContinuousAssign,
        S::ParamDecl => Kind::Parameter,
        S::DataDecl => Kind::Declaration,
        S::TypedefDecl => Kind::Typedef,
        S::DataType => Kind::DataType,
        S::Declarator => Kind::Declarator,
        S::Dim => Kind::Dimension,
        S::Instantiation => Kind::Instantiation,
        S::GateInst => Kind::Gate,
        S::Instance => Kind::Instance,
        S::ArgList => Kind::Arguments,
        S::Arg => Kind::Argument,
        S::Body | S::SeqBlock | S::ParBlock => Kind::Block,
        S::IfStmt => Kind::If,
        S::ElseClause => Kind::Else,
        S::CaseStmt => Kind::Case,
        S::LoopStmt | S::DoWhileStmt => Kind::Loop,
        S::TimedStmt => Kind::Timed,
        S::TimingControl => Kind::Timing,
        S::EventExpr => Kind::Event,
        S::ExprStmt => Kind::Simple,
        S::ReturnStmt => Kind::Return,
        S::EmptyStmt | S::AssertStmt | S::ConcurrentAssert => Kind::Inert,
        S::WaitStmt | S::JumpStmt | S::DisableStmt | S::EventTrigger | S::ProcAssign | S::RandSequenceStmt => {
            Kind::OtherStatement
        }
        S::BinaryExpr => Kind::Binary,
        S::PrefixExpr => Kind::Prefix,
        S::PostfixExpr => Kind::Postfix,
        S::CondExpr => Kind::Ternary,
        S::InsideExpr => Kind::Inside,
        S::ParenExpr => Kind::Paren,
        S::Literal => Kind::Literal,
        S::NameExpr => Kind::Identifier,
        S::ScopedExpr => Kind::Scoped,
        S::MemberExpr => Kind::Member,
        S::SelectExpr => Kind::Select,
        S::CallExpr => Kind::Call,
        S::ConcatExpr => Kind::Concat,
        S::AssignPattern => Kind::Pattern,
        S::CastExpr => Kind::Cast,
        S::TimedExpr => Kind::Delayed,
        _ => Kind::Other,
    }
}
