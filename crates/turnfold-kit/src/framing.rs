//! Where a body's frames end, and the other spellings that its framing allows.
//!
//! This shares no code with the normalizer's framing, so that a fault there cannot hide itself.

use serde::de::IgnoredAny;

const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Sse,
    /// One JSON value a line.
    Lines,
    /// An array or pretty-printed values.
    Json,
    /// UTF-16, an HTML page, a capture with headers: sent only as it is.
    Other,
}

impl Layout {
    pub fn of(body: &[u8]) -> Self {
        let text = body.strip_prefix(BOM).unwrap_or(body).trim_ascii_start();
        let first_line = lines(text).next().map_or(text, |(line, _)| line);
        if ["data:", "event:", "id:", "retry:", ":"]
            .iter()
            .any(|field| text.starts_with(field.as_bytes()))
        {
            Self::Sse
        } else if text.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(first_line).is_ok()
        {
            Self::Lines
        } else if matches!(text, [b'{' | b'[', next, ..] if *next != 0) {
            Self::Json
        } else {
            Self::Other
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Sse => "text/event-stream",
            Self::Lines => "application/x-ndjson",
            Self::Json => "application/json",
            Self::Other => "application/octet-stream",
        }
    }

    /// The offset after each frame's separator. In an array, each line counts as a frame.
    pub fn frame_ends(self, body: &[u8]) -> Vec<usize> {
        let (mut offset, mut in_frame) = (0, false);
        let ends_frame = |(line, ending): (&[u8], &[u8])| {
            offset += line.len() + ending.len();
            let ends =
                if self == Self::Sse { in_frame && line.is_empty() } else { !line.is_empty() };
            in_frame = !line.is_empty();
            (ends && !ending.is_empty()).then_some(offset)
        };
        lines(body).filter_map(ends_frame).collect()
    }
}

/// Each line with its ending: LF, CRLF, CR, or nothing at the end of the body.
fn lines(mut body: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (line, rest) = body.split_at(memchr::memchr2(b'\r', b'\n', body).unwrap_or(body.len()));
        let ending;
        (ending, body) =
            rest.split_at(if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) });
        (!line.is_empty() || !ending.is_empty()).then_some((line, ending))
    })
}

/// The body in pieces that end at these ascending offsets, and the rest. No piece is empty.
pub(crate) fn split_at<'a>(body: &'a [u8], ends: &[usize]) -> Vec<&'a [u8]> {
    let mut start = 0;
    let pieces = ends
        .iter()
        .copied()
        .chain([body.len()])
        .map(|end| &body[std::mem::replace(&mut start, end)..end]);
    pieces.filter(|piece| !piece.is_empty()).collect()
}

pub(crate) fn with_line_ends(body: &[u8], new_ending: &[u8]) -> Vec<u8> {
    lines(body)
        .flat_map(|(line, ending)| [line, if ending.is_empty() { ending } else { new_ending }])
        .collect::<Vec<_>>()
        .concat()
}

pub(crate) fn with_bom(body: &[u8]) -> Vec<u8> {
    [BOM, body.strip_prefix(BOM).unwrap_or(body)].concat()
}

/// An SSE body with a comment before each frame that follows a separator, and before the first.
pub(crate) fn with_keep_alives(body: &[u8]) -> Vec<u8> {
    let (bom, body) = body.split_at(if body.starts_with(BOM) { BOM.len() } else { 0 });
    let ending = lines(body)
        .next()
        .map(|(_, ending)| ending)
        .filter(|ending| !ending.is_empty())
        .unwrap_or(b"\n");
    let comment = [b": keep-alive", ending, ending].concat();
    let frames = split_at(body, &Layout::Sse.frame_ends(body));
    [bom]
        .into_iter()
        .chain(frames.into_iter().flat_map(|frame| [&comment[..], frame]))
        .collect::<Vec<_>>()
        .concat()
}

pub(crate) fn without_final_separator(body: &[u8]) -> Vec<u8> {
    body[..body.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n')).map_or(0, |last| last + 1)]
        .to_vec()
}

/// Says what is special about the place after `offset` bytes, such as "inside `é`".
pub(crate) fn describe_offset(body: &[u8], offset: usize) -> String {
    let (before, after) = body.split_at(offset);
    let is_continuation = |byte: &u8| byte & 0xC0 == 0x80;
    if after.first().is_some_and(is_continuation)
        && let Some(start) = before.iter().rposition(|byte| !is_continuation(byte))
        && let Some(character) =
            body[start..].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next())
    {
        return if character == '\u{feff}' {
            "inside the byte-order mark".into()
        } else {
            format!("inside `{character}`")
        };
    }
    if before.ends_with(b"\r") && after.starts_with(b"\n") {
        return "between CR and LF".into();
    }
    match Layout::of(body).frame_ends(body).binary_search(&offset) {
        Ok(frame) => format!("after frame {}", frame + 1),
        Err(frame) => {
            let last = String::from_utf8_lossy(&before[offset.saturating_sub(100)..]);
            format!(
                "inside frame {}, after `{}`",
                frame + 1,
                crate::text::printable(&crate::text::tail(&last, 24))
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SSE: &[u8] = "event: a\r\ndata: é\r\n\r\n\r\ndata: 2\r\n\r\n".as_bytes();

    #[test]
    fn layouts_are_told_apart() {
        let bodies: [&[u8]; 6] = [SSE, b"{\"a\":1}\n{}", b"[{\n}]", b"{\n}", b"<html>", b"{\0}\0"];
        assert_eq!(
            bodies.map(Layout::of),
            [Layout::Sse, Layout::Lines, Layout::Json, Layout::Json, Layout::Other, Layout::Other]
        );
    }

    #[test]
    fn a_frame_ends_after_its_whole_separator() {
        assert_eq!(Layout::Sse.frame_ends(SSE), [22, 35]);
        assert_eq!(Layout::Lines.frame_ends(b"{}\n\n{}\r\n{"), [3, 8]);
    }

    #[test]
    fn respelling_keeps_the_frames() {
        assert_eq!(with_line_ends(b"a\r\nb\r\rc", b"\n"), b"a\nb\n\nc");
        assert_eq!(
            with_keep_alives(b"data: 1\r\rdata: 2"),
            b": keep-alive\r\rdata: 1\r\r: keep-alive\r\rdata: 2"
        );
        assert_eq!(without_final_separator(b"data: 1\r\n\r\n"), b"data: 1");
        assert_eq!(with_bom(&with_bom(b"x")), b"\xEF\xBB\xBFx");
    }

    #[test]
    fn offsets_are_described() {
        let described = [17, 9, 22, 3].map(|offset| describe_offset(SSE, offset));
        assert_eq!(
            described,
            ["inside `é`", "between CR and LF", "after frame 1", "inside frame 1, after `eve`"]
        );
    }
}
