//! Turns the bytes of a user's file into text, and gives a value the same text on screen as in a file.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Decodes `bytes` as their byte-order mark says. Without one they are UTF-8 if they can be, and otherwise Latin-1.
pub fn decode(bytes: Vec<u8>) -> String {
    match Encoding::for_bom(&bytes) {
        // `echo >>` leaves an odd byte at the end of a file in UTF-16.
        Some(_) => UTF_8.decode(&bytes).0.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned(),
        None => {
            String::from_utf8(bytes).unwrap_or_else(|error| encoding_rs::mem::decode_latin1(error.as_bytes()).into())
        }
    }
}

/// Returns `bytes` without their byte-order mark. UTF-16 becomes UTF-8, and all other bytes stay as they are.
pub fn without_bom(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == UTF_8 => bytes[length..].into(),
        Some(_) => decode(bytes.to_vec()).into_bytes().into(),
        None => bytes.into(),
    }
}

/// Implements `Serialize` and `Deserialize` for a type by its `Display` and `FromStr`.
macro_rules! serialize_as_displayed {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Implements `Display` for an enum by the names under which its variants are serialized.
macro_rules! display_as_serialized {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, out)
            }
        }
    };
}

pub(crate) use display_as_serialized;
pub(crate) use serialize_as_displayed;
