//! A turn's record, and how a turn begins and ends.

use std::collections::BTreeMap;

use super::{Ask, Capabilities, Source, closed_set, record, tagged};
use crate::json::{Number, Value};

record! {
    /// What is known of one turn. The turn is closed once the record has an outcome.
    TurnRecord {
        /// The turn's id.
        turn_id: String,
        /// The thread that it belongs to.
        thread_id: String,
    } optional {
        /// The turn that started it, if it is a nested turn.
        parent_turn_id: String,
        /// What set it off.
        trigger: Box<Trigger>,
        /// How it ended.
        outcome: Outcome,
        /// Why the model stopped.
        finish_reason: FinishReason,
        /// The provider's own word, when `finishReason` is `other` or `unknown`.
        finish_reason_raw: String,
        /// What it consumed.
        usage: Box<Usage>,
        /// The provider's safety ratings.
        safety: Vec<Safety>,
        /// Each passing of control between agents.
        handoffs: Vec<Handoff>,
        /// The id of each entry of `sources`, in the same order.
        source_ids: Vec<String>,
        /// What its answer rests on.
        sources: Vec<Source>,
        /// Why its prompt was refused.
        prompt_blocked: Box<PromptBlocked>,
        /// What it paused for.
        asks: Vec<Ask>,
        /// An A2A task state, as the producer gave it.
        task_state: String,
        /// HTML that the provider's terms require to be shown, and may forbid to be stored.
        display_required: Vec<DisplayRequired>,
        /// The verdict of each guardrail.
        guardrails: Vec<GuardrailResult>,
        /// What the agent can do.
        capabilities: Box<Capabilities>,
    }
}

record! {
    /// What set a turn off.
    Trigger {
        /// The kind of cause.
        kind: TriggerKind,
    } optional {
        /// Names the cause: a message id, a schedule, a path.
        #[serde(rename = "ref")]
        reference: String,
    }
}

closed_set! {
    /// The kinds of cause for a turn.
    TriggerKind {
        /// A message with the user's role.
        User = "user",
        /// The agent took up earlier work.
        Resume = "resume",
        /// A set time.
        Schedule = "schedule",
        /// An HTTP call.
        Webhook = "webhook",
        /// An email.
        Email = "email",
        /// Another agent.
        Agent = "agent",
        /// A recurring time.
        Cron = "cron",
        /// Not known.
        Unknown = "unknown",
    }
}

tagged! {
    /// How a turn ended.
    Outcome by "type" {
        /// It ran to its end.
        Success(SuccessOutcome) = "success",
        /// It failed.
        Error(ErrorOutcome) = "error",
        /// The agent declined the task.
        Rejected(RejectedOutcome) = "rejected",
        /// It was stopped, or its stream was cut.
        Aborted(AbortedOutcome) = "aborted",
        /// It waits for answers. They start a new turn.
        Paused(PausedOutcome) = "paused",
    }
}

record! {
    /// The turn ran to its end.
    #[derive(Default)]
    SuccessOutcome {} optional {
        /// The value that the run returned.
        result: Value,
    }
}

record! {
    /// The turn failed.
    ErrorOutcome {
        /// What went wrong.
        message: String,
    } optional {
        /// The producer's code for it.
        code: String,
        /// Whether trying again may help. Absent means that nobody said.
        retriable: bool,
    }
}

record! {
    /// The agent declined the task.
    #[derive(Default)]
    RejectedOutcome {} optional {
        /// Why.
        reason: String,
    }
}

record! {
    /// The turn was stopped.
    #[derive(Default)]
    AbortedOutcome {} optional {
        /// Why. `stream-truncated` means that its stream was cut.
        reason: String,
    }
}

/// The reason of an abort that closes a turn whose stream was cut.
pub const STREAM_TRUNCATED: &str = "stream-truncated";

record! {
    /// The turn waits for answers.
    PausedOutcome {
        /// What it asks.
        asks: Vec<Ask>,
    } optional {
        /// The value so far.
        result: Value,
    }
}

closed_set! {
    /// Why the model stopped.
    FinishReason {
        /// It finished its answer.
        Stop = "stop",
        /// It reached the cap on output tokens.
        TokenLimit = "token_limit",
        /// The conversation no longer fits the model.
        ContextWindowExceeded = "context_window_exceeded",
        /// It waits for tool results.
        ToolCall = "tool_call",
        /// It waits for a person.
        Paused = "paused",
        /// The provider broke off a long turn, which goes on when it is sent back.
        PauseTurn = "pause_turn",
        /// It declined to answer.
        Refusal = "refusal",
        /// The provider's filter stopped it.
        SafetyBlocked = "safety_blocked",
        /// It wrote a call that could not be read.
        MalformedToolCall = "malformed_tool_call",
        /// It called a tool that was not on offer.
        UnexpectedToolCall = "unexpected_tool_call",
        /// A call was rejected.
        Rejected = "rejected",
        /// A reason outside this set.
        Other = "other",
        /// No reason was given.
        Unknown = "unknown",
    }
}

record! {
    /// What a turn, step or message consumed. A counter that was not reported is absent.
    #[derive(Default)]
    Usage {} optional {
        /// All input tokens, cache reads and writes included.
        input_tokens: Number,
        /// All generated tokens, reasoning included.
        output_tokens: Number,
        /// The part of the input that was read from a cache.
        cache_read_tokens: Number,
        /// The part of the input that was written to a cache.
        cache_write_tokens: Number,
        /// The part of the output that was reasoning.
        reasoning_tokens: Number,
        /// Input that the provider's own tools added. Not a part of `inputTokens`.
        tool_use_input_tokens: Number,
        /// Input, output and tool-use input together.
        total_tokens: Number,
        /// The provider's own total, where it differs from `totalTokens`.
        total_tokens_raw: Number,
        /// The cost in US dollars, as the producer reported it.
        cost_usd: Number,
        /// If present, `costUsd` is a running total over this scope, such as `query`.
        cost_scope: String,
        /// True if this object's counters are running totals.
        cumulative: bool,
        /// The same figures for each model.
        by_model: BTreeMap<String, Usage>,
        /// How many requests the provider's own tools made.
        server_tool_requests: Number,
    }
}

record! {
    /// A provider's rating in one category of harm.
    Safety {
        /// The category, in the provider's words.
        category: String,
    } optional {
        /// The rating as a number.
        score: Number,
        /// The rating as a word.
        probability: String,
        /// True if this rating stopped the content.
        blocked: bool,
    }
}

record! {
    /// The provider refused the prompt.
    PromptBlocked {
        /// Why.
        reason: BlockReason,
    } optional {
        /// The provider's own word, when `reason` is `other`.
        reason_raw: String,
        /// The ratings behind it.
        safety: Vec<Safety>,
    }
}

closed_set! {
    /// Why a prompt was refused.
    BlockReason {
        /// A safety rating.
        Safety = "safety",
        /// A listed term.
        Blocklist = "blocklist",
        /// Prohibited content.
        Prohibited = "prohibited",
        /// Another reason.
        Other = "other",
    }
}

record! {
    /// Control passed from one agent to another.
    #[derive(Default)]
    Handoff {} optional {
        /// Which way.
        kind: HandoffKind,
        /// The agent that gave up control.
        from_agent_id: String,
        /// The agent that took it.
        to_agent_id: String,
        /// That agent's name.
        to_agent_name: String,
    }
}

closed_set! {
    /// The ways in which control passes.
    HandoffKind {
        /// To a named agent, which carries on in the same thread.
        Transfer = "transfer",
        /// Up to the enclosing agent. There is no target.
        Escalate = "escalate",
    }
}

record! {
    /// HTML that the provider's terms require to be shown with the answer.
    DisplayRequired {
        /// Whose terms.
        provider: String,
        /// The HTML. Untrusted.
        html: String,
    }
}

record! {
    /// The verdict of one guardrail.
    GuardrailResult {
        /// What it examined.
        target: GuardrailTarget,
        /// Whether that passed.
        passed: bool,
    } optional {
        /// What was done about it.
        action: GuardrailAction,
        /// Why.
        reason: String,
        /// The guardrail's name.
        guardrail_name: String,
        /// The ratings behind the verdict.
        safety: Vec<Safety>,
    }
}

closed_set! {
    /// What a guardrail examined.
    GuardrailTarget {
        /// The agent's input.
        Input = "input",
        /// The agent's output.
        Output = "output",
        /// A tool call or its result.
        Tool = "tool",
    }
}

closed_set! {
    /// What a guardrail did.
    GuardrailAction {
        /// Held the content back.
        Block = "block",
        /// Had the model try again.
        Retry = "retry",
        /// Changed the content.
        Rewrite = "rewrite",
        /// Put other content in its place.
        Override = "override",
        /// Ended the run.
        Terminate = "terminate",
    }
}
