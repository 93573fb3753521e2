//! The view that lifecycle events fold into.

use std::collections::BTreeMap;
use std::fmt;

use super::{CommandState, DeclaredState, Task, TypedOutcome};
use crate::wire::{True, closed_set, object};

object! {
    /// What a host needs to know about a running agent.
    Session {
        /// Whether the agent is working.
        state: SessionState,
        /// What became of each message that the host sent, in order of first sight.
        commands: Vec<Command>,
        /// The work in the background, in order of first sight.
        tasks: Vec<Task>,
        /// True if the host may close the agent without losing an answer.
        drained: bool,
        /// Why each turn stopped, by `turnId`.
        outcomes: BTreeMap<String, TypedOutcome>,
        /// The agent's live stretches, in the order in which they began.
        generations: Vec<Generation>,
    } optional {
        /// Present once any event was lost to a park.
        stale: True,
    }
}

closed_set! {
    /// Whether an agent is working.
    SessionState {
        /// No root turn is open.
        Idle = "idle",
        /// A root turn is open.
        Working = "working",
        /// It waits for an answer, or to be resumed.
        Waiting = "waiting",
        /// Its newest generation has ended.
        Ended = "ended",
    }
}

object! {
    /// One message that the host sent.
    Command {
        /// The id that the host gave it.
        command_id: String,
        /// How far it has come.
        state: CommandState,
    } optional {
        /// The turn that took it up.
        turn_id: String,
    }
}

object! {
    /// One live stretch of an agent. It prints as its task state: `blocked`, or
    /// `historical(blocked)` once it has ended.
    Generation {
        /// Its id.
        generation_id: String,
        /// True once it has ended.
        ended: bool,
        /// Its last declaration, or `active` if it has had none.
        task_state: DeclaredState,
        /// Whether that still holds.
        task_state_scope: Scope,
    } optional {
        /// The time of that declaration.
        task_state_updated_at: String,
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.task_state_scope {
            Scope::Current => self.task_state.fmt(f),
            Scope::Historical => write!(f, "historical({})", self.task_state),
        }
    }
}

closed_set! {
    /// Whether a declaration still holds.
    Scope {
        /// Its generation is live.
        Current = "current",
        /// Its generation has ended.
        Historical = "historical",
    }
}

object! {
    /// What a stored session needs, beside the view itself, to be continued.
    #[derive(Default)]
    Unsettled {} optional {
        /// The asks that open root turns wait for.
        asks: Vec<OpenAsk>,
        /// Present if a task has finished and no turn has delivered it yet.
        delivery: True,
        /// The outcomes whose terminal is still to come, by `turnId`.
        outcomes: BTreeMap<String, TypedOutcome>,
    }
}

object! {
    /// An ask that an open root turn waits for.
    OpenAsk {
        /// The ask's id.
        ask_id: String,
        /// The turn that waits.
        turn_id: String,
    } optional {
        /// The call whose result resolves it.
        tool_call_id: String,
    }
}
