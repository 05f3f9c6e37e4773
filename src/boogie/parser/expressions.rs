//! Parses expressions and types. No rewrite needs their tree, so operators are read in a row, without precedence.

use super::{Parsed, Parser};
use crate::boogie::lexer::TokenClass;
use crate::boogie::outline::{CodePart, Role};
use crate::mutant::Span;

/// The classes of binary operators, loosest first. Boogie restricts which of them may be chained without parentheses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BinaryOperator {
    Equivalence,
    Implies,
    Explies,
    And,
    Or,
    Relation,
    Arithmetic,
}

impl BinaryOperator {
    fn of(symbol: &[u8]) -> Option<Self> {
        Some(match std::str::from_utf8(symbol).ok()? {
            "<==>" | "⇔" => Self::Equivalence,
            "==>" | "⇒" => Self::Implies,
            "<==" | "⇐" => Self::Explies,
            "&&" | "∧" => Self::And,
            "||" | "∨" => Self::Or,
            "==" | "!=" | "<" | ">" | "<=" | ">=" | "<:" | "≠" | "≤" | "≥" => Self::Relation,
            "+" | "-" | "*" | "/" | "div" | "mod" | "**" | "++" => Self::Arithmetic,
            _ => return None,
        })
    }

    fn level(self) -> usize {
        [0, 1, 1, 2, 2, 3, 4][self as usize]
    }
}

pub fn is_binder(word: &[u8]) -> bool {
    ["forall", "exists", "lambda", "∀", "∃", "λ"].iter().any(|binder| binder.as_bytes() == word)
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Span> {
        let start = self.start();
        self.nested(|parser| {
            // This holds the last operator of each level that has come since an operator of a looser level.
            let (mut last, mut row) = ([None; 5], Vec::new());
            parser.operand()?;
            while let Some(operator) = BinaryOperator::of(parser.peek(0)) {
                let previous = last[operator.level()].replace(operator);
                if previous.is_some_and(|previous| previous != operator || operator == BinaryOperator::Relation) {
                    let symbol = String::from_utf8_lossy(parser.peek(0));
                    return parser.refuse(format!("`{symbol}` needs parentheses here"));
                }
                last[operator.level() + 1..].fill(None);
                let (left_end, symbol) = (parser.end(), parser.skip());
                row.extend(
                    parser.is_in_code.then(|| (operator, symbol, Span { start: left_end, end: parser.start() })),
                );
                parser.operand()?;
            }
            parser.note_operators(&row, parser.since(start));
            Ok(())
        })?;
        Ok(self.since(start))
    }

    /// Notes the operators of the expression at `whole`. Each comes with its own span, and the gap between its operands.
    fn note_operators(&mut self, row: &[(BinaryOperator, Span, Span)], whole: Span) {
        let (logical, others): (Vec<_>, Vec<_>) =
            row.iter().partition(|(operator, ..)| operator.level() <= BinaryOperator::And.level());
        others.into_iter().for_each(|&(_, symbol, _)| self.note_code(CodePart::Operator(symbol, None)));
        for (at, &&(operator, symbol, _)) in logical.iter().enumerate() {
            let (before, after) = (logical[..at].last(), logical.get(at + 1));
            let is_in_row = matches!(operator, BinaryOperator::And | BinaryOperator::Or)
                && before.into_iter().chain(after).any(|(other, ..)| *other == operator);
            let operands = Span {
                start: before.map_or(whole.start, |(.., gap)| gap.end),
                end: after.map_or(whole.end, |(.., gap)| gap.start),
            };
            self.note_code(CodePart::Operator(symbol, is_in_row.then_some(operands)));
        }
    }

    fn operand(&mut self) -> Parsed {
        while ["-", "!", "¬"].iter().any(|sign| self.is_at(sign)) {
            let sign = self.skip();
            self.note_code(CodePart::Negation(sign));
        }
        self.atom()?;
        self.selections()?;
        while self.accept(":") {
            // A number after the colon makes it the `[high:low]` of a bit vector.
            if self.token(0).class == TokenClass::Literal { _ = self.skip() } else { self.data_type()? }
        }
        if self.accept("is") {
            self.name()?;
        }
        Ok(())
    }

    /// Parses any number of `[i]`, `[i := v]`, `->field` and `->(field := v)`.
    pub(super) fn selections(&mut self) -> Parsed {
        while self.is_at("[") || self.is_at("->") {
            if self.accept("->") && !self.is_at("(") {
                self.name()?;
                continue;
            }
            let close = if self.is_at("[") { "]" } else { ")" };
            self.skip();
            if !self.is_at(close) && !self.is_at(":=") {
                self.list(Self::expression)?;
            }
            if self.accept(":=") {
                self.expression()?;
            }
            self.expect(close)?;
        }
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        match self.peek(0) {
            _ if self.is_name(0) => {
                self.skip();
                if self.accept("(") { self.list_until(")", Self::expression) } else { Ok(()) }
            }
            word if self.token(0).class == TokenClass::Literal || matches!(word, b"true" | b"false") => {
                // The `high` of `[high:low]` is a part of a type.
                let (is_bound, literal) = (self.peek(1) == b":", self.skip());
                if !is_bound {
                    self.note_code(CodePart::Literal(literal));
                }
                Ok(())
            }
            b"old" | b"int" | b"real" => {
                self.skip();
                self.expect("(")?;
                self.expression()?;
                self.expect(")")
            }
            b"(" => {
                self.skip();
                match self.peek(0) {
                    word if is_binder(word) => self.outside_code(Self::bound_variables)?,
                    b"var" => self.bindings()?,
                    _ => {}
                }
                self.expression()?;
                self.expect(")")
            }
            b"if" => ["if", "then", "else"].iter().try_for_each(|word| {
                self.expect(word)?;
                let part = self.expression()?;
                if *word == "if" {
                    self.note_code(CodePart::Choice(part));
                }
                Ok(())
            }),
            b"|{" => {
                self.skip();
                self.note_open_ended("a code expression");
                self.outside_code(Self::code)
            }
            _ => self.expected("an expression"),
        }
    }

    /// Parses a quantifier up to its body.
    fn bound_variables(&mut self) -> Parsed {
        self.skip();
        self.outline.quantifies_over_types |= self.is_at("<");
        if self.type_parameters()?.is_empty() || !self.is_at("::") && !self.is_at("•") {
            self.list(|parser| parser.attributes().and_then(|_| parser.group(Role::Bound)))?;
        }
        if !self.accept("•") {
            self.expect("::")?;
        }
        while self.attributes().map(|_| self.is_at("{"))? {
            let start = self.skip().start;
            self.list(Self::expression)?;
            self.expect("}")?;
            self.outline.triggers.push(self.since(start));
        }
        Ok(())
    }

    /// Parses `var a, b := 1, 2;` in an expression.
    fn bindings(&mut self) -> Parsed {
        self.skip();
        self.list(|parser| parser.attributes().and_then(|_| parser.name()))?;
        self.expect(":=")?;
        self.list(Self::expression)?;
        self.expect(";")?;
        self.attributes().map(drop)
    }

    pub(super) fn type_parameters(&mut self) -> Parsed<Vec<Span>> {
        if !self.accept("<") {
            return Ok(Vec::new());
        }
        let names = self.list(Self::name)?;
        self.expect(">")?;
        Ok(names)
    }

    pub(super) fn data_type(&mut self) -> Parsed {
        let mut takes_more = self.is_name(0);
        self.nested(Self::type_part)?;
        while takes_more && self.is_at_type_argument() {
            // A map type is the last argument.
            takes_more = !self.is_at("<") && !self.is_at("[");
            self.nested(Self::type_part)?;
        }
        Ok(())
    }

    fn is_at_type_argument(&self) -> bool {
        match self.peek(0) {
            b"int" | b"real" | b"bool" | b"(" | b"[" | b"<" => true,
            b"uses" | b"extends" | b"is" => false,
            _ => self.is_name(0),
        }
    }

    fn type_part(&mut self) -> Parsed {
        if self.accept("(") {
            self.data_type()?;
            self.expect(")")
        } else if self.is_at("<") || self.is_at("[") {
            self.type_parameters()?;
            self.expect("[")?;
            self.list_until("]", Self::data_type)?;
            self.data_type()
        } else if self.is_name(0) || matches!(self.peek(0), b"int" | b"real" | b"bool") {
            self.skip();
            Ok(())
        } else {
            self.expected("a type")
        }
    }
}
