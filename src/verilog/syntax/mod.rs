//! The one adapter to the parser library: preprocesses and parses a file into our own tree.

pub mod compiled;
mod limits;
mod macros;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use encoding_rs::Encoding;
use macros::Macros;
use regex::Regex;
use sv_lexer::{KeywordVersion, Kind as Lexeme};
use sv_preprocessor::{CondKind, Options, Output, Preprocessor, overlay};
use sv_syntax::{Child, NodeId, SyntaxKind};

use super::tree::{Kind, NodeData, Place, Provenance, Tree, TreeToken};
use super::{ParseContext, ParseProblem};
use crate::mutant::{Source, Span};

pub struct Parser<'c> {
    context: &'c ParseContext,
    /// All files share the preprocessor, as in a simulator, so that macros carry from one file to the next.
    preprocessor: Preprocessor,
    macros: Macros,
}

impl<'c> Parser<'c> {
    pub fn new(context: &'c ParseContext) -> Self {
        Self { context, preprocessor: preprocessor(context), macros: Macros::given(&context.defines) }
    }

    /// Returns `None` if the file has a syntax error or exceeds a limit, and adds the cause to `problems`.
    /// Included files are first looked for beside `location`.
    pub fn parse(&mut self, source: &Arc<Source>, location: &Path, problems: &mut Vec<ParseProblem>) -> Option<Tree> {
        let text = ascii_copy(source.bytes());
        let problem = |offset, message, is_fatal| ParseProblem {
            file: source.path().to_owned(),
            line: source.line_of(offset),
            is_fatal,
            hides_code: is_fatal,
            message,
            compiling: source.path().to_owned(),
        };
        let refusal =
            |offset, cause: String| problem(offset, format!("{cause}; {} gets no mutants", source.path()), true);
        let lexemes = sv_lexer::lex(&text);
        let words = lexemes.iter().map(|lexeme| (lexeme.start, lexeme.text(&text)));
        if let Some((offset, cause)) = limits::too_deep(words).or_else(|| limits::too_large_macro(&text)) {
            problems.push(refusal(offset, cause));
            return None;
        }
        let name = location.to_string_lossy();
        let mut output = self.preprocessor.run_source(&text, &name);
        // An earlier file may have included a header already, and its guard would now hide it.
        if super::is_header(source.path()) && output.tokens.is_empty() || blank_included_marks(&output) {
            output = preprocessor(self.context).run_source(&text, &name);
        }
        let main = *output.mains.first()?;
        if output.diagnostics.iter().any(|diagnostic| diagnostic.message.contains("too deep")) {
            let cause = format!(
                "includes are nested more than {} levels deep, so a file probably lacks its `ifndef` guard",
                limits::MAX_INCLUDE_DEPTH
            );
            problems.push(refusal(0, cause));
            return None;
        }
        let assumptions = self.macros.after(&output, main, &self.preprocessor);
        let headers = output.includes.iter().map(|edge| output.files[edge.target_file as usize].clone()).collect();
        let as_2005 = (!super::is_system_verilog(source.path())).then(|| with_2005_keywords(&output)).flatten();
        let mut parsed = sv_syntax::parse_output(output);
        let mut needs_2005 = false;
        if !parsed.errors.is_empty()
            && let Some(retried) = as_2005.map(sv_syntax::parse_output).filter(|tree| tree.errors.is_empty())
        {
            (parsed, needs_2005) = (retried, true);
        }

        let mut report = |origin: sv_syntax::Origin, message: String, is_fatal| {
            let (file, line) = if origin.file == main {
                (source.path().to_owned(), source.line_of(origin.offset))
            } else {
                let path = &parsed.files[origin.file as usize];
                let line = parsed.line_starts(origin.file as usize).partition_point(|&start| start <= origin.offset);
                (path.strip_prefix(&self.context.root).unwrap_or(path).display().to_string(), line as u32)
            };
            let compiling = source.path().to_owned();
            problems.push(ParseProblem { file, line, is_fatal, hides_code: true, message, compiling });
        };
        let mut seen = HashSet::new();
        for diagnostic in parsed.pp_diagnostics.iter().filter(|diagnostic| seen.insert(&diagnostic.message)) {
            let (origin, message) = (diagnostic.origin, &diagnostic.message);
            if message.starts_with("unknown macro") {
                report(origin, format!("{message}; add it to `defines`, or its file to `filelist`"), false);
            } else if message.starts_with("cannot find include") {
                report(origin, format!("{message}; add its folder to `include_dirs`"), false);
            }
        }
        if let Some(error) = parsed.errors.first() {
            let token = parsed.tokens.get(error.token as usize).or(parsed.tokens.last());
            let origin = token.map_or(sv_syntax::Origin { file: main, offset: 0 }, |token| token.origin);
            report(origin, format!("syntax error: {}; {} gets no mutants", error.message, source.path()), true);
            return None;
        }
        let mut tree = Tree { assumptions, headers, ..convert(parsed, main, (&text, &lexemes), source, needs_2005) };
        let long: Vec<_> = limits::too_long(&tree).into_iter().filter_map(|node| node.extent()).collect();
        let message = format!("an expression of more than {} tokens gets no mutants", limits::MAX_EXPRESSION_TOKENS);
        problems.extend(long.iter().map(|span| problem(span.start, message.clone(), false)));
        tree.barriers = merged([std::mem::take(&mut tree.barriers), long].concat());
        Some(tree)
    }
}

fn preprocessor(context: &ParseContext) -> Preprocessor {
    Preprocessor::new(Options {
        include_dirs: context.include_dirs.clone(),
        defines: context.defines.clone(),
        max_include_depth: limits::MAX_INCLUDE_DEPTH,
    })
}

/// The library counts offsets in UTF-8 and refuses a byte-order mark, so it reads a copy in which
/// every byte outside ASCII is a space.
fn ascii_copy(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { ' ' }).collect()
}

/// The library reads included files itself. Gives it a clean copy of each that starts with a
/// byte-order mark, and says whether there was one.
fn blank_included_marks(output: &Output) -> bool {
    let read: HashSet<_> = output.includes.iter().map(|edge| edge.target_file as usize).collect();
    let marked = read.into_iter().filter(|&file| Encoding::for_bom(output.sources[file].as_bytes()).is_some());
    marked.map(|file| overlay::set(&output.files[file], &ascii_copy(output.sources[file].as_bytes()))).count() > 0
}

/// The library knows some keywords by their text alone. With this before it, a keyword is a name like any other.
const DISGUISE: char = '\u{1}';

/// Returns a copy of `output` in which SystemVerilog's keywords are names, or `None` if it has no such keyword.
fn with_2005_keywords(output: &Output) -> Option<Output> {
    let is_new = |token: &sv_preprocessor::PpToken| {
        token.kind == Lexeme::Keyword && !sv_lexer::is_keyword_in(KeywordVersion::V1364_2005, &token.text)
    };
    output.tokens.iter().any(is_new).then(|| {
        let mut tokens = output.tokens.clone();
        for token in tokens.iter_mut().filter(|token| is_new(token)) {
            (token.kind, token.text) = (Lexeme::Identifier, format!("{DISGUISE}{}", token.text).into());
        }
        Output {
            tokens,
            files: output.files.clone(),
            sources: output.sources.clone(),
            diagnostics: output.diagnostics.clone(),
            macro_uses: output.macro_uses.clone(),
            macro_defs: output.macro_defs.clone(),
            conditionals: output.conditionals.clone(),
            skipped: output.skipped.clone(),
            mains: output.mains.clone(),
            ..Output::default()
        }
    })
}

fn convert(
    parsed: sv_syntax::Tree,
    main: u32,
    (text, lexemes): (&str, &[sv_lexer::Token]),
    source: &Arc<Source>,
    needs_2005: bool,
) -> Tree {
    let uses = parsed.macro_uses.iter().filter(|used| used.origin.file == main);
    let macro_ends: HashMap<u32, u32> = uses
        .map(|used| (used.origin.offset, end_of_macro_use(lexemes, text, used.origin.offset, used.function_like)))
        .collect();
    let mut spelling = String::new();
    let tokens = parsed.tokens.iter().map(|token| {
        let (from, word) = (spelling.len(), token.text.trim_start_matches(DISGUISE));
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

    let mut barriers = switched_off(lexemes, text);
    let skipped = parsed.skipped.iter().filter(|(file, ..)| *file == main);
    barriers.extend(skipped.map(|&(_, start, end)| Span { start, end }));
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
        needs_2005,
        conditions,
        assumptions: Vec::new(),
        defines_macros: parsed.macro_defs.iter().any(|definition| definition.origin.file == main),
        included_lines: included_lines(&parsed, main),
        headers: Vec::new(),
    }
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

fn merged(mut spans: Vec<Span>) -> Vec<Span> {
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
