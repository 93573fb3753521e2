//! The session view across a stored fold. The vectors cover the view itself.

use serde_json::{Value, json};
use turnfold::lifecycle::SessionState;
use turnfold::{Reducer, Report};

fn fold(mut reducer: Reducer, events: &[Value]) -> Report {
    for (seq, event) in events.iter().enumerate() {
        let mut event = event.clone();
        event["seq"] = seq.into();
        reducer.push_json(&event.to_string()).unwrap();
    }
    reducer.into_report()
}

fn continued(stored: Report) -> Reducer {
    Reducer::from_stored(&serde_json::to_string(&stored).unwrap()).unwrap()
}

#[test]
fn a_session_stored_at_any_point_goes_on_as_if_it_never_stopped() {
    let events = [
        json!({"type": "ext.turnfold.generation", "generationId": "g", "phase": "started", "at": "2026-08-20T09:00:00Z"}),
        json!({"type": "turn.start", "turnId": "t1", "threadId": "th"}),
        json!({"type": "ext.turnfold.command", "commandId": "u", "state": "started", "turnId": "t1"}),
        json!({"type": "hitl.ask", "askId": "a1", "kind": "approval", "toolCallId": "c"}),
        json!({"type": "hitl.ask", "askId": "a2", "kind": "text"}),
        json!({"type": "ext.turnfold.ask", "askId": "a2", "state": "answered"}),
        json!({"type": "tool.done", "toolCallId": "c", "messageId": "m", "content": []}),
        json!({"type": "ext.turnfold.task", "taskId": "k", "taskType": "subagent", "status": "running"}),
        json!({"type": "ext.turnfold.outcome", "turnId": "t1", "reason": "cancelled", "class": "cancellation", "providerStarted": true, "message": ""}),
        json!({"type": "turn.abort"}),
        json!({"type": "ext.turnfold.command", "commandId": "u", "state": "cancelled"}),
        json!({"type": "ext.turnfold.task", "taskId": "k", "status": "completed"}),
        json!({"type": "turn.start", "turnId": "t2", "threadId": "th"}),
        json!({"type": "turn.abort"}),
        json!({"type": "ext.turnfold.declaration", "taskState": "blocked", "at": "2026-08-20T09:05:00Z"}),
        json!({"type": "ext.turnfold.generation", "generationId": "g", "phase": "ended", "at": "2026-08-20T09:30:00Z"}),
    ];
    for end in 0..=events.len() {
        let whole = fold(Reducer::new(), &events[..end]);
        assert!(whole.is_complete());
        for stop in 0..=end {
            let stored = fold(Reducer::new(), &events[..stop]);
            assert_eq!(fold(continued(stored), &events[stop..end]), whole, "{stop}..{end}");
        }
    }
    let session = fold(Reducer::new(), &events).session;
    assert_eq!(session.state, SessionState::Ended);
    assert_eq!(session.generations[0].to_string(), "historical(blocked)");
}

#[test]
fn a_stored_session_stays_stale() {
    let parked = fold(Reducer::new(), &[json!({"type": "text.delta", "id": "b", "delta": "lost"})]);
    assert!(continued(parked).session().stale.is_some());
}
