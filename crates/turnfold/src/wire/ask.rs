//! Questions that an agent puts to a person, and their answers.

use super::{closed_set, record};
use crate::json::{Map, Number, Value};

record! {
    /// A question that a turn waits on.
    Ask {
        /// The id that its answer names.
        ask_id: String,
        /// What sort of answer it needs.
        kind: AskKind,
    } optional {
        /// The question, for a person.
        message: String,
        /// The call that it is about.
        tool_call_id: String,
        /// The JSON Schema of a form.
        schema: Value,
        /// The alternatives of a choice.
        choices: Vec<Choice>,
        /// The ways in which it can be accepted, in the order to show them.
        grant_modes: Vec<GrantMode>,
        /// How to sign in.
        auth_config: AuthConfig,
        /// The address to open. Untrusted.
        url: String,
        /// How the source runtime expects the answer to come back. Advice only.
        continuation: Continuation,
        /// Why it is asked, for the model.
        reason: String,
        /// Whatever else the framework attached.
        metadata: Box<Map>,
        /// An MCP server's state, to be echoed byte for byte.
        request_state: String,
        /// Which of an MCP server's requests this is.
        input_key: String,
        /// How answers are matched to asks.
        resume_binding: ResumeBinding,
        /// Its position, when they are matched by position.
        ordinal: Number,
        /// The host's proof against forgery, to be echoed.
        token: String,
        /// When it lapses.
        expires_at: String,
    }
}

closed_set! {
    /// What sort of answer an ask needs.
    AskKind {
        /// Yes or no.
        Approval = "approval",
        /// A filled form.
        Form = "form",
        /// Free text.
        Text = "text",
        /// One of the choices.
        Choice = "choice",
        /// A sign-in.
        Auth = "auth",
        /// Consent to open an address.
        Url = "url",
    }
}

closed_set! {
    /// How a runtime expects an answer to come back.
    Continuation {
        /// By resuming the run.
        Resume = "resume",
        /// As the next message.
        Turn = "turn",
    }
}

closed_set! {
    /// How answers are matched to asks.
    ResumeBinding {
        /// By `askId`.
        Id = "id",
        /// By `ordinal`.
        Positional = "positional",
    }
}

record! {
    /// One alternative of a choice.
    Choice {
        /// Its id.
        id: String,
        /// Its words.
        label: String,
    } optional {
        /// The value that it stands for.
        value: Value,
    }
}

record! {
    /// One way to accept an ask, such as once or always.
    GrantMode {
        /// The id that an answer echoes. Only the asker knows what it means.
        id: String,
    } optional {
        /// Its words.
        label: String,
        /// What it grants.
        description: String,
    }
}

record! {
    /// How to sign in. It never holds a secret.
    AuthConfig {
        /// The scheme, such as `oauth2`.
        scheme: String,
    } optional {
        /// The scopes to request.
        scopes: Vec<String>,
        /// Where the person signs in. Untrusted.
        authorization_url: String,
        /// Where a code is exchanged for a token.
        token_url: String,
        /// The client's public id.
        client_id: String,
        /// Whom the token is for.
        audience: String,
    }
}

record! {
    /// The answer to an ask.
    Answer {
        /// The ask.
        ask_id: String,
        /// What the person did.
        status: AnswerStatus,
    } optional {
        /// What they gave: form values, a choice's id, text, or edited arguments.
        reply: Value,
        /// The grant mode that they chose.
        grant_mode_id: String,
        /// Why, for the model.
        reason: String,
        /// The ask's `ordinal`.
        ordinal: Number,
        /// The ask's `token`.
        token: String,
        /// The ask's `requestState`.
        request_state: String,
    }
}

closed_set! {
    /// What a person did with an ask.
    AnswerStatus {
        /// Accepted or answered it.
        Resolved = "resolved",
        /// Said no.
        Declined = "declined",
        /// Dismissed it.
        Cancelled = "cancelled",
    }
}

/// Why an answer does not fit its ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerFault {
    /// `askId` names another ask.
    #[error("the answer names another ask")]
    OtherAsk,
    /// The ask has grant modes, and the answer accepts it without choosing one.
    #[error("the ask has grant modes, so accepting it needs a `grantModeId`")]
    GrantModeMissing,
    /// `grantModeId` is not one that the ask declared.
    #[error("the ask does not declare this `grantModeId`")]
    GrantModeUndeclared,
    /// `grantModeId` comes with an answer that does not accept.
    #[error("only a `resolved` answer may have a `grantModeId`")]
    GrantModeWithoutAccepting,
    /// `requestState` is not the ask's, byte for byte.
    #[error("the answer does not echo the ask's `requestState`")]
    RequestStateChanged,
}

impl Ask {
    /// Tests what a host must before it acts on `answer`. The `token` is left to the host that
    /// minted it.
    pub fn accepts(&self, answer: &Answer) -> Result<(), AnswerFault> {
        let modes = self.grant_modes.as_deref().unwrap_or_default();
        let resolved = answer.status == AnswerStatus::Resolved;
        match &answer.grant_mode_id {
            _ if answer.ask_id != self.ask_id => Err(AnswerFault::OtherAsk),
            None if resolved && !modes.is_empty() => Err(AnswerFault::GrantModeMissing),
            Some(_) if !resolved => Err(AnswerFault::GrantModeWithoutAccepting),
            Some(id) if modes.iter().all(|mode| mode.id != *id) => {
                Err(AnswerFault::GrantModeUndeclared)
            }
            _ if self.request_state.is_some() && answer.request_state != self.request_state => {
                Err(AnswerFault::RequestStateChanged)
            }
            _ => Ok(()),
        }
    }
}
