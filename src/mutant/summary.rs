//! Describes a mutant in one line, for lists.

use super::Mutant;

impl Mutant {
    /// Returns the code before and after, each as one line. The second is empty if the code is dropped.
    pub fn change(&self) -> (String, String) {
        let (before, after) = match (&self.authored, self.main_edit()) {
            (None, Some(edit)) => (self.source.text(edit.span), self.source.decode(&edit.text)),
            _ => (self.original_code(), self.mutated_code()),
        };
        let (before, after) = differing_lines(&before, &after);
        (one_line(&before), Some(one_line(&after)).filter(|after| after != ";").unwrap_or_default())
    }

    /// Returns the change as `before → after`.
    pub fn summary(&self) -> String {
        let (before, after) = self.change();
        let more = match self.patch.edits().len() {
            0 | 1 => self.context().unwrap_or_default(),
            places => format!(" ({places} places)"),
        };
        format!("{before} → {}{more}", if after.is_empty() { "(dropped)" } else { &after })
    }

    /// Returns the source line of a change as short as `1 → 0`, which means little without it.
    fn context(&self) -> Option<String> {
        let (None, [edit]) = (&self.authored, self.patch.edits()) else { return None };
        let original = &self.source.bytes()[edit.span.range()];
        let is_terse = original.len() < 10 && !original.iter().any(|byte| byte.is_ascii_whitespace() || *byte == b';');
        is_terse.then(|| format!(" in {}", one_line(&self.source.text(self.source.line_around(edit.span.start)))))
    }
}

/// Drops the unchanged lines at either end of a snippet, which are there only to find its place.
fn differing_lines(before: &str, after: &str) -> (String, String) {
    let (mut old, mut new): (Vec<_>, Vec<_>) =
        (before.lines().map(str::trim).collect(), after.lines().map(str::trim).collect());
    while old.len() > 1 && old.last() == new.last() {
        (_, _) = (old.pop(), new.pop());
    }
    let same = old.iter().zip(&new).take(old.len().saturating_sub(1)).take_while(|(old, new)| old == new).count();
    (old[same..].join(" "), new[same..].join(" "))
}

/// Folds white space and shortens `text` to fit a list.
pub fn one_line(text: &str) -> String {
    const MAX_CHARACTERS: usize = 70;
    let mut folded = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = folded.by_ref().take(MAX_CHARACTERS).collect();
    if folded.next().is_some() {
        line.push('…');
    }
    line
}
