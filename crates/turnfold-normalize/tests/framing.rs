//! The splitter: every framing gives the same frames, however the bytes are split.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sse_core::{SseDecoder, SseEvent};
use turnfold_normalize::framing::{FramingError, Splitter};

#[derive(Debug, Default, PartialEq)]
struct Split {
    /// Each frame's event name, text, offset and line.
    frames: Vec<(String, String, u64, u64)>,
    error: Option<FramingError>,
    cut_at: Option<u64>,
}

fn split(bytes: &[u8], size: usize, limit: usize) -> Split {
    let (mut splitter, mut split) = (Splitter::with_limit(limit), Split::default());
    for chunk in bytes.chunks(size).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => splitter.feed(chunk),
            None => splitter.close(),
        }
        loop {
            match splitter.next_frame() {
                Ok(Some(it)) => {
                    split.frames.push((
                        it.event.into(),
                        it.text().into(),
                        it.place.offset,
                        it.place.line,
                    ));
                }
                Ok(None) => break,
                Err(error) => return Split { error: Some(error), ..split },
            }
        }
    }
    Split { cut_at: splitter.cut_at().map(|place| place.offset), ..split }
}

fn whole(bytes: impl AsRef<[u8]>) -> Split {
    let whole = split(bytes.as_ref(), usize::MAX, 1000);
    assert_eq!(split(bytes.as_ref(), 1, 1000), whole, "byte by byte");
    whole
}

fn texts(bytes: impl AsRef<[u8]>) -> Vec<String> {
    whole(bytes).frames.into_iter().map(|frame| frame.1.replace(['\n', '\r', ' '], "")).collect()
}

#[test]
fn every_framing_gives_the_same_payloads() {
    let (a, b) = (r#"{"a":"}]é\""}"#, r#"{"b":{"c":[1]}}"#);
    let pretty = "{\n  \"b\": {\n    \"c\": [\n1]}\n}";
    for text in [
        format!("{a}\n{b}\n"),
        format!("\u{feff}\r\n{a}\r\n\r\n{b}"),
        format!("{a}{b}"),
        format!("{a}\n\u{feff}{pretty}\n"),
        format!("[{a},\r\n{pretty}]"),
        format!("[{a}]\n[]\n[\n{b}\n]\n"),
        format!(": hello\rdata:{a}\r\rid: 2\revent: x\rdata: {b}\r\r"),
        format!("data: {a}\ndata: {b}"),
        format!("data: {a}\n\ndata:\n\nx-trace: 1\ndata: {{\"b\":\ndata: {{\"c\":[1]}}}}\n\n"),
        format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\r\ndata: no\r\n\r\ndata: {a}\n\n{pretty}"),
    ] {
        assert_eq!(texts(&text), [a, b], "{text:?}");
        let utf16 =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        assert_eq!(texts(utf16), [a, b], "{text:?} in UTF-16");
    }
}

#[test]
fn a_broken_line_does_not_swallow_the_next() {
    assert_eq!(texts("{\"a\":\"cut\n{\"b\":1\n{}\n{\"c\":[1,\n{}\n[1]\n").len(), 6);
}

#[test]
fn an_input_that_ends_inside_a_frame_says_where_the_frame_began() {
    for tail in ["da", "data: {\"a\":", "event: x\n", "data: [DON", "{\"a\":-", "{\"a\":\n"] {
        let split = whole(format!("data: {{}}\n\n{tail}"));
        assert_eq!((split.frames.len(), split.cut_at), (1, Some(10)), "{tail:?}");
    }
    assert_eq!(whole(b"data: {}\n\ndata: \"\xC3").cut_at, Some(10));
    assert_eq!(whole("data: {}\n\n: keep-al").cut_at, None);
}

#[test]
fn what_is_too_large_or_not_text_is_refused_after_the_frames_before_it() {
    for tail in
        ["x".repeat(1001), format!("{{\"a\":\"{}\"}}\n", "x".repeat(1000)), "data: x\n".repeat(600)]
    {
        let split = whole(format!("{{}}\n{tail}"));
        assert_eq!(split.frames.len(), 1);
        assert!(
            matches!(split.error, Some(FramingError::TooLarge { place, .. }) if place.line == 2)
        );
    }
    let split = whole(b"{}\n{\"a\":\"\xFF\"}\n");
    assert_eq!(split.error.unwrap().to_string(), "byte 9 is not valid UTF-8");
}

#[test]
fn a_broken_line_as_long_as_the_limit_is_not_over_it() {
    assert_eq!(texts(format!("{{{}\n{{}}\n", "1".repeat(999))).len(), 2);
}

fn pieces(choices: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(choices), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(4000) })]

    #[test]
    fn any_text_splits_the_same_in_any_pieces(
        text in pieces(&["{", "}", "[", "]", "\"", "\\", ",", ":", "\n", "\r", " ", "data: ", "event:", "é", "1", "{}", "[DONE]", "HTTP/", "\u{feff}"]),
        size in 1usize..6,
    ) {
        prop_assert_eq!(split(text.as_bytes(), size, 30), split(text.as_bytes(), usize::MAX, 30));
    }

    #[test]
    fn standard_sse_gives_the_events_that_another_parser_finds(
        text in pieces(&["data: a\n", "data:b\r\n", "data:  c é\r", "event: e\n", "event:f\r\n", ": c\n", "id: 1\n", "retry: 5\n", "\n", "\r\n"]),
    ) {
        let text = text + "\r\n\r\n";
        let (mut decoder, mut bytes, mut theirs) = (SseDecoder::new(), text.as_bytes(), Vec::new());
        while let Some(event) = decoder.next(&mut bytes) {
            if let SseEvent::Message(it) = event.unwrap() {
                theirs.push((it.event.replace("message", ""), it.data.trim().to_owned()));
            }
        }
        let ours: Vec<_> = whole(&text).frames.into_iter().map(|(name, data, ..)| (name, data)).collect();
        prop_assert_eq!(ours, theirs);
    }
}
