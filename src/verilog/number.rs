//! Reads the value of an integer literal, and writes another value in the same style.

use crate::verilog::tree::{Kind, Node};

#[derive(Debug, Clone, Copy)]
pub struct Number<'t> {
    pub value: u128,
    /// The largest value that fits, if the literal has a size.
    pub largest: Option<u128>,
    /// The size and the base, as in `8'h`.
    prefix: &'t str,
    digits: &'t str,
    radix: u32,
}

impl<'t> Number<'t> {
    /// Returns `None` unless `node` is a literal of known bits. `'0` and `'1` have no one value, so see [`fill`].
    pub fn of(node: Node<'t>) -> Option<Self> {
        let text = Some(node).filter(|node| node.is(Kind::Literal))?.spelling();
        let digits = node.last_word();
        let prefix = text.strip_suffix(digits)?;
        let radix = match prefix.chars().last().map(|base| base.to_ascii_lowercase()) {
            None | Some('d') => 10,
            Some('h') => 16,
            Some('o') => 8,
            Some('b') => 2,
            Some(_) => return None,
        };
        let value = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
        let width = prefix.split_once('\'').and_then(|(width, _)| width.parse::<u32>().ok());
        let largest = width.map(|width| 1u128.checked_shl(width).map_or(u128::MAX, |limit| limit - 1));
        Some(Self { value, largest, prefix, digits, radix })
    }

    /// Returns the value plus one, if that fits the literal's size.
    pub fn above(self) -> Option<u128> {
        self.value.checked_add(1).filter(|&above| above <= self.largest.unwrap_or(u128::from(u32::MAX)))
    }

    /// Writes `value` with this literal's size, base and padding.
    pub fn written(self, value: u128) -> String {
        let (prefix, places) = (self.prefix, self.digits.replace('_', "").len());
        match self.radix {
            2 => format!("{prefix}{value:0places$b}"),
            8 => format!("{prefix}{value:0places$o}"),
            16 if self.digits.contains(char::is_uppercase) => format!("{prefix}{value:0places$X}"),
            16 => format!("{prefix}{value:0places$x}"),
            _ => format!("{prefix}{value}"),
        }
    }
}

/// Returns the bit with which `'0` or `'1` fills its target, and `None` for any other node.
pub fn fill(node: Node<'_>) -> Option<bool> {
    match node.spelling() {
        "'0" => Some(false),
        "'1" => Some(true),
        _ => None,
    }
}
