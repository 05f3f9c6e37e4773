//! Colours Boogie, for which the highlighting library has no grammar.

use std::sync::LazyLock;

use regex::Regex;

use super::{Colours, SyntaxClass};

const DECLARATIONS: [&str; 4] = ["procedure", "implementation", "function", "action"];
const KEYWORDS: &str = "assert asserts assume async axiom break call complete const datatype div else ensures exists \
    extends forall free goto havoc hide hideable if invariant is lambda measure mod modifies old par preserves pure \
    refines requires return returns reveal revealed then type unique uses var where while yield ∀ ∃ λ";

/// Returns the colours of one line. Block comments nest, and `open_comments` counts those that are still open.
pub fn colours(line: &str, open_comments: &mut usize) -> Colours {
    static IN_COMMENT: LazyLock<Regex> = crate::pattern!(r"/\*|\*/|[^/*]+|[/*]");
    static IN_CODE: LazyLock<Regex> = crate::pattern!(
        r#"//.*|/\*|"(?:\\"|[^"])*"|^\s*#(?:if|elsif|else|endif|line)\b.*|\d[\w.]*|(?:\{:|\\)?[\w'~#$^.?`]+|\S"#
    );
    static TYPE: LazyLock<Regex> = crate::pattern!(r"^(?:bool|int|real|bv\d+|float\d+e\d+)$");
    let (mut colours, mut at, mut previous) = (Colours::new(), 0, "");
    while let Some(found) = if *open_comments > 0 { &IN_COMMENT } else { &IN_CODE }.find_at(line, at) {
        let token = found.as_str();
        let class = match token {
            _ if *open_comments > 0 || token == "/*" || token.starts_with("//") => Some(SyntaxClass::Comment),
            _ if token.starts_with('"') && token.len() > 1 => Some(SyntaxClass::String),
            _ if token.starts_with("{:") || found.start() == 0 && token.trim_start().starts_with('#') => {
                Some(SyntaxClass::Function)
            }
            _ if DECLARATIONS.contains(&previous) && !token.starts_with(['{', '(', ')', ':', ',', ';']) => {
                Some(SyntaxClass::Function)
            }
            _ if DECLARATIONS.contains(&token) || KEYWORDS.split(' ').any(|word| word == token) => {
                Some(SyntaxClass::Keyword)
            }
            _ if matches!(token.as_bytes(), b"true" | b"false" | [b'0'..=b'9', ..]) => Some(SyntaxClass::Number),
            _ => TYPE.is_match(token).then_some(SyntaxClass::Type),
        };
        *open_comments = (*open_comments + usize::from(token == "/*")) - usize::from(token == "*/");
        colours.extend(class.map(|class| (found.range(), class)));
        (at, previous) = (found.end(), token);
    }
    colours
}

#[test]
fn a_nested_comment_goes_on_into_the_next_line() {
    let (mut open, line) = (0, "*/ if */ procedure iffy(x: bv8)");
    colours("/* /* assert", &mut open);
    let mut words = colours(line, &mut open);
    words.retain(|(_, class)| *class != SyntaxClass::Comment);
    assert_eq!(words, [(9..18, SyntaxClass::Keyword), (19..23, SyntaxClass::Function), (27..30, SyntaxClass::Type)]);
}
