//! Parses bodies and their statements.

use super::{Parsed, Parser};
use crate::boogie::outline::{CodePart, Comma, IfStatement, Local, Loop, Role};
use crate::mutant::Span;

impl Parser<'_> {
    pub(super) fn body(&mut self) -> Parsed<Span> {
        let start = self.start();
        self.expect("{")?;
        self.locals(start, Role::Local)?;
        self.outline.code_start = self.start();
        self.statements()?;
        Ok(self.since(start))
    }

    /// Parses a code expression, `|{ … }|`, after its opening token.
    pub(super) fn code(&mut self) -> Parsed {
        self.locals(self.end(), Role::Bound)?;
        while !self.accept("}|") {
            if self.accept("return") {
                self.attributes()?;
                self.expression()?;
                self.expect(";")?;
            } else if !self.label() {
                self.command()?;
            }
        }
        Ok(())
    }

    fn locals(&mut self, scope: u32, role: Role) -> Parsed {
        while self.is_at("var") {
            let start = self.skip().start;
            self.attributes()?;
            let (head, mut commas) = (self.since(start), Vec::new());
            self.list(|parser| {
                let group = parser.group(role)?;
                commas.extend(group.commas.iter().map(|&at| Comma { at, shared: Some(group.typed) }));
                commas.extend(parser.is_at(",").then(|| Comma { at: parser.start(), shared: None }));
                Ok(())
            })?;
            self.expect(";")?;
            self.outline.locals.push(Local { span: self.since(start), scope, head, commas });
        }
        Ok(())
    }

    fn block(&mut self) -> Parsed<Span> {
        let start = self.start();
        self.expect("{")?;
        self.nested(Self::statements)?;
        Ok(self.since(start))
    }

    /// Parses statements up to and including the closing brace.
    fn statements(&mut self) -> Parsed {
        let mut is_labelled = false;
        loop {
            let (start, word) = (self.start(), self.peek(0));
            // `break` finds an `if` or a loop by the label right in front of it.
            let has_room = !(is_labelled && matches!(word, b"if" | b"while"));
            is_labelled = self.label();
            match word {
                _ if is_labelled => {}
                b"}" => self.next += 1,
                b"if" => self.branch()?,
                b"while" => self.while_loop()?,
                _ => self.command()?,
            }
            self.outline.statements.extend(has_room.then_some(self.since(start)));
            if word == b"}" {
                return Ok(());
            }
        }
    }

    fn label(&mut self) -> bool {
        let is_there = self.is_name(0) && self.peek(1) == b":";
        self.next += 2 * usize::from(is_there);
        is_there
    }

    /// Returns the guard, which is `None` for `*`, and the expression that the guard negates.
    fn guard(&mut self) -> Parsed<(Option<Span>, Option<Span>)> {
        self.expect("(")?;
        let first = self.next;
        let guard = if self.accept("*") { None } else { Some(self.expression()?) };
        let negated = self.negated(first);
        self.expect(")")?;
        Ok((guard, negated))
    }

    /// Returns the span of `e` if the tokens since `first` are `!(e)`, with no comment among the three that wrap `e`.
    fn negated(&self, first: usize) -> Option<Span> {
        let [not, _, inner @ .., close] = &self.tokens[first..self.next] else { return None };
        let span = inner.first()?.span.to(inner.last()?.span);
        let is_wrapped =
            &self.text[not.span.start as usize..span.start as usize] == b"!(" && span.end == close.span.start;
        let words = || inner.iter().map(|token| &self.text[token.span.range()]);
        // A quantifier needs its parentheses, and those of `!(a) || (b)` are not a pair.
        let is_bare = !super::expressions::is_binder(words().next()?) && words().next()? != b"var";
        let depth = words().try_fold(0u32, |depth, word| match word {
            b"(" => Some(depth + 1),
            b")" => depth.checked_sub(1),
            _ => Some(depth),
        });
        (is_wrapped && is_bare && depth == Some(0))
            .then(|| Span { start: span.start - self.base, end: span.end - self.base })
    }

    fn branch(&mut self) -> Parsed {
        let start = self.skip().start;
        self.attributes()?;
        let (guard, negated) = self.guard()?;
        match guard {
            Some(guard) => self.note_code(CodePart::Choice(guard)),
            None => self.note_open_ended("a `*`"),
        }
        let then = self.block()?;
        let otherwise = match self.accept("else") {
            true if self.is_at("if") => {
                let start = self.start();
                self.nested(Self::branch)?;
                Some(self.since(start))
            }
            true => Some(self.block()?),
            false => None,
        };
        self.outline.branches.push(IfStatement { span: self.since(start), guard, negated, then, otherwise });
        Ok(())
    }

    fn while_loop(&mut self) -> Parsed {
        let start = self.skip().start;
        self.note_open_ended("a loop");
        if let (Some(guard), _) = self.guard()? {
            self.note_code(CodePart::LoopGuard(guard));
        }
        let mut last_invariant = self.since(self.end());
        while !self.is_at("{") {
            let start = self.start();
            self.accept("free");
            if !self.accept("invariant") && !self.accept("measure") {
                return self.expected("`invariant` or `{`");
            }
            self.outside_code(Self::conditions_or_call)?;
            last_invariant = self.since(start);
            self.outline.checked.push(last_invariant);
        }
        self.block()?;
        self.outline.loops.push(Loop { span: self.since(start), last_invariant });
        Ok(())
    }

    /// Parses attributes, then conditions or a call, and then the semicolon.
    pub(super) fn conditions_or_call(&mut self) -> Parsed {
        self.attributes()?;
        if self.is_at_call() {
            return self.call();
        }
        self.list(Self::expression)?;
        self.expect(";")
    }

    pub(super) fn is_at_call(&self) -> bool {
        match (self.peek(0), self.peek(1)) {
            (b"call" | b"free", _) | (b"async", b"call" | b"free") | (b"par", b"{") => true,
            (word, _) => word == b"par" && self.is_name(1),
        }
    }

    pub(super) fn call(&mut self) -> Parsed {
        if !self.accept("par") {
            self.accept("async");
            self.accept("free");
            self.expect("call")?;
        }
        loop {
            self.attributes()?;
            if self.peek(1) != b"(" {
                self.list(Self::name)?;
                self.expect(":=")?;
            }
            self.name().map(|callee| self.outline.calls.push(callee))?;
            self.expect("(")?;
            self.list_until(")", Self::expression)?;
            if !self.accept("|") {
                return self.expect(";");
            }
        }
    }

    fn command(&mut self) -> Parsed {
        let start = self.start();
        let can_be_dropped = self.command_to_its_end()?;
        self.outline.checked.push(self.since(start));
        if can_be_dropped {
            self.note_code(CodePart::Statement(self.since(start)));
        }
        Ok(())
    }

    /// Returns whether a programmer could forget the command, and so write a bug.
    fn command_to_its_end(&mut self) -> Parsed<bool> {
        let (word, is_assigned) = (self.peek(0), matches!(self.peek(1), b":=" | b"," | b"[" | b"->"));
        let mut can_be_dropped = matches!(word, b"return" | b"break");
        match word {
            _ if self.is_at_call() => {
                self.note_open_ended("a call");
                return self.call().map(|()| true);
            }
            b"measure" if !is_assigned => {
                self.skip();
                return self.outside_code(Self::conditions_or_call).map(|()| false);
            }
            b"assert" | b"assume" => {
                self.skip();
                self.attributes()?;
                let condition = self.outside_code(Self::expression)?;
                if word == b"assume" && self.spelling(condition) != b"true" {
                    self.note_open_ended("an `assume`");
                }
            }
            b"havoc" | b"goto" | b"return" => {
                self.skip();
                self.attributes()?;
                if word != b"return" {
                    self.note_open_ended(if word == b"havoc" { "a `havoc`" } else { "a `goto`" });
                    self.list(Self::name)?;
                }
            }
            b"break" => self.next += 1 + usize::from(self.is_name(1)),
            b"hide" | b"reveal" if self.is_name(1) || self.peek(1) == b"*" => self.next += 2,
            b"yield" | b"push" | b"pop" if self.peek(1) == b";" => self.next += 1,
            _ if self.is_name(0) => can_be_dropped = self.assignment().map(|()| true)?,
            _ => return self.expected("a statement"),
        }
        self.expect(";").map(|()| can_be_dropped)
    }

    fn note_assigned(&mut self, name: Span) {
        self.outline.assigned.extend(self.is_in_code.then_some(name));
    }

    fn assignment(&mut self) -> Parsed {
        self.list(|parser| {
            let target = parser.name()?;
            if parser.accept("(") {
                return parser.list_until(")", |parser| parser.name().map(|field| parser.note_assigned(field)));
            }
            parser.note_assigned(target);
            parser.selections()
        })?;
        self.expect(":=")?;
        self.attributes()?;
        self.list(Self::expression).map(drop)
    }
}
