//! Writes shell commands in which every word stays one word.

/// Returns `word` as one word of a shell command.
pub fn quote(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "+-./:=@_,".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Returns a shell command that starts with `fixed` and goes on with `words`, quoted.
pub fn command(fixed: &str, words: impl IntoIterator<Item = String>) -> String {
    words.into_iter().fold(fixed.to_owned(), |command, word| command + " " + &quote(&word))
}
