//! Finds where a JSON value ends, without parsing it.

use memchr::{memchr2_iter, memchr3};
use serde::de::IgnoredAny;

/// The length of the object at the start of `rest`, if it has no inner braces and ends its line.
/// Most events are like that, and [`ValueScan`] would find the same end.
#[inline]
pub(super) fn flat_line(rest: &[u8]) -> Option<usize> {
    let stop = 1 + memchr3(b'{', b'}', b'\n', &rest[1..])?;
    matches!(rest[stop..], [b'}', b'\n', ..] | [b'}', b'\r', b'\n', ..]).then_some(stop + 1)
}

/// A scan that can stop at any byte and go on when more have come. It leaps from bracket to
/// bracket, and tells from the quotes between them whether each is inside a string.
#[derive(Debug)]
pub(super) struct ValueScan {
    /// The brackets that nest or, for a scalar in an array, the two bytes that can end it.
    stops: (u8, u8),
    seen: usize,
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    newlines: u64,
}

impl ValueScan {
    pub fn new(first: u8) -> Self {
        let stops = match first {
            b'{' => (b'{', b'}'),
            b'[' => (b'[', b']'),
            _ => (b',', b']'),
        };
        Self { stops, seen: 0, depth: 0, in_string: false, after_backslash: false, newlines: 0 }
    }

    /// How many bytes are known to belong to the value.
    pub fn seen(&self) -> usize {
        self.seen
    }

    /// The line ends inside the value.
    pub fn newlines(&self) -> u64 {
        self.newlines
    }

    /// The value's length, once `text` holds all of it. So that one broken line does not swallow
    /// the rest, a line end inside a string ends it too, as does a line that can only be the next
    /// value. If `is_by_line`, that is any line that begins with `{`.
    pub fn advance(&mut self, text: &[u8], is_by_line: bool) -> Option<usize> {
        let (open, close) = self.stops;
        loop {
            let rest = &text[self.seen..];
            let plain = memchr3(open, close, b'\n', rest).unwrap_or(rest.len());
            self.pass(&rest[..plain]);
            match *text.get(self.seen)? {
                b'\n' if self.in_string => return Some(self.seen),
                _ if self.in_string => self.after_backslash = false,
                _ if open == b',' => return Some(self.seen),
                b'\n' => {
                    let expects_value = || {
                        let last = text[..self.seen].trim_ascii_end().last();
                        !is_by_line && matches!(last, Some(b'[' | b',' | b':'))
                    };
                    if *text.get(self.seen + 1)? == b'{' && !expects_value() {
                        return Some(self.seen);
                    }
                    self.newlines += 1;
                }
                byte if byte == open => self.depth += 1,
                _ if self.depth == 1 => return Some(self.seen + 1),
                _ => self.depth -= 1,
            }
            self.seen += 1;
        }
    }

    /// Goes over bytes that have no stop among them.
    #[inline]
    fn pass(&mut self, bytes: &[u8]) {
        self.seen += bytes.len();
        // Without a branch, so that the compiler does many bytes at a time.
        let (odd_quotes, backslash) = bytes.iter().fold((0, 0), |(odd, backslash), &byte| {
            (odd ^ u8::from(byte == b'"'), backslash | u8::from(byte == b'\\'))
        });
        if backslash == 0 && !self.after_backslash {
            self.in_string ^= odd_quotes == 1;
            return;
        }
        let mut escaped = self.after_backslash.then_some(0);
        for at in memchr2_iter(b'"', b'\\', bytes) {
            match bytes[at] {
                _ if escaped == Some(at) => {}
                b'"' => self.in_string = !self.in_string,
                _ => escaped = self.in_string.then_some(at + 1),
            }
        }
        self.after_backslash = escaped == Some(bytes.len());
    }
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
