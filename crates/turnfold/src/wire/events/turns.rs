//! Events that open, close and structure turns.

use crate::json::Value;
use crate::wire::{Capabilities, FinishReason, Outcome, Safety, Trigger, Usage, object};

object! {
    /// Opens a root turn.
    TurnStart {
        /// The thread that it belongs to.
        thread_id: String,
    } optional {
        /// What set it off.
        trigger: Box<Trigger>,
    }
}

object! {
    /// Closes a turn that ran to an end or a pause.
    TurnDone {
        /// How it ended.
        outcome: Outcome,
        /// Why the model stopped.
        finish_reason: FinishReason,
    } optional {
        /// The provider's own word, when `finishReason` is `other` or `unknown`.
        finish_reason_raw: String,
        /// What the turn consumed. A nested turn has none.
        usage: Box<Usage>,
        /// The provider's safety ratings.
        safety: Vec<Safety>,
        /// Replaces `messageMetadata` on the message that `messageId` names.
        message_metadata: Box<Value>,
        /// An A2A task state.
        task_state: String,
    }
}

object! {
    /// Closes a turn that failed.
    TurnError {
        /// What went wrong.
        message: String,
    } optional {
        /// The producer's code for it.
        code: String,
        /// Whether trying again may help.
        retriable: bool,
        /// What the turn had consumed.
        usage: Box<Usage>,
    }
}

object! {
    /// Closes a turn that was stopped, or whose stream was cut.
    #[derive(Default)]
    TurnAbort {} optional {
        /// Why. `stream-truncated` means that the stream was cut.
        reason: String,
    }
}

object! {
    /// Reports a fault that does not end the turn.
    ErrorReport {
        /// What went wrong.
        message: String,
    } optional {
        /// The producer's code for it.
        code: String,
        /// Whether trying again may help.
        retriable: bool,
    }
}

object! {
    /// Opens a nested turn.
    SubagentStart {
        /// The turn that started it.
        parent_turn_id: String,
    } optional {
        /// The agent that runs it.
        agent_id: String,
        /// That agent's name.
        agent_name: String,
    }
}

object! {
    /// Follows a nested turn's terminal.
    SubagentDone {
        /// The turn that started it.
        parent_turn_id: String,
    }
}

object! {
    /// Marks the start of one round of an agent's loop.
    StepStart {
        /// The step's id.
        id: String,
    } optional {
        /// The step's name.
        step_name: String,
    }
}

object! {
    /// Marks the end of one round of an agent's loop.
    StepDone {
        /// The step's id.
        id: String,
    } optional {
        /// The step's name.
        step_name: String,
        /// What the step consumed.
        usage: Box<Usage>,
    }
}

object! {
    /// Tells the client what the agent can do.
    AgentCapabilities {
        /// What it can do.
        capabilities: Capabilities,
    }
}
