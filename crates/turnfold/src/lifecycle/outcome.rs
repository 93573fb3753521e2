//! Why a turn stopped, in words that are the same for every provider.

use crate::wire::{Body, Event, FinishReason, Outcome, STREAM_TRUNCATED, TurnDone, object};

/// A set of strings that later versions may add to.
macro_rules! open_set {
    ($(#[$attr:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$attr])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline, with = "String"))]
        #[serde(from = "String")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            /// A value that this version does not define.
            Other(String),
        }

        impl $name {
            /// The value as the wire spells it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text.into()),
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.as_str())
            }
        }
    };
}

object! {
    /// Why a turn stopped.
    TypedOutcome {
        /// The cause, such as `completed`, `cancelled` or `provider_failed`.
        reason: Reason,
        /// `success`, `failure`, `timeout`, `cancellation` or `suspended`, as the reason implies.
        class: Class,
        /// True once any call was sent to the provider.
        provider_started: bool,
        /// The cause in words. Empty for `completed`.
        message: String,
    } optional {
        /// Which failure of the provider, or which limit.
        detail: Detail,
        /// Where the time ran out: `before_provider`, `provider` or `after_turn`.
        timeout_phase: TimeoutPhase,
    }
}

open_set! {
    /// The cause of a turn's end.
    Reason {
        /// Someone stopped it.
        Cancelled = "cancelled",
        /// The run's own deadline passed.
        Timeout = "timeout",
        /// The provider failed; the detail says how.
        ProviderFailed = "provider_failed",
        /// A cap on the run tripped; the detail may say which.
        LimitReached = "limit_reached",
        /// A guard stopped it.
        Halted = "halted",
        /// A tool failed for good.
        ToolFailed = "tool_failed",
        /// A tool refused for good.
        ToolRefused = "tool_refused",
        /// The framework or the host failed.
        Internal = "internal",
        /// It waits to be resumed.
        Paused = "paused",
        /// A call waits for approval, or for the host to run it.
        Deferred = "deferred",
        /// The model finished its answer.
        Completed = "completed",
    }
}

open_set! {
    /// The broad kind of an outcome.
    Class {
        /// It finished.
        Success = "success",
        /// It could not finish.
        Failure = "failure",
        /// Time ran out.
        Timeout = "timeout",
        /// It was stopped.
        Cancellation = "cancellation",
        /// It can be resumed.
        Suspended = "suspended",
    }
}

open_set! {
    /// The parameter of `provider_failed` or `limit_reached`.
    Detail {
        /// The credentials were refused.
        Auth = "auth",
        /// The credentials were refused for good.
        AuthPermanent = "auth_permanent",
        /// The account has no credit or quota left.
        Billing = "billing",
        /// Too many requests.
        RateLimit = "rate_limit",
        /// The provider has no capacity now.
        Overloaded = "overloaded",
        /// A call took too long.
        Timeout = "timeout",
        /// A stream went silent.
        StreamIdleTimeout = "stream_idle_timeout",
        /// The request or the reply was malformed.
        Format = "format",
        /// The prompt does not fit the model.
        ContextOverflow = "context_overflow",
        /// There is no such model.
        ModelNotFound = "model_not_found",
        /// The reply had nothing in it.
        EmptyResponse = "empty_response",
        /// The connection or the server failed.
        Transport = "transport",
        /// The provider failed in some other way.
        Unknown = "unknown",
        /// The cap on calls to the model.
        ModelCalls = "model_calls",
        /// The cap on tool calls.
        ToolCalls = "tool_calls",
        /// The cap on cost.
        Budget = "budget",
        /// The cap on time, which is reported as the reason `timeout`.
        WallClock = "wall_clock",
    }
}

open_set! {
    /// Where a run was when its time ran out.
    TimeoutPhase {
        /// No call had been sent.
        BeforeProvider = "before_provider",
        /// A call was in flight.
        Provider = "provider",
        /// A call had been made, and none was in flight.
        AfterTurn = "after_turn",
    }
}

/// What [`TypedOutcome::sanitize`] puts in place of a message.
pub const SANITIZED_MESSAGE: &str = "the agent run did not complete";

impl TypedOutcome {
    /// An outcome with the class that its reason implies, for a run that reached the provider.
    pub fn of(reason: Reason, detail: Option<Detail>, message: impl Into<String>) -> Self {
        let (reason, detail) = match (reason, detail) {
            (Reason::LimitReached, Some(Detail::WallClock)) => (Reason::Timeout, None),
            given => given,
        };
        let class = standing(&reason, detail.as_ref()).1;
        Self { detail, ..Self::new(reason, class, true, message) }
    }

    /// The model finished its answer.
    pub fn completed() -> Self {
        Self::of(Reason::Completed, None, "")
    }

    /// The provider failed in a known way.
    pub fn provider_failed(detail: Detail, message: impl Into<String>) -> Self {
        Self::of(Reason::ProviderFailed, Some(detail), message)
    }

    /// The same outcome, for a run that was in `phase` when it stopped. Only a timeout shows it.
    pub fn during(self, phase: TimeoutPhase) -> Self {
        let provider_started = phase != TimeoutPhase::BeforeProvider;
        let timeout_phase = (self.class == Class::Timeout).then_some(phase);
        Self { provider_started, timeout_phase, ..self }
    }

    /// The outcome that a `turn.done` implies.
    pub fn of_done(done: &TurnDone) -> Self {
        match &done.outcome {
            Outcome::Success(_) if done.finish_reason == FinishReason::PauseTurn => {
                Self::of(Reason::Paused, None, "the provider paused the turn")
            }
            Outcome::Success(_) => Self::completed(),
            Outcome::Paused(it) if it.asks.iter().any(|ask| ask.tool_call_id.is_some()) => {
                Self::of(Reason::Deferred, None, "a call waits for the host")
            }
            Outcome::Paused(_) => Self::of(Reason::Paused, None, "the turn waits to be resumed"),
            Outcome::Error(error) => Self::of_error(error.code.as_deref(), &error.message),
            Outcome::Aborted(aborted) => Self::of_abort(aborted.reason.as_deref()),
            Outcome::Rejected(rejected) => {
                Self::of(Reason::Cancelled, None, rejected.reason.as_deref().unwrap_or("rejected"))
            }
        }
    }

    /// The outcome that a `turn.abort` with this reason implies.
    pub fn of_abort(reason: Option<&str>) -> Self {
        match reason {
            Some(STREAM_TRUNCATED) => {
                Self::provider_failed(Detail::Transport, "the stream ended before the turn did")
            }
            _ => Self::of(Reason::Cancelled, None, reason.unwrap_or("cancelled")),
        }
    }

    /// The class that the reason implies, if this version knows the reason.
    pub fn implied_class(&self) -> Option<Class> {
        let is_known = !matches!(self.reason, Reason::Other(_));
        is_known.then(|| standing(&self.reason, self.detail.as_ref()).1)
    }

    /// The one of two accounts of an ending that explains more: a cancel before the failure that
    /// it causes, a failure before `completed`. Of equals, `self` stays.
    pub fn merge(self, later: Self) -> Self {
        let provider_started = self.provider_started || later.provider_started;
        let rank = |it: &Self| standing(&it.reason, it.detail.as_ref()).0;
        let kept = if rank(&later) < rank(&self) { later } else { self };
        Self { provider_started, ..kept }
    }

    /// Whether the same request may succeed if it is sent again. `None` if nothing can be said.
    pub fn retriable(&self) -> Option<bool> {
        use Detail::*;
        match self.detail.as_ref().filter(|_| self.reason == Reason::ProviderFailed)? {
            RateLimit | Overloaded | Timeout | StreamIdleTimeout | EmptyResponse | Transport => {
                Some(true)
            }
            Auth | AuthPermanent | Billing | Format | ContextOverflow | ModelNotFound => {
                Some(false)
            }
            _ => None,
        }
    }

    /// Replaces the message, which may repeat a prompt, a path or a key. The rest stays.
    pub fn sanitize(&mut self) {
        scrub(&mut self.message);
    }
}

/// Replaces the message of an outcome, a terminal or an `error`, for a reader who may not see a
/// run's internals. Codes, reasons and every other event stay as they are.
pub fn sanitize(event: &mut Event<'_>) {
    match &mut event.body {
        Body::TurnError(error) => scrub(&mut error.message),
        Body::ErrorReport(error) => scrub(&mut error.message),
        Body::TurnDone(done) => {
            if let Outcome::Error(error) = &mut done.outcome {
                scrub(&mut error.message);
            }
        }
        Body::Ext(ext) if ext.name == TypedOutcome::TYPE => {
            if let Some(serde_json::Value::String(message)) = ext.members.get_mut("message") {
                scrub(message);
            }
        }
        _ => {}
    }
}

fn scrub(message: &mut String) {
    if !message.is_empty() {
        SANITIZED_MESSAGE.clone_into(message);
    }
}

/// A reason's rank in a merge, where the lowest wins, and its class.
fn standing(reason: &Reason, detail: Option<&Detail>) -> (u8, Class) {
    match (reason, detail) {
        (Reason::Cancelled, _) => (0, Class::Cancellation),
        (Reason::Timeout, _) => (1, Class::Timeout),
        (Reason::ProviderFailed, Some(Detail::Timeout | Detail::StreamIdleTimeout)) => {
            (2, Class::Timeout)
        }
        (Reason::LimitReached, _) => (3, Class::Failure),
        (Reason::Halted, _) => (4, Class::Failure),
        (Reason::Paused | Reason::Deferred, _) => (6, Class::Suspended),
        (Reason::Completed, _) => (7, Class::Success),
        _ => (5, Class::Failure),
    }
}
