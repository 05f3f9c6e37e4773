//! Writes a procedure that runs a body with and without a fault from the same state, and asserts that both end alike.
//!
//! That is sound only for a body that is a function of its state. The state includes the first values of the results
//! and the locals, which are arbitrary, so both runs are given the same ones.

use indexmap::IndexSet;

use crate::boogie::declaration::Declaration;
use crate::boogie::outline::{Contract, DeclarationKind, Role, Variable};
use crate::boogie::program::{Body, Program};
use crate::mutant::{Mutant, Source, Span};

/// The text to add to a program, and the name of what each of its assertions compares.
pub struct Comparison {
    pub text: Vec<u8>,
    /// Each name comes with the span of its assertion in the text.
    pub results: Vec<(Span, String)>,
}

struct Typed {
    name: String,
    data_type: String,
}

fn typed(home: &Declaration, variable: &Variable) -> Typed {
    let text = |span| String::from_utf8_lossy(home.text.at(span)).into_owned();
    Typed { name: text(variable.name), data_type: text(variable.data_type) }
}

/// Gives the `variables` names of our own, which start with `stem`.
fn copies<'v>(stem: &str, variables: impl IntoIterator<Item = &'v Typed>) -> Vec<Typed> {
    let copy = |(number, one): (usize, &Typed)| Typed {
        name: format!("bitmoth${stem}{number}"),
        data_type: one.data_type.clone(),
    };
    variables.into_iter().enumerate().map(copy).collect()
}

fn formals(lists: &[&[Typed]]) -> String {
    Vec::from_iter(lists.iter().copied().flatten().map(|one| format!("{}: {}", one.name, one.data_type))).join(", ")
}

fn names(lists: &[&[Typed]]) -> String {
    Vec::from_iter(lists.iter().copied().flatten().map(|one| one.name.as_str())).join(", ")
}

fn declared(lists: &[&[Typed]]) -> String {
    lists.iter().copied().flatten().map(|one| format!("  var {}: {};\n", one.name, one.data_type)).collect()
}

fn assignments<'v>(targets: impl IntoIterator<Item = &'v Typed>, values: &[Typed]) -> String {
    targets.into_iter().zip(values).map(|(target, value)| format!("  {} := {};\n", target.name, value.name)).collect()
}

impl Comparison {
    /// The name of the procedure that has to verify.
    pub const PROCEDURE: &str = "bitmoth$same";

    /// `programs` are the one that has the `body`, and then its preludes. The error says why no comparison is sound.
    pub fn of(fault: &Mutant, body: &Body, programs: &[&Program]) -> Result<Self, String> {
        let (start, home) = programs[0].placed().nth(body.slot).ok_or("the body is gone")?;
        let all = || programs.iter().flat_map(|program| program.declarations());
        let obstacle = home.outline.open_ended.or(home.outline.has_type_parameters.then_some("type parameters"));
        if let Some(obstacle) = obstacle.or(home.restrictions.is_frozen.then_some("an `#if`")) {
            return Err(format!("the body has {obstacle}"));
        }
        let contract = all().find(|one| one.outline.kind == DeclarationKind::Procedure && one.name() == home.name());
        let contract = contract.filter(|_| !home.restrictions.is_concurrent).ok_or("the body has no plain contract")?;
        let [inputs, outputs, locals] = [Role::Input, Role::Output, Role::Local]
            .map(|role| Vec::from_iter(home.variables(role).map(|variable| typed(home, variable))));
        let globals = assigned_globals(home, all)?;
        let modifies = if globals.is_empty() { String::new() } else { format!("  modifies {};\n", names(&[&globals])) };

        let first_values = copies("first", outputs.iter().chain(&locals));
        let code = Span { start: start + home.outline.code_start, end: start + home.span().end };
        let faulty = fault.apply();
        let faulty_end = code.end as usize + faulty.len() - fault.source.bytes().len();
        let mut text = Vec::new();
        for (name, statements) in
            [("right", &fault.source.bytes()[code.range()]), ("wrong", &faulty[code.start as usize..faulty_end])]
        {
            let (given, returned) = (formals(&[&inputs, &first_values]), formals(&[&outputs]));
            let (variables, set_up) = (declared(&[&locals]), assignments(outputs.iter().chain(&locals), &first_values));
            let head = format!(
                "\nprocedure {{:inline 1}} bitmoth${name}({given}) returns ({returned})\n{modifies}{{\n{variables}{set_up}"
            );
            text.extend([head.as_bytes(), statements].concat());
        }

        // The implementation has formals of its own, so that none of them hides a global.
        text.extend(format!("\nprocedure {}", Self::PROCEDURE).bytes());
        text.extend([contract.text.at(contract.outline.inputs), b";\n", modifies.as_bytes()].concat());
        // A caller does not assume the `free requires` of a body that it inlines.
        let preconditions = contract.outline.clauses.iter().filter(|clause| clause.contract == Contract::Requires);
        for clause in preconditions.filter(|clause| !(clause.is_free && body.is_inlined)) {
            text.extend([b"  requires ", contract.text.at(clause.condition), b";\n"].concat());
        }
        let (given, right, wrong) = (copies("in", &inputs), copies("right", &outputs), copies("wrong", &outputs));
        let (before, after) = (copies("before", &globals), copies("after", &globals));
        let call = |name, results: &[Typed]| {
            let results = if results.is_empty() { String::new() } else { format!("{} := ", names(&[results])) };
            format!("  call {results}bitmoth${name}({});\n", names(&[&given, &first_values]))
        };
        let steps = [
            format!("implementation {}({})\n{{\n", Self::PROCEDURE, formals(&[&given])),
            declared(&[&first_values, &right, &wrong, &before, &after]),
            assignments(&before, &globals),
            call("right", &right),
            assignments(&after, &globals),
            assignments(&globals, &before),
            call("wrong", &wrong),
        ];
        text.extend(steps.concat().bytes());
        let mut results = Vec::new();
        for (result, (one, other)) in
            outputs.iter().chain(&globals).zip(right.iter().zip(&wrong).chain(after.iter().zip(&globals)))
        {
            let start = text.len();
            text.extend(format!("  assert {} == {};\n", one.name, other.name).bytes());
            results.push((Span::new(start, text.len()), result.name.clone()));
        }
        text.extend(b"}\n");
        Ok(Self { text, results })
    }

    /// Returns the whole program that asks the question.
    pub fn added_to(&self, source: &Source) -> Vec<u8> {
        [source.bytes(), &self.text].concat()
    }
}

/// Returns the globals that the body of `home` assigns to. Its `modifies` may say less, if Boogie is told to infer it.
fn assigned_globals<'p, I: Iterator<Item = &'p Declaration>>(
    home: &Declaration,
    all: impl Fn() -> I,
) -> Result<Vec<Typed>, String> {
    let own = || [Role::Input, Role::Output, Role::Local].into_iter().flat_map(|role| home.variables(role));
    let assigned: IndexSet<_> = home.outline.assigned.iter().map(|&name| home.name_at(name)).collect();
    let globals = assigned.into_iter().filter(|name| !own().any(|variable| home.name_at(variable.name) == *name));
    let declaration_of = |name: &[u8]| {
        let found = all().find_map(|one| {
            Some(typed(one, one.variables(Role::Global).find(|global| one.name_at(global.name) == name)?))
        });
        found.ok_or_else(|| format!("the declaration of `{}` was not found", String::from_utf8_lossy(name)))
    };
    globals.map(declaration_of).collect()
}
