//! Recovers JSON from an answer that is cut off, is in a code fence, or has words around it.

use serde_json::{Deserializer, Value};

fn first_value(text: &str) -> Option<(Value, usize)> {
    let mut values = Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// Returns the first object in `text`.
pub fn object(text: &str) -> Option<Value> {
    Some(first_value(&text[text.find('{')?..])?.0)
}

/// Returns the complete items of the first list of objects in `text`.
pub fn items(text: &str) -> Vec<Value> {
    let list = text.match_indices('[').map(|(at, _)| text[at + 1..].trim_start()).find(|rest| rest.starts_with('{'));
    let (mut rest, mut items) = (list.unwrap_or_default(), Vec::new());
    while let Some((item, length)) = first_value(rest) {
        items.push(item);
        rest = rest[length..].trim_start().strip_prefix(',').unwrap_or_default();
    }
    items
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fuzzed_answers_are_salvaged() {
        crate::fuzz::run(&["```json\n{\"mutants\": [{\"a\": \"é}\"}, {\"b\": [1]}]}\n```"], |bytes| {
            let text = String::from_utf8_lossy(bytes);
            assert!(items(&text).len() + usize::from(object(&text).is_some()) <= text.len());
        });
    }

    #[test]
    fn the_items_before_a_cut_are_kept() {
        let whole = "Bit [3] is wrong:\n```json\n{\"mutations\": [{\"a\": \"x[1], }\"}, 7, {\"a\": 2}]}\n```";
        assert_eq!(items(whole), [json!({"a": "x[1], }"}), json!(7), json!({"a": 2})]);
        for cut in 0..whole.len() {
            assert!(items(whole).starts_with(&items(&whole[..cut])), "{cut}");
        }
        assert_eq!(items(&whole[..whole.rfind('2').unwrap()]).len(), 2);
    }
}
