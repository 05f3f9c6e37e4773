//! Turns the bytes of a user's file into text.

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
