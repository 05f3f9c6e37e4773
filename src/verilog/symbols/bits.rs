//! The width and the sign of a plain vector, as far as the source spells them out.

use std::sync::Arc;

use super::Scope;
use crate::verilog::number::Number;
use crate::verilog::tree::{Kind, Node};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Width {
    Known(u64),
    /// A range that depends on parameters, such as `[W-1:0]`.
    Range(Arc<str>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Bits {
    pub width: Width,
    pub is_signed: bool,
}

impl Bits {
    pub fn unsigned(width: u64) -> Self {
        Self { width: Width::Known(width), is_signed: false }
    }

    /// Returns what a declaration gives, if it has at most one packed dimension. Without a type it gives one bit.
    pub fn declared(data_type: Option<Node<'_>>) -> Option<Self> {
        let mut dimensions = data_type.into_iter().flat_map(|data_type| data_type.all(Kind::Dimension));
        let width = match (dimensions.next(), dimensions.next()) {
            (None, _) => Width::Known(1),
            (Some(range), None) => match span_of_bounds(range.child(0)?, range.child(1)?) {
                Some(width) => Width::Known(width),
                None => Width::Range(range.spelling().into()),
            },
            _ => return None,
        };
        Some(Self { width, is_signed: data_type.is_some_and(|node| node.words().any(|word| word == "signed")) })
    }

    pub fn known_width(&self) -> Option<u64> {
        if let Width::Known(width) = self.width { Some(width) } else { None }
    }

    pub fn is_one_bit(&self) -> bool {
        self.width == Width::Known(1)
    }

    /// Returns the range with which to declare a signal of this width, followed by a space. One bit needs none.
    pub fn range(&self) -> String {
        match &self.width {
            Width::Known(1) => String::new(),
            Width::Known(width) => format!("[{}:0] ", width - 1),
            Width::Range(range) => format!("{range} "),
        }
    }
}

/// Returns how many bits lie between two literal bounds.
fn span_of_bounds(left: Node<'_>, right: Node<'_>) -> Option<u64> {
    u64::from(u32::try_from(Number::of(left)?.value.abs_diff(Number::of(right)?.value)).ok()?).checked_add(1)
}

impl<'t> Scope<'t> {
    /// Returns the width and the sign that `expression` has by itself, where no operator decides them.
    pub fn bits(&self, expression: Node<'t>) -> Option<Bits> {
        let expression = expression.without_parens();
        let declared = |node: Node<'t>| {
            let (symbol, indexed) = self.resolve(node).filter(|_| node.descendants(Kind::Member).next().is_none())?;
            symbol.bits.clone().filter(|_| indexed == symbol.unpacked)
        };
        match (expression.kind(), expression.child(1), expression.child(2)) {
            (Kind::Select, Some(left), Some(right)) => declared(expression.child(0)?).and(match left.word_after() {
                ":" => span_of_bounds(left, right).map(Bits::unsigned),
                _ => u64::try_from(Number::of(right)?.value).ok().filter(|&width| width > 0).map(Bits::unsigned),
            }),
            (Kind::Select, ..) => declared(expression).or(declared(expression.child(0)?).map(|_| Bits::unsigned(1))),
            (Kind::Identifier | Kind::Name, ..) => declared(expression),
            (Kind::Literal, ..) => {
                let (width, base) = expression.spelling().split_once('\'')?;
                let width = Width::Known(width.parse().ok().filter(|&width| width > 0)?);
                Some(Bits { width, is_signed: base.starts_with(['s', 'S']) })
            }
            (Kind::Concat, ..) if expression.children().all(|part| matches!(part.word_after(), "," | "}")) => {
                let mut widths = expression.children().map(|part| self.bits(part)?.known_width());
                widths.try_fold(0u64, |sum, width| sum.checked_add(width?)).filter(|&sum| sum > 0).map(Bits::unsigned)
            }
            _ => None,
        }
    }
}
