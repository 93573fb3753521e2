//! Makes an implementation's own words safe and short enough to show.

use std::fmt::Write;

/// Escapes what a terminal would act on: control characters and changes of writing direction.
pub(crate) fn printable(text: &str) -> String {
    escape(text, &[])
}

/// `text` with whatever could drive a terminal spelled out. Line breaks and tabs stay.
pub fn inert(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if (character.is_control() && !kept.contains(&character))
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
        {
            let _ = write!(safe, "{}", character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Like [`printable`], but keeps line breaks and indents what follows them.
pub(crate) fn printable_lines(text: &str, indent: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join(&format!("\n{indent}"))
}

/// The first `limit` characters, with an ellipsis if there are more.
pub(crate) fn head(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The last `limit` characters, with an ellipsis if there are more.
pub(crate) fn tail(text: &str, limit: usize) -> String {
    match text.char_indices().rev().nth(limit) {
        Some((start, character)) => format!("…{}", &text[start + character.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// "1 case", "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins words into a line that a POSIX shell splits back into them.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quote = |word| shlex::try_quote(word).map_or_else(|_| printable(word), Into::into);
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(printable("é\u{1b}[2J\r\n"), "é\\u{1b}[2J\\r\\n");
    }

    #[test]
    fn excerpts_end_on_characters() {
        assert_eq!(
            (head("éèê", 2), tail("éèê", 2), tail("éè", 2)),
            ("éè…".into(), "…èê".into(), "éè".into())
        );
    }
}
