//! What each event writes into a turn's record.

use crate::wire::{
    AbortedOutcome, Capabilities, DisplayRequired, ErrorOutcome, Extra, GuardrailResult, Handoff,
    Outcome, PromptBlocked, Source, TurnAbort, TurnDone, TurnError, TurnRecord,
};

/// An event's effect on a turn's record, kept until the record exists.
#[derive(Clone, Debug)]
pub(crate) enum Landing {
    /// The opener of a nested turn, with its parent's id.
    Parent(String),
    Done(Box<TurnDone>),
    Error(Box<TurnError>),
    Abort(Box<TurnAbort>),
    Source(Box<Source>),
    Handoff(Box<Handoff>),
    Guardrail(Box<GuardrailResult>),
    PromptBlocked(Box<PromptBlocked>),
    Display(Box<DisplayRequired>),
    Capabilities(Box<Capabilities>),
}

impl Landing {
    pub fn event_type(&self) -> &'static str {
        match self {
            Self::Parent(_) => "subagent.start",
            Self::Done(_) => "turn.done",
            Self::Error(_) => "turn.error",
            Self::Abort(_) => "turn.abort",
            Self::Source(_) => "source",
            Self::Handoff(_) => "handoff",
            Self::Guardrail(_) => "guardrail.result",
            Self::PromptBlocked(_) => "prompt.blocked",
            Self::Display(_) => "display.required",
            Self::Capabilities(_) => "agent.capabilities",
        }
    }

    pub fn apply(self, record: &mut TurnRecord) {
        match self {
            Self::Parent(parent) => {
                record.parent_turn_id.get_or_insert(parent);
            }
            Self::Done(done) => {
                if let Outcome::Paused(paused) = &done.outcome {
                    record.asks = Some(paused.asks.clone());
                }
                record.outcome = Some(done.outcome);
                record.finish_reason = Some(done.finish_reason);
                overwrite(&mut record.finish_reason_raw, done.finish_reason_raw);
                overwrite(&mut record.usage, done.usage);
                overwrite(&mut record.safety, done.safety);
                overwrite(&mut record.task_state, done.task_state);
            }
            Self::Error(error) => {
                let TurnError { message, code, retriable, usage } = *error;
                let outcome = ErrorOutcome { code, retriable, ..ErrorOutcome::new(message) };
                record.outcome = Some(outcome.into());
                overwrite(&mut record.usage, usage);
            }
            Self::Abort(abort) => {
                let outcome = AbortedOutcome { reason: abort.reason, ..AbortedOutcome::new() };
                record.outcome = Some(outcome.into());
            }
            // An event's unknown top-level members do not fold.
            Self::Source(mut source) => {
                source.extra = Extra::default();
                record.source_ids.get_or_insert_default().push(source.source_id.clone());
                record.sources.get_or_insert_default().push(*source);
            }
            Self::Handoff(mut handoff) => {
                handoff.extra = Extra::default();
                record.handoffs.get_or_insert_default().push(*handoff);
            }
            Self::Guardrail(mut verdict) => {
                verdict.extra = Extra::default();
                record.guardrails.get_or_insert_default().push(*verdict);
            }
            Self::PromptBlocked(mut blocked) => {
                blocked.extra = Extra::default();
                if let Some(ratings) = &blocked.safety {
                    record.safety.get_or_insert_default().extend_from_slice(ratings);
                }
                record.prompt_blocked = Some(blocked);
            }
            Self::Display(mut display) => {
                display.extra = Extra::default();
                record.display_required.get_or_insert_default().push(*display);
            }
            Self::Capabilities(capabilities) => record.capabilities = Some(capabilities),
        }
    }
}

/// Sets `member` if the event gave a value for it.
pub(crate) fn overwrite<T>(member: &mut Option<T>, given: Option<T>) {
    if given.is_some() {
        *member = given;
    }
}
