//! What the kit tests.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Map, Value};

use crate::adapter::{Folded, Hello, NormalizeRequest};

/// A normalizer, a reducer or both. Requests are independent, and may come from several threads.
pub trait Implementation: Send + Sync {
    /// Says what is implemented. The kit derives the cases that apply.
    fn hello(&self) -> Result<Hello, Fault>;

    /// Reads one native body, a chunk at a time. Needed for the `normalizer` role.
    fn normalize(&self, _request: &NormalizeRequest) -> Result<Normalized, Fault> {
        Err(Fault::Threw("`normalize` is not implemented".into()))
    }

    /// Folds events, each given as its JSON text, in a fresh reducer. Needed for the `reducer`
    /// role.
    fn fold(&self, _lines: &[String]) -> Result<Folded, Fault> {
        Err(Fault::Threw("`fold` is not implemented".into()))
    }

    /// Remarks on the run so far, for the end of the report.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A normalizer's answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Normalized {
    /// The JSON text of each event.
    Events(Vec<String>),
    /// The facts, from a parser that does not speak the wire: `text`, `reasoning`, `toolCalls`,
    /// `finish`, `usage`.
    Facts(Map<String, Value>),
}

/// Why there is no answer. `?` turns any error into [`Fault::Threw`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The implementation reported an error.
    Threw(String),
    /// It panicked, or its process ended.
    Crashed(String),
    /// Its process did not reply in time.
    TimedOut(String),
    /// Its process wrote something that is not a reply.
    Garbled(String),
    /// It replied with a value that no correct answer holds, such as half a surrogate pair.
    Invalid(String),
}

impl Fault {
    pub(crate) fn into_message(self) -> String {
        let (Self::Threw(message)
        | Self::Crashed(message)
        | Self::TimedOut(message)
        | Self::Garbled(message)
        | Self::Invalid(message)) = self;
        message
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Threw(error.to_string())
    }
}

impl std::fmt::Display for Fault {
    /// Completes a sentence whose subject is the implementation.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Threw(message) => {
                write!(out, "threw: {}", crate::text::head(message.trim(), 1200))
            }
            other => out.write_str(&other.clone().into_message()),
        }
    }
}

/// Makes a call into an implementation, for which a panic is a crash.
pub(crate) fn guarded<T>(call: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Fault::Crashed(format!("panicked: {}", message.unwrap_or("(no message)"))))
    })
}
