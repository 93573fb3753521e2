//! `turnfold catch-up`, and the session across `fold --base`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

const EVENTS: &str = r#"{"type":"turn.start","seq":0,"turnId":"t","threadId":"th"}
{"type":"ext.turnfold.command","seq":1,"turnId":"t","commandId":"u","state":"started"}
{"type":"message.start","seq":2,"id":"m","role":"assistant","turnId":"t","threadId":"th"}
{"type":"text.start","seq":3,"id":"b"}
{"type":"text.delta","seq":4,"id":"b","delta":"Tide "}
{"type":"text.delta","seq":5,"id":"b","delta":"is "}
{"type":"text.delta","seq":6,"id":"b","delta":"at six."}
{"type":"hitl.ask","seq":7,"askId":"a","kind":"text"}
"#;

fn turnfold(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_turnfold"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap()
}

fn lines(output: &Output) -> Vec<Value> {
    let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    values.map(Result::unwrap).collect()
}

#[test]
fn every_point_of_attachment_folds_the_same() {
    let whole = turnfold(&["fold"], EVENTS);
    for at in 0..=9 {
        let received = turnfold(&["catch-up", "--at", &at.to_string()], EVENTS);
        assert!(received.status.success());
        assert_eq!(received.stderr.is_empty(), at <= 8, "only a point past the end is a warning");
        assert_eq!(turnfold(&["fold"], received.stdout), whole, "at {at}");
    }
}

#[test]
fn the_marker_parts_the_compacted_past_from_the_live_events() {
    let received = lines(&turnfold(&["catch-up", "--at", "6"], EVENTS));
    assert_eq!(received[4]["delta"], "Tide is ");
    assert_eq!(received[5], json!({"type": "ext.turnfold.catch-up", "seq": 5, "replayed": 5}));
    assert_eq!(received[6]["delta"], "at six.");
}

#[test]
fn a_parked_stream_and_an_unreadable_one_are_told_apart() {
    let parked = turnfold(&["catch-up"], EVENTS.replace(r#""seq":5"#, r#""seq":50"#));
    assert_eq!(parked.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&parked.stderr).contains("seq-gap at seq 50"));

    let unreadable = turnfold(&["catch-up"], format!("{EVENTS}{{oops}}\n"));
    assert_eq!(unreadable.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&unreadable.stderr).contains("standard input:9"));
    assert_eq!(lines(&unreadable).len(), 7);
    assert_eq!(turnfold(&["catch-up"], "").status.code(), Some(2));
}

#[test]
fn a_stored_fold_goes_on_with_its_session() {
    let base = Path::new(env!("CARGO_TARGET_TMPDIR")).join("waiting.fold.json");
    std::fs::write(&base, turnfold(&["fold"], EVENTS).stdout).unwrap();
    let session = |event| {
        lines(&turnfold(&["fold", "--base", base.to_str().unwrap()], event))[0]["session"].take()
    };

    assert_eq!(session("")["state"], "waiting");
    let answered = session(r#"{"type":"ext.turnfold.ask","seq":0,"askId":"a","state":"answered"}"#);
    assert_eq!(answered["state"], "working");
    assert_eq!(
        answered["commands"],
        json!([{"commandId": "u", "state": "started", "turnId": "t"}])
    );
}
