//! Finds where a JSON value ends, without parsing it.

use memchr::memchr3;
use serde::de::IgnoredAny;

/// The length of the object at the start of `rest`, if it has no inner braces and ends its line.
/// Most events are like that, and [`ValueScan`] would find the same end.
#[inline]
pub(super) fn flat_line(rest: &[u8]) -> Option<usize> {
    let stop = 1 + memchr3(b'{', b'}', b'\n', &rest[1..])?;
    matches!(rest[stop..], [b'}', b'\n', ..] | [b'}', b'\r', b'\n', ..]).then_some(stop + 1)
}

/// A scan that can stop at any byte and go on when more have come.
#[derive(Debug)]
pub(super) struct ValueScan {
    /// The brackets that nest, or `None` for a scalar in an array.
    brackets: Option<(u8, u8)>,
    seen: usize,
    depth: usize,
    in_string: bool,
    newlines: u64,
}

impl ValueScan {
    pub fn new(first: u8) -> Self {
        let brackets = match first {
            b'{' => Some((b'{', b'}')),
            b'[' => Some((b'[', b']')),
            _ => None,
        };
        Self { brackets, seen: 0, depth: 0, in_string: false, newlines: 0 }
    }

    /// The line ends inside the value.
    pub fn newlines(&self) -> u64 {
        self.newlines
    }

    /// The value's length, once `text` holds all of it. A line end inside a string ends it too,
    /// as does a line that can only be the next value, so that one broken line does not swallow
    /// the rest. If `is_by_line`, any line that begins with `{` is the next value.
    pub fn advance(&mut self, text: &[u8], is_by_line: bool) -> Option<usize> {
        while let Some(&byte) = text.get(self.seen) {
            if self.in_string {
                self.seen += plain_run(&text[self.seen..]);
                match text[self.seen..] {
                    [] | [b'\\'] => return None,
                    [b'\n', ..] => return Some(self.seen),
                    [b'\\', b'"' | b'\\', ..] => self.seen += 1,
                    [b'"', ..] => self.in_string = false,
                    _ => {}
                }
            } else {
                match self.brackets {
                    _ if byte == b'"' => self.in_string = true,
                    None if matches!(byte, b',' | b']' | b'\n') => return Some(self.seen),
                    Some((open, _)) if byte == open => self.depth += 1,
                    Some((_, close)) if byte == close => {
                        self.depth -= 1;
                        if self.depth == 0 {
                            return Some(self.seen + 1);
                        }
                    }
                    _ if byte == b'\n' => {
                        let expects_value = || {
                            let last = text[..self.seen].trim_ascii_end().last();
                            !is_by_line && matches!(last, Some(b'[' | b',' | b':'))
                        };
                        if *text.get(self.seen + 1)? == b'{' && !expects_value() {
                            return Some(self.seen);
                        }
                        self.newlines += 1;
                    }
                    _ => {}
                }
            }
            self.seen += 1;
        }
        None
    }
}

/// How many bytes of a string come before a quote, a backslash or a line end.
#[inline]
fn plain_run(text: &[u8]) -> usize {
    // Keys and most values are too short to repay the set-up of a vector search.
    const SHORT: usize = 16;
    let near = text.iter().take(SHORT).position(|byte| matches!(byte, b'"' | b'\\' | b'\n'));
    near.or_else(|| memchr3(b'"', b'\\', b'\n', text)).unwrap_or(text.len())
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether `text` is the beginning of a JSON value, rather than a whole or a broken one.
pub(super) fn is_cut_short(text: &str) -> bool {
    let ends_early =
        |text: &str| serde_json::from_str::<IgnoredAny>(text).is_err_and(|e| e.is_eof());
    // serde_json calls a number that ends in `-`, `.` or `e` invalid, not unfinished.
    ends_early(text) || ends_early(&format!("{text}0"))
}
