//! Bytes to events: backpressure, where reading stops, and how each ending is typed.

use std::cell::Cell;

use futures_lite::future::{self, block_on, poll_once};
use futures_lite::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use turnfold::{Event, Facts, Reducer, Report};
use turnfold_normalize::live::EventStream;
use turnfold_normalize::{End, Failure, Format, Normalizer, Options};

const FRAMES: [&str; 9] = [
    r#"{"type":"message_start","message":{"id":"msg_1","role":"assistant","model":"m","content":[]}}"#,
    r#"{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}"#,
    r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"The tide"}}"#,
    r#"{"type":"content_block_stop","index":0}"#,
    r#"{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"tide_table","input":{}}}"#,
    r#"{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"port\":\"Oban\"}"}}"#,
    r#"{"type":"content_block_stop","index":1}"#,
    r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#,
    r#"{"type":"message_stop"}"#,
];

type Chunk = Result<String, &'static str>;

fn frames(count: usize) -> impl Stream<Item = Chunk> {
    stream::iter(&FRAMES[..count]).map(|frame| Ok(format!("data: {frame}\n\n")))
}

/// Some text, on a connection that then stays open and silent.
fn stalled() -> impl Stream<Item = Chunk> {
    frames(3).chain(stream::pending())
}

fn normalizer() -> Normalizer {
    Normalizer::new(Format::Anthropic, Options::with_ids("thread", "g"))
}

fn events<S: Stream<Item = Chunk>>(bytes: S) -> EventStream<S> {
    EventStream::new(normalizer(), bytes)
}

/// Completes the second time that it is polled.
fn soon() -> impl Future<Output = ()> {
    future::yield_now()
}

fn fold(events: impl Stream<Item = Event<'static>>) -> Report {
    let mut reducer = Reducer::new();
    block_on(events.for_each(|event| _ = reducer.push(event)));
    reducer.into_report()
}

/// The one turn's outcome in the result, and its typed outcome without the words.
fn ending(report: &Report) -> Value {
    let turn = &report.result.turns[0];
    let typed = &report.session.outcomes[&turn.turn_id];
    json!([turn.outcome, typed.reason, typed.class, typed.detail, typed.timeout_phase])
}

#[test]
fn a_slow_consumer_stalls_the_read_and_the_terminal_comes_after_the_call() {
    let read = Cell::new(0);
    let mut events = events(frames(9).inspect(|_| read.set(read.get() + 1)));
    let mut seen = Vec::new();
    while let Some(event) = block_on(events.next()) {
        seen.push((event.body.type_name().to_owned(), read.get()));
    }
    let read_by = |name| seen.iter().find(|(found, _)| found == name).unwrap().1;
    assert_eq!(["text.delta", "tool.args.assembled", "turn.done"].map(read_by), [3, 7, 9]);
}

#[test]
fn one_large_chunk_gives_the_events_of_the_synchronous_core() {
    let deltas = [FRAMES[2]; 2000];
    let body = [&FRAMES[..2], &deltas, &FRAMES[3..]].concat().join("\n");
    let (mut expected, mut core) = (Vec::new(), normalizer());
    core.push(body.as_bytes(), &mut expected);
    core.finish(End::Input, &mut expected);
    assert_eq!(block_on(events(stream::once(Ok(body))).collect::<Vec<_>>()), expected);
}

#[test]
fn reading_stops_at_the_last_frame_of_a_connection_that_stays_open() {
    let beyond = stream::poll_fn(|_| panic!("read past the end"));
    let report = fold(events(frames(9).chain(beyond)));
    assert_eq!(ending(&report), json!([{"type": "success"}, "completed", "success", null, null]));
}

#[test]
fn a_cancel_a_deadline_and_a_silence_each_close_the_turn_with_their_own_outcome() {
    let aborted = |reason| json!({"type": "aborted", "reason": reason});
    let cases = [
        (
            events(stalled()).cancel_on(soon()),
            json!([aborted("cancelled"), "cancelled", "cancellation", null, null]),
        ),
        (
            events(stalled()).deadline(soon()),
            json!([aborted("timeout"), "timeout", "timeout", null, "provider"]),
        ),
        (
            events(stalled()).idle_timeout(soon),
            json!([
                aborted("timeout"),
                "provider_failed",
                "timeout",
                "stream_idle_timeout",
                "provider"
            ]),
        ),
    ];
    for (events, expected) in cases {
        assert_eq!(ending(&fold(events)), expected);
    }
}

#[test]
fn a_cancel_in_the_middle_of_a_block_keeps_the_text() {
    let (cancel, cancelled) = async_channel::bounded::<()>(1);
    let mut events = events(stalled()).cancel_on(async move { cancelled.recv().await });
    let mut before = Vec::new();
    while let Some(event) = block_on(poll_once(events.next())) {
        before.extend(event);
    }
    drop(cancel);
    let report = fold(stream::iter(before).chain(events));
    assert_eq!(Facts::of(&report.result).text.unwrap(), "The tide");
    assert!(report.is_complete() && report.session.drained);
}

#[test]
fn a_source_that_never_waits_starts_no_idle_timer() {
    let report = fold(events(frames(9)).idle_timeout(|| future::ready(())));
    assert_eq!(ending(&report)[1], "completed");
}

#[test]
fn a_broken_connection_is_never_a_success_and_says_why() {
    let report = fold(events(frames(8).chain(stream::once(Err("connection reset")))));
    let cut = json!({"type": "aborted", "reason": "stream-truncated"});
    assert_eq!(ending(&report), json!([cut, "provider_failed", "failure", "transport", null]));
    assert_eq!(report.session.outcomes.values().next().unwrap().message, "connection reset");
}

#[test]
fn an_error_that_the_host_caught_is_the_providers_only_if_it_says_so() {
    for (message, reason) in [("index out of range", "internal"), ("HTTP 429", "provider_failed")] {
        let report = fold(events(frames(3)).ending_as(End::Threw(Failure::new(message))));
        assert_eq!(ending(&report)[1], reason);
    }
}

#[test]
fn the_limit_is_on_one_frame_and_stops_a_frame_that_never_ends() {
    let limited = || {
        let options = Options { max_frame_bytes: 256, ..Options::default() };
        Normalizer::new(Format::Anthropic, options)
    };
    let whole_frames = stream::once(Chunk::Ok(FRAMES.join("\n")));
    assert_eq!(ending(&fold(EventStream::new(limited(), whole_frames)))[1], "completed");

    let endless = stream::once(Ok("data: ".into())).chain(stream::repeat(Ok("x".repeat(100))));
    let mut events = EventStream::new(limited(), frames(3).chain(endless));
    assert_eq!(ending(&fold(&mut events))[0]["type"], "error");
    assert!(events.summary().unwrap().problem.as_ref().unwrap().to_string().contains("256"));
}
