//! What a fault puts in the place of each part of a body. Every replacement has the type of what it replaces.

use crate::boogie::outline::CodePart;
use crate::boogie::text::Text;
use crate::mutant::Span;

/// Each operator, the type of its faults, and the operators that take its place.
const OPERATORS: &[(&[&str], &str, &[&str])] = &[
    (&["+"], "arithmetic", &["-"]),
    (&["-", "*"], "arithmetic", &["+"]),
    (&["div", "/"], "arithmetic", &["*"]),
    (&["mod"], "arithmetic", &["div"]),
    (&["<"], "relational", &["<=", ">"]),
    (&["<=", "≤"], "relational", &["<", ">="]),
    (&[">"], "relational", &[">=", "<"]),
    (&[">=", "≥"], "relational", &[">", "<="]),
    (&["=="], "relational", &["!="]),
    (&["!=", "≠"], "relational", &["=="]),
    (&["&&", "∧"], "logical", &["||"]),
    (&["||", "∨"], "logical", &["&&"]),
    (&["==>", "⇒", "<==", "⇐"], "logical", &["<==>"]),
    (&["<==>", "⇔"], "logical", &["<==> false <==>"]),
];

pub struct Replacement {
    pub span: Span,
    pub kind: &'static str,
    pub description: &'static str,
    pub code: Vec<u8>,
}

pub fn of(part: CodePart, text: &Text) -> Vec<Replacement> {
    let replace = |span, kind, description, code: &[u8]| Replacement { span, kind, description, code: code.to_vec() };
    let negated = |span| replace(span, "condition", "negate a condition", &[b"!(", text.at(span), b")"].concat());
    let fixed = |span, value: &str| replace(span, "condition", "fix a condition", value.as_bytes());
    let mut replacements = match part {
        CodePart::Operator(symbol, operands) => operators(symbol, operands, text),
        CodePart::Negation(sign) => vec![replace(sign, "negation", "drop a negation", b"")],
        CodePart::Literal(span) => {
            let others = neighbours(&String::from_utf8_lossy(text.at(span)));
            others.iter().map(|other| replace(span, "constant", "change a constant", other.as_bytes())).collect()
        }
        CodePart::Choice(span) => vec![negated(span), fixed(span, "true"), fixed(span, "false")],
        // A loop that never ends meets every postcondition, so `true` would show nothing about the contract.
        CodePart::LoopGuard(span) => vec![negated(span), fixed(span, "false")],
        CodePart::Statement(span) => vec![replace(span, "statement", "drop a statement", b"")],
    };
    replacements.retain(|one| one.code != text.at(one.span));
    // A condition that is `true` or `false` gets the other value as a constant.
    replacements.retain(|one| one.kind != "condition" || !matches!(text.at(one.span), b"true" | b"false"));
    for one in &mut replacements {
        keep_apart(one, text);
    }
    replacements
}

/// Adds a space wherever two words would run into each other.
fn keep_apart(replacement: &mut Replacement, text: &Text) {
    let Replacement { span, code, .. } = replacement;
    let (before, after) = (&text.bytes[..span.start as usize], &text.bytes[span.end as usize..]);
    let joins = |left: &[u8], right: &[u8]| {
        [left.last(), right.first()].iter().all(|byte| byte.is_some_and(u8::is_ascii_alphanumeric))
    };
    if joins(code, after) {
        code.push(b' ');
    }
    if joins(before, if code.is_empty() { after } else { code }) {
        code.insert(0, b' ');
    }
}

fn operators(symbol: Span, operands: Option<Span>, text: &Text) -> Vec<Replacement> {
    let found = OPERATORS.iter().find(|(symbols, ..)| symbols.iter().any(|known| known.as_bytes() == text.at(symbol)));
    let Some(&(_, kind, others)) = found else { return Vec::new() };
    let replacement = |other: &&str| {
        let (span, code) = match operands {
            // Boogie does not let `&&` and `||` stand in one row.
            Some(span) => {
                let (left, right) = (Span { end: symbol.start, ..span }, Span { start: symbol.end, ..span });
                (span, [b"(", text.at(left), other.as_bytes(), text.at(right), b")"].concat())
            }
            None => (symbol, other.as_bytes().to_vec()),
        };
        Replacement { span, kind, description: "use another operator", code }
    };
    others.iter().map(replacement).collect()
}

/// Returns the values next to a literal, such as `4` and `6` for `5`. Strings and floating-point numbers have none.
fn neighbours(literal: &str) -> Vec<String> {
    let (digits, rest) =
        literal.split_at(literal.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(literal.len()));
    let numbers = match (literal, digits.parse::<u128>()) {
        ("true", _) => return vec!["false".to_owned()],
        ("false", _) => return vec!["true".to_owned()],
        (_, Ok(number)) if rest.starts_with("bv") && rest != "bv0" => vec![Some(number ^ 1)],
        (_, Ok(number)) if rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => {
            vec![number.checked_add(1), number.checked_sub(1)]
        }
        _ => Vec::new(),
    };
    numbers.into_iter().flatten().map(|number| format!("{number}{rest}")).collect()
}
