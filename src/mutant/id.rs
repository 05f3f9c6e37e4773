//! Stable names: the id of a mutant, and the digest of any content.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::encoding::serialize_as_displayed;

/// A hash that is the same on every machine and in every release, since files store it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u64);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(bytes.as_ref()))
    }

    /// Returns the digest of what this one covers, followed by `bytes`.
    pub fn and(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(bytes.as_ref(), self.0))
    }

    pub fn and_number(self, number: u64) -> Self {
        self.and(number.to_le_bytes())
    }

    pub fn and_digest(self, other: Self) -> Self {
        self.and_number(other.0)
    }

    /// Returns a number from 0 to 1. Those of different digests are spread evenly.
    pub fn fraction(self) -> f64 {
        self.0 as f64 / u64::MAX as f64
    }
}

/// Twelve hexadecimal digits that name a mutant wherever it moves in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MutantId(u64);

impl MutantId {
    /// Returns this mutant's place in the draw for `seed`. A sample is the lowest ranks, so an edit
    /// to the design changes few of its members.
    pub fn rank(self, seed: u64) -> Digest {
        Digest::of(seed.to_le_bytes()).and_number(self.0)
    }

    /// Returns the id to try when this one is taken.
    pub fn successor(self) -> Self {
        Digest::of(self.0.to_le_bytes()).into()
    }
}

impl From<Digest> for MutantId {
    fn from(digest: Digest) -> Self {
        Self(digest.0 >> 16)
    }
}

/// Reads and writes a hash as a fixed number of hexadecimal digits.
macro_rules! hexadecimal {
    ($name:ident, $digits:literal) => {
        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut digits = [0; $digits];
                for (place, digit) in digits.iter_mut().rev().enumerate() {
                    *digit = b"0123456789abcdef"[(self.0 >> (4 * place)) as usize & 15];
                }
                out.pad(std::str::from_utf8(&digits).map_err(|_| fmt::Error)?)
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match u64::from_str_radix(text, 16) {
                    Ok(value) if text.len() == $digits => Ok(Self(value)),
                    _ => Err(format!("`{text}` is not {} hexadecimal digits", $digits)),
                }
            }
        }

        serialize_as_displayed!($name);
    };
}

hexadecimal!(Digest, 16);
hexadecimal!(MutantId, 12);
