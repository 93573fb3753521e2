//! A live run: subscribing, sending, draining and closing. Futures are polled by hand, so nothing
//! here depends on time.

use std::num::NonZeroUsize;
use std::pin::pin;

use futures_lite::future::{self, block_on, poll_once};
use futures_lite::{StreamExt, stream};
use serde_json::{Value, json};
use turnfold::check::{self, check_json};
use turnfold::lifecycle::{CommandState, GenerationUpdate, Reason, SessionState};
use turnfold::{Event, Reducer, Report};
use turnfold_normalize::live::{
    self, Drain, Finished, Limits, Mailbox, Publisher, RunHandle, SendError, Subscription, Update,
};

/// The agent's side of a run, which numbers its own events.
struct Agent {
    publisher: Publisher,
    mailbox: Mailbox<&'static str>,
    seq: u64,
}

impl Agent {
    fn try_emit(&mut self, mut event: Value) -> Result<(), Finished> {
        event["seq"] = self.seq.into();
        self.seq += 1;
        self.publisher.publish(serde_json::from_value(event).unwrap())
    }

    fn emit(&mut self, event: Value) {
        self.try_emit(event).unwrap();
    }

    fn start(&mut self, turn: &str) {
        self.emit(json!({"type": "turn.start", "turnId": turn, "threadId": "th"}));
    }

    fn start_text(&mut self) {
        self.start("t1");
        self.emit(json!({"type": "message.start", "id": "m", "role": "assistant", "turnId": "t1", "threadId": "th"}));
        self.emit(json!({"type": "text.start", "id": "b"}));
    }

    fn say(&mut self, text: &str) {
        self.emit(json!({"type": "text.delta", "id": "b", "delta": text}));
    }

    fn finish(&mut self, turn: &str) {
        self.emit(json!({"type": "turn.done", "turnId": turn, "outcome": {"type": "success"}, "finishReason": "stop"}));
    }

    fn task(&mut self, kind: &str, status: &str) {
        self.emit(
            json!({"type": "ext.turnfold.task", "taskId": "k", "taskType": kind, "status": status}),
        );
    }
}

fn run(backlog: usize, mailbox: usize) -> (Agent, RunHandle<&'static str>) {
    let [backlog, mailbox] = [backlog, mailbox].map(|size| NonZeroUsize::new(size).unwrap());
    let (publisher, mailbox, handle) = live::run(Limits { backlog, mailbox });
    (Agent { publisher, mailbox, seq: 0 }, handle)
}

struct Client {
    updates: Subscription,
    lines: Vec<String>,
    fresh_starts: usize,
    has_ended: bool,
}

impl Client {
    fn of(handle: &RunHandle<&'static str>) -> Self {
        Self { updates: handle.subscribe(), lines: Vec::new(), fresh_starts: 0, has_ended: false }
    }

    /// Takes all that is waiting, and folds what it then has.
    fn read(&mut self) -> Report {
        while let Some(update) = block_on(poll_once(self.updates.next())) {
            match update {
                Some(Update::Event(line)) => self.lines.push(line),
                Some(Update::StartAfresh) => {
                    self.lines.clear();
                    self.fresh_starts += 1;
                }
                None => {
                    self.has_ended = true;
                    break;
                }
            }
        }
        let mut reducer = Reducer::new();
        self.lines.iter().for_each(|line| _ = reducer.push_json(line).unwrap());
        reducer.into_report()
    }

    fn findings(&self) -> Vec<String> {
        check_json(&self.lines, check::Options::default()).iter().map(|it| it.to_string()).collect()
    }
}

fn own_fold(handle: &RunHandle<&'static str>) -> Report {
    handle.inspect(|reducer| reducer.clone().into_report())
}

#[test]
fn subscribers_from_before_during_and_after_a_block_agree() {
    let (mut agent, handle) = run(64, 1);
    let early = Client::of(&handle);
    agent.start_text();
    agent.say("Tide ");
    let late = Client::of(&handle);
    agent.say("at six.");
    agent.finish("t1");
    drop(agent);

    for mut client in [early, late, Client::of(&handle)] {
        let report = client.read();
        assert_eq!(turnfold::Facts::of(&report.result).text.unwrap(), "Tide at six.");
        assert_eq!(report, own_fold(&handle));
        assert!(client.has_ended && client.fresh_starts == 0);
    }
}

#[test]
fn a_subscriber_that_lags_starts_afresh_and_stalls_nobody() {
    let (mut agent, handle) = run(4, 1);
    agent.start_text();
    let [mut keen, mut slow, mut asleep] = [(); 3].map(|()| Client::of(&handle));
    for _ in 0..20 {
        agent.say("wave ");
        assert_eq!(keen.read(), own_fold(&handle));
    }
    assert_eq!(slow.read(), own_fold(&handle));
    agent.say("calm");
    assert_eq!(slow.read(), own_fold(&handle));

    drop(agent);
    assert_eq!(asleep.read(), own_fold(&handle));
    assert!(asleep.has_ended);
    assert_eq!([keen, slow, asleep].map(|client| client.fresh_starts), [0, 1, 1]);
}

#[test]
fn a_prompt_sent_during_a_turn_is_queued_in_the_stream_and_runs_after_it() {
    let (mut agent, handle) = run(64, 1);
    let mut client = Client::of(&handle);
    agent.start("t1");
    handle.send("u1", "And Wick?").unwrap();
    assert_eq!(handle.send("u2", "And Oban?"), Err(SendError::Full));
    agent.finish("t1");
    let session = client.read().session;
    assert_eq!(json!(session.commands), json!([{"commandId": "u1", "state": "queued"}]));
    assert!(!session.drained);

    let prompt = block_on(agent.mailbox.next()).unwrap();
    assert_eq!((&*prompt.command_id, prompt.content), ("u1", "And Wick?"));
    agent.start("t2");
    agent.finish("t2");
    agent.emit(json!({"type": "ext.turnfold.command", "commandId": "u1", "state": "completed", "turnId": "t2"}));
    assert!(client.read().session.drained);

    drop(agent);
    assert_eq!(handle.send("u3", "Hello?"), Err(SendError::Finished));
    assert_eq!(client.findings(), [""; 0]);
}

#[test]
fn a_prompt_never_splits_a_nested_terminal_from_its_bracket() {
    let (mut agent, handle) = run(64, 1);
    let mut client = Client::of(&handle);
    agent.start("t1");
    agent.emit(json!({"type": "subagent.start", "turnId": "n", "parentTurnId": "t1"}));
    agent.finish("n");
    handle.send("u1", "Hurry.").unwrap();
    agent.emit(json!({"type": "subagent.done", "turnId": "n", "parentTurnId": "t1"}));
    assert_eq!(client.read().session.commands.len(), 1);
    agent.finish("t1");
    client.read();
    assert_eq!(client.findings(), [""; 0]);
}

#[test]
fn a_gap_in_the_source_is_not_numbered_away() {
    let (mut agent, handle) = run(64, 1);
    let mut client = Client::of(&handle);
    agent.start_text();
    agent.seq += 1;
    agent.say("after the hole");
    assert!(client.read().needs_resync);
}

#[test]
fn drain_holds_through_a_subagent_and_the_turn_that_delivers_it() {
    let (mut agent, handle) = run(64, 1);
    agent.start("t1");
    agent.task("subagent", "running");
    let mut drain = pin!(handle.drain(future::pending::<()>()));
    let steps: [fn(&mut Agent); 4] = [
        |agent| agent.finish("t1"),
        |agent| agent.task("subagent", "completed"),
        |agent| agent.start("t2"),
        |agent| agent.finish("t2"),
    ];
    for step in steps {
        assert_eq!(block_on(poll_once(&mut drain)), None);
        step(&mut agent);
    }
    assert_eq!(block_on(poll_once(drain)), Some(Drain::Drained));
}

#[test]
fn drain_ignores_a_process_and_gives_up_at_its_deadline_or_the_end() {
    let (mut agent, handle) = run(64, 1);
    agent.task("process", "running");
    assert_eq!(block_on(handle.drain(future::ready(()))), Drain::Drained);
    agent.task("subagent", "running");
    assert_eq!(block_on(handle.drain(future::ready(()))), Drain::TimedOut);

    let mut drain = pin!(handle.drain(future::pending::<()>()));
    assert_eq!(block_on(poll_once(&mut drain)), None);
    drop(agent);
    assert_eq!(block_on(poll_once(drain)), Some(Drain::Finished));
}

#[test]
fn closing_ends_each_turn_and_command_once_and_takes_nothing_more() {
    let (mut agent, handle) = run(64, 4);
    let mut client = Client::of(&handle);
    handle.announce(GenerationUpdate::started("g", "2026-08-20T09:00:00Z")).unwrap();
    agent.start_text();
    agent.say("The tide");
    agent.emit(json!({"type": "tool.start", "toolCallId": "c", "name": "tide_table"}));
    agent.emit(json!({"type": "tool.args.delta", "toolCallId": "c", "delta": "{\"po"}));
    agent.emit(json!({"type": "subagent.start", "turnId": "n", "parentTurnId": "t1"}));
    handle.send("u1", "And Wick?").unwrap();
    handle.announce(GenerationUpdate::ended("g", "2026-08-20T09:30:00Z")).unwrap();
    handle.close();
    handle.close();

    let late = json!({"type": "text.delta", "id": "b", "delta": " turns"});
    assert_eq!(agent.try_emit(late), Err(Finished));
    assert_eq!(block_on(agent.mailbox.next()), None);
    assert_eq!(block_on(agent.publisher.forward(stream::pending::<Event>())), Err(Finished));

    let Report { result, session, .. } = client.read();
    for turn in &result.turns {
        assert_eq!(json!(turn.outcome), json!({"type": "aborted", "reason": "session_closed"}));
        assert_eq!(session.outcomes[&turn.turn_id].reason, Reason::Cancelled);
    }
    assert_eq!((result.turns.len(), session.state), (2, SessionState::Ended));
    assert_eq!(session.commands[0].state, CommandState::Discarded);
    assert_eq!(turnfold::Facts::of(&result).tool_calls.unwrap(), []);
    assert!(client.has_ended);
    assert_eq!(client.findings(), [""; 0]);
}
