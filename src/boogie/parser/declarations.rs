//! Parses top-level declarations, with their signatures and contracts.

use super::{Parsed, Parser};
use crate::boogie::lexer::TokenClass;
use crate::boogie::outline::{Clause, Contract, DeclarationKind, Role, Variable};
use crate::mutant::{Digest, Span};

const MOVERS: [&[u8]; 4] = [b"left", b"right", b"both", b"atomic"];
/// Attributes under which Boogie assumes a clause at the place where it checks the others.
const BARRIERS: [&[u8]; 3] = [b"always_assume", b"InlineAssume", b"verified_under"];

/// Variables that share a type, as in `a, b: int where a > b`.
pub struct VariableGroup {
    pub names: Vec<Span>,
    pub commas: Vec<u32>,
    /// The colon, the type and any `where` clause.
    pub typed: Span,
    /// The `where` clause, starting at the end of the type.
    pub condition: Option<Span>,
}

impl Parser<'_> {
    pub(super) fn declaration(&mut self) -> Parsed {
        let is_hideable = self.accept("hideable");
        let _ = self.accept("revealed") || self.accept("pure");
        self.outline.is_concurrent = self.accept("yield");
        self.next += usize::from(MOVERS.contains(&self.peek(0)));
        let rule = match self.peek(0) {
            b"const" => Self::constants,
            b"function" => Self::function,
            b"type" => Self::types,
            b"datatype" => Self::datatype,
            b"var" => Self::globals,
            b"axiom" => Self::axiom,
            b"procedure" | b"implementation" | b"action" | b"invariant" => Self::routine,
            _ => return self.expected("a declaration"),
        };
        self.outline.kind = match self.peek(0) {
            b"axiom" if !is_hideable => DeclarationKind::Axiom,
            b"procedure" => DeclarationKind::Procedure,
            b"implementation" => DeclarationKind::Implementation,
            b"action" => DeclarationKind::Action,
            _ => DeclarationKind::Other,
        };
        self.outline.is_concurrent |= self.is_at("action") || self.is_at("invariant");
        self.next += 1;
        self.outline.signature.start = self.start();
        self.outline.attributes = self.attributes()?;
        rule(self)
    }

    fn declared_name(&mut self) -> Parsed {
        self.name().map(|name| self.outline.names.push(name))
    }

    fn constants(&mut self) -> Parsed {
        self.accept("unique");
        self.list(Self::declared_name)?;
        self.expect(":")?;
        self.data_type()?;
        if self.accept("extends") {
            if !self.is_at(";") && !self.is_at("complete") {
                self.list(|parser| (parser.accept("unique"), parser.name()).1)?;
            }
            self.accept("complete");
        }
        if self.uses()? { Ok(()) } else { self.expect(";") }
    }

    /// Returns whether there was a `uses` block.
    fn uses(&mut self) -> Parsed<bool> {
        if !self.accept("uses") {
            return Ok(false);
        }
        self.expect("{")?;
        while !self.accept("}") {
            self.accept("hideable");
            self.expect("axiom")?;
            self.attributes()?;
            self.expression()?;
            self.expect(";")?;
        }
        Ok(true)
    }

    fn function(&mut self) -> Parsed {
        let parameter = |parser: &mut Self| {
            parser.attributes()?;
            parser.data_type()?;
            if parser.accept(":") { parser.data_type() } else { Ok(()) }
        };
        self.declared_name()?;
        self.type_parameters()?;
        self.expect("(")?;
        self.list_until(")", parameter)?;
        if self.accept("returns") {
            self.expect("(")?;
            parameter(self)?;
            self.expect(")")?;
        } else {
            self.expect(":")?;
            self.data_type()?;
        }
        let is_defined = self.accept("{");
        if is_defined {
            self.expression()?;
            self.expect("}")?;
        }
        if self.uses()? || is_defined { Ok(()) } else { self.expect(";") }
    }

    fn types(&mut self) -> Parsed {
        self.list(|parser| {
            parser.declared_name()?;
            while parser.is_name(0) {
                parser.skip();
            }
            if parser.accept("=") { parser.data_type() } else { Ok(()) }
        })?;
        self.expect(";")
    }

    fn datatype(&mut self) -> Parsed {
        self.declared_name()?;
        self.type_parameters()?;
        self.expect("{")?;
        self.list(|parser| parser.declared_name().and_then(|()| parser.formals(Role::Bound)))?;
        self.expect("}")
    }

    fn globals(&mut self) -> Parsed {
        self.outline.names =
            self.list(|parser| parser.group(Role::Global))?.into_iter().flat_map(|group| group.names).collect();
        self.expect(";")
    }

    fn axiom(&mut self) -> Parsed {
        let first = self.next;
        self.outline.proposition = Some(self.expression()?);
        let words = self.tokens[first..self.next].iter().filter(|token| token.class == TokenClass::Word);
        let words = words.map(|token| &self.text[token.span.range()]).collect();
        self.note_words(words);
        self.expect(";")
    }

    /// A backslash in front of a name is not part of the name.
    fn note_words(&mut self, words: Vec<&[u8]>) {
        self.outline.words =
            words.into_iter().map(|word| Digest::of(word.strip_prefix(b"\\").unwrap_or(word))).collect();
        self.outline.words.sort_unstable();
        self.outline.words.dedup();
    }

    pub(super) fn group(&mut self, role: Role) -> Parsed<VariableGroup> {
        let (mut names, mut commas) = (vec![self.name()?], Vec::new());
        while self.is_at(",") {
            commas.push(self.skip().start);
            names.push(self.name()?);
        }
        let start = self.start();
        self.expect(":")?;
        let type_start = self.start();
        self.data_type()?;
        let data_type = self.since(type_start);
        self.outline.variables.extend(names.iter().map(|&name| Variable { role, name, data_type }));
        let condition = self.accept("where").then(|| self.outside_code(Self::expression)).transpose()?;
        let condition = condition.map(|condition| Span { start: data_type.end, ..condition });
        Ok(VariableGroup { names, commas, typed: self.since(start), condition })
    }

    /// Parses the formal parameters, and returns their names.
    fn formals(&mut self, role: Role) -> Parsed<Vec<Span>> {
        let mut names = Vec::new();
        self.expect("(")?;
        self.list_until(")", |parser| {
            parser.outline.has_attributes_on_formals |= !parser.attributes()?.is_empty();
            let group = parser.group(role)?;
            names.extend(group.names);
            parser.outline.wheres.extend(group.condition);
            Ok(())
        })?;
        Ok(names)
    }

    /// Parses a procedure, an implementation, or a Civl action or invariant.
    fn routine(&mut self) -> Parsed {
        self.declared_name()?;
        let mut names = self.type_parameters()?;
        self.outline.has_type_parameters = !names.is_empty();
        let start = self.start();
        names.extend(self.formals(Role::Input)?);
        self.outline.inputs = self.since(start);
        if self.accept("returns") {
            names.extend(self.formals(Role::Output)?);
        }
        self.note_words(names.into_iter().map(|name| self.spelling(name)).collect());
        self.outline.signature.end = self.end();
        let has_body = self.outline.kind == DeclarationKind::Implementation || !self.accept(";");
        self.outline.last_clause = self.since(self.end());
        while self.outline.kind != DeclarationKind::Implementation && self.clause()? {}
        if has_body {
            self.is_in_code = true;
            self.outline.body = Some(self.body()?);
            self.is_in_code = false;
        }
        Ok(())
    }

    /// Returns whether there was a clause.
    fn clause(&mut self) -> Parsed<bool> {
        let (start, is_free) = (self.start(), self.accept("free"));
        match self.peek(0) {
            b"requires" => self.contract(start, is_free, Contract::Requires)?,
            b"ensures" => self.contract(start, is_free, Contract::Ensures)?,
            b"preserves" | b"asserts" | b"measure" => {
                self.skip();
                self.conditions_or_call()?;
            }
            b"modifies" => {
                self.skip();
                self.list_until(";", Self::name)?;
            }
            b"refines" => self.refines()?,
            _ if is_free => return self.expected("`requires` or `ensures`"),
            _ => return Ok(false),
        }
        self.outline.last_clause = self.since(start);
        Ok(true)
    }

    fn contract(&mut self, start: u32, is_free: bool, contract: Contract) -> Parsed {
        self.skip();
        let first = self.next;
        let is_barrier = self.attributes()?.iter().any(|attribute| BARRIERS.contains(&self.spelling(attribute.name)));
        if self.is_at_call() {
            return self.call();
        }
        let (attributes, head_end, condition) = (self.digest_since(first), self.end(), self.expression()?);
        self.expect(";")?;
        let span = self.since(start);
        self.outline.clauses.push(Clause { contract, span, is_free, attributes, is_barrier, head_end, condition });
        Ok(())
    }

    fn refines(&mut self) -> Parsed {
        self.skip();
        self.attributes()?;
        self.next += usize::from(MOVERS.contains(&self.peek(0)) && self.peek(1) == b"action");
        if self.accept("action") {
            self.attributes()?;
            self.name()?;
            self.body().map(drop)
        } else {
            self.name()?;
            self.expect(";")
        }
    }
}
