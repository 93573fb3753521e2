//! Input that is read by the line: SSE fields, HTTP headers, and whatever is neither nor JSON.

use memchr::memchr2;

use super::value::is_json;
use super::{DONE, Found, FramingError, Place, Scan, Splitter};

/// The SSE event whose fields are being read.
#[derive(Debug, Default)]
pub(super) struct PendingEvent {
    name: String,
    data: String,
    data_lines: usize,
    /// Where its first field is, once it has one.
    place: Option<Place>,
    oddity: Option<&'static str>,
    delivered: bool,
}

impl PendingEvent {
    #[inline]
    pub fn has_data(&self) -> bool {
        !self.data.trim_ascii().is_empty()
    }

    fn is_whole(&self) -> bool {
        self.data.trim_ascii() == DONE || is_json(&self.data)
    }

    /// Takes a blank line. An event without data is only a keep-alive.
    #[inline]
    pub fn end(&mut self) -> Found {
        if self.has_data() {
            return Found::Event;
        }
        self.forget();
        Found::Progress
    }

    #[inline]
    pub fn deliver(&mut self) -> (&str, &str, Place, Option<&'static str>) {
        self.delivered = true;
        (self.data.trim_ascii(), &self.name, self.place.unwrap_or_default(), self.oddity)
    }

    #[inline]
    pub fn forget_if_delivered(&mut self) {
        if self.delivered {
            self.forget();
        }
    }

    #[inline]
    fn forget(&mut self) {
        self.name.clear();
        self.data.clear();
        (self.data_lines, self.place, self.oddity, self.delivered) = (0, None, None, false);
    }

    /// Whether a field must belong to the next event, although no blank line came.
    #[inline]
    fn is_ended_by(&self, field: &str) -> bool {
        let repeats = field != "event" || !self.name.is_empty();
        // Tried only on a single line, so that an event of many lines is parsed once.
        self.data_lines == 1 && repeats && self.is_whole()
    }

    #[inline]
    fn add(&mut self, field: &str, value: &str, place: Place) {
        self.place.get_or_insert(place);
        if field == "event" {
            return value.trim_ascii().clone_into(&mut self.name);
        }
        if field == "error" {
            "error".clone_into(&mut self.name);
            self.oddity = Some("`error:` is not an SSE field");
        }
        if self.data_lines > 0 {
            self.data.push('\n');
        }
        self.data.push_str(value.strip_prefix(' ').unwrap_or(value));
        self.data_lines += 1;
    }
}

impl Splitter {
    #[inline]
    pub(super) fn scan_line(&mut self) -> Result<Found, FramingError> {
        let (place, rest) = (self.place(), self.text.rest());
        let Scan::Line(seen) = self.scan else { return Ok(Found::Progress) };
        let end = memchr2(b'\n', b'\r', &rest.as_bytes()[seen..]).map(|index| seen + index);
        let length = end.unwrap_or(rest.len());
        self.scan = Scan::Line(length);
        self.within_limit(length, place)?;
        if end.is_none() && !self.text.is_closed() {
            return Ok(Found::NeedsInput);
        }
        let line = &rest[..length];
        let field = ["data", "event", "error"]
            .into_iter()
            .find_map(|field| Some((field, line.strip_prefix(field)?.strip_prefix(':')?)));
        match field {
            _ if self.in_headers => {}
            Some((field, _)) if self.event.is_ended_by(field) => {
                self.event.oddity = Some("no blank line ends the event");
                return Ok(Found::Event);
            }
            Some((field, value)) => {
                (self.is_sse, self.has_content) = (true, true);
                self.event.add(field, value, place);
                self.within_limit(self.event.data.len(), self.event.place.unwrap_or(place))?;
            }
            None if !self.has_content && line.starts_with("HTTP/") => {
                self.in_headers = true;
                self.http_status = line.split(' ').nth(1).and_then(|code| code.parse().ok());
            }
            None if end.is_none() && is_start_of_a_line(line) => return Ok(self.cut(place)),
            None if is_ignored_by_sse(line, self.is_sse) => {}
            None if self.event.has_data() => return Ok(Found::Event),
            None => return Ok(Found::Bare(length, place)),
        }
        self.text.skip(length);
        self.scan = Scan::Between;
        if end.is_some() {
            self.skip_line_end();
        }
        Ok(Found::Progress)
    }

    pub(super) fn end_of_input(&mut self) -> Found {
        let Some(place) = self.event.place else { return Found::NeedsInput };
        if self.event.is_whole() && !self.text.ends_inside_a_character() {
            self.event.oddity = Some("no blank line ends the last event");
            return Found::Event;
        }
        self.event.forget();
        self.cut_at = Some(place);
        Found::NeedsInput
    }
}

/// Whether the input ended before it was clear what `line` is.
fn is_start_of_a_line(line: &str) -> bool {
    let is_start_of = |whole: &&str| whole.len() > line.len() && whole.starts_with(line);
    ["data:", "event:", "error:", "id:", "retry:", "HTTP/", DONE].iter().any(is_start_of)
}

/// A comment, or a field that carries no content. Before the input has shown itself to be SSE,
/// only the standard's own fields count: any line of prose may have a colon.
fn is_ignored_by_sse(line: &str, is_sse: bool) -> bool {
    let is_word =
        |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match line.split_once(':') {
        Some(("" | "id" | "retry", _)) => true,
        Some((name, _)) => is_sse && is_word(name),
        None => matches!(line, "data" | "event" | "id" | "retry"),
    }
}
