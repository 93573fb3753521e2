//! `turnfold catch-up`, and the session across `fold --base`.

use serde_json::json;

use crate::common::{run, run_in, scratch};

const EVENTS: &str = r#"{"type":"turn.start","seq":0,"turnId":"t","threadId":"th"}
{"type":"ext.turnfold.command","seq":1,"turnId":"t","commandId":"u","state":"started"}
{"type":"message.start","seq":2,"id":"m","role":"assistant","turnId":"t","threadId":"th"}
{"type":"text.start","seq":3,"id":"b"}
{"type":"text.delta","seq":4,"id":"b","delta":"Tide "}
{"type":"text.delta","seq":5,"id":"b","delta":"is "}
{"type":"text.delta","seq":6,"id":"b","delta":"at six."}
{"type":"hitl.ask","seq":7,"askId":"a","kind":"text"}
"#;

#[test]
fn every_point_of_attachment_folds_the_same() {
    let whole = run("fold", EVENTS);
    for at in 0..=9 {
        let received = run(&format!("catch-up --at {at}"), EVENTS);
        assert_eq!(received.status, 0);
        assert_eq!(received.err.is_empty(), at <= 8, "only a point past the end is a warning");
        assert_eq!(run("fold", received.out), whole, "at {at}");
    }
}

#[test]
fn the_marker_parts_the_compacted_past_from_the_live_events() {
    let received = run("catch-up --at 6", EVENTS).values();
    assert_eq!(received[4]["delta"], "Tide is ");
    assert_eq!(received[5], json!({"type": "ext.turnfold.catch-up", "seq": 5, "replayed": 5}));
    assert_eq!(received[6]["delta"], "at six.");
}

#[test]
fn a_parked_stream_and_an_unreadable_one_are_told_apart() {
    let parked = run("catch-up", EVENTS.replace(r#""seq":5"#, r#""seq":50"#));
    assert_eq!(parked.status, 1);
    assert!(parked.err.contains("seq-gap at seq 50"));

    let unreadable = run("catch-up", format!("{EVENTS}{{oops}}\n"));
    assert_eq!(unreadable.status, 2);
    assert!(unreadable.err.contains("standard input:9"));
    assert_eq!(unreadable.values().len(), 7);
    assert_eq!(run("catch-up", "").status, 2);
}

#[test]
fn a_stored_fold_goes_on_with_its_session() {
    let folder = scratch("stored-session");
    std::fs::write(folder.join("fold.json"), run("fold", EVENTS).out).unwrap();
    let session = |event| run_in(&folder, "fold --base fold.json", event).json()["session"].take();

    assert_eq!(session("")["state"], "waiting");
    let answered = session(r#"{"type":"ext.turnfold.ask","seq":0,"askId":"a","state":"answered"}"#);
    assert_eq!(answered["state"], "working");
    assert_eq!(
        answered["commands"],
        json!([{"commandId": "u", "state": "started", "turnId": "t"}])
    );
}
