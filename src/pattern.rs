//! Regular expressions that are fixed in the source.

/// Expands to the initialiser of a `static` regular expression, which is compiled at its first use.
#[macro_export]
macro_rules! pattern {
    ($text:expr) => {
        std::sync::LazyLock::new(|| $crate::pattern::compile($text))
    };
}

/// Compiles `text` with `\w`, `\d` and `\b` limited to ASCII, which compiles and matches many times faster.
#[expect(clippy::expect_used, reason = "the patterns are literals, and tests use every one")]
pub fn compile(text: &str) -> regex::Regex {
    let ascii = text.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    regex::Regex::new(&ascii).expect("a valid pattern")
}

/// Compiles `text`, unchanged, for matching bytes that may not be UTF-8.
#[expect(clippy::expect_used, reason = "the patterns are literals, and tests use every one")]
pub fn compile_bytes(text: &str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(text).expect("a valid pattern")
}
