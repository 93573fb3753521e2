//! Facts: what any parser can be asked about a stream, whether or not it speaks this wire.

use foldhash::HashSet;

use crate::json::{Number, Value};
use crate::wire::{
    Block, Fold, Message, Outcome, Role, STREAM_TRUNCATED, TurnRecord, Usage, object,
};

object! {
    /// What a stream amounts to. In an expectation, an absent fact is not asserted.
    #[derive(Default)]
    Facts {} optional {
        /// The text of candidate 0's assistant messages, joined. Nested turns are left out.
        text: String,
        /// Their reasoning, joined.
        reasoning: String,
        /// Their calls that the client can run, in order.
        tool_calls: Vec<CallFact>,
        /// How the last root turn ended: `error`, `truncated`, or else its finish reason.
        finish: String,
        /// What the last root turn consumed.
        usage: Usage,
        /// How many turns have no parent.
        root_turns: u64,
        /// The type of the last root turn's outcome.
        last_outcome: String,
    }
}

object! {
    /// A call that the client can run.
    CallFact {
        /// The tool's name.
        name: String,
        /// Its arguments.
        input: Value,
    }
}

impl Facts {
    /// Derives the facts of a fold.
    pub fn of(fold: &Fold) -> Self {
        let (nested, roots): (Vec<_>, Vec<_>) =
            fold.turns.iter().partition(|turn| turn.parent_turn_id.is_some());
        let nested: HashSet<_> = nested.iter().map(|turn| &turn.turn_id).collect();
        let is_answer = |message: &&Message| {
            message.role == Role::Assistant
                && message.candidate_index.as_ref().and_then(Number::as_f64).unwrap_or(0.0) == 0.0
                && !message.turn_id.as_ref().is_some_and(|id| nested.contains(id))
        };
        let (mut text, mut reasoning, mut calls) = (String::new(), String::new(), Vec::new());
        for block in fold.messages.iter().filter(is_answer).flat_map(|message| &message.content) {
            match block {
                Block::Text(block) => text += &block.text,
                Block::Reasoning(block) => reasoning += block.text.as_deref().unwrap_or_default(),
                Block::ToolCall(call)
                    if call.provider_executed != Some(true)
                        && !call.input.is_string()
                        && !call.name.starts_with("adk_request_") =>
                {
                    calls.push(CallFact::new(&call.name, call.input.clone()));
                }
                _ => {}
            }
        }
        let last = roots.last();
        Self {
            text: Some(text),
            reasoning: Some(reasoning),
            tool_calls: Some(calls),
            finish: last.and_then(|turn| finish(turn)).map(str::to_owned),
            usage: last.and_then(|turn| turn.usage.as_deref()).cloned(),
            root_turns: Some(roots.len() as u64),
            last_outcome: last.and_then(|turn| Some(turn.outcome.as_ref()?.tag().to_owned())),
        }
    }
}

fn finish(turn: &TurnRecord) -> Option<&'static str> {
    match &turn.outcome {
        Some(Outcome::Error(_)) => Some("error"),
        Some(Outcome::Aborted(it)) if it.reason.as_deref() == Some(STREAM_TRUNCATED) => {
            Some("truncated")
        }
        _ if turn.prompt_blocked.is_some() => Some("safety_blocked"),
        _ => turn.finish_reason.map(|reason| reason.as_str()),
    }
}
