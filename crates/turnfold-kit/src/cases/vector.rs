//! A reducer's case: events, and all that they must fold to.

use serde::{Deserialize, Serialize};
use turnfold::json::{self, Value};
use turnfold::wire::Profile;

use crate::adapter::{Hello, Level};

/// One element of a file of vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Vector {
    /// The fact that it shows, in kebab-case.
    pub name: String,
    /// The same in one sentence.
    pub why: String,
    /// The ids of the rules that it tests.
    pub rules: Vec<String>,
    /// `base` if a plain AgJSON draft.5 reducer gives this outcome too.
    pub level: Level,
    /// The smallest profile that holds its events.
    pub profile: Profile,
    /// True if only a reducer of the lifecycle profile faces it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lifecycle: bool,
    /// The events. A vector has either these or `lines`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events: Option<Vec<Value>>,
    /// The events as JSON texts, where the exact text matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<String>>,
    /// The outcome.
    pub expect: VectorOutcome,
}

/// What a reducer holds after the last event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VectorOutcome {
    /// The whole fold.
    pub result: Value,
    /// Whether the reducer is parked.
    pub needs_resync: bool,
    /// Why it is parked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resync: Option<Loss>,
    /// The events whose content was lost without a park.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Loss>,
    /// The events, or parts of them, that were passed over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<Loss>,
    /// The session view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Value>,
}

/// An event that did not fold as it came.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Loss {
    /// The id of the rule.
    pub rule: String,
    /// The event's `seq`, or null if it has no envelope.
    pub seq: Option<u64>,
}

impl Vector {
    /// Each event's JSON text.
    pub fn to_lines(&self) -> Vec<String> {
        self.lines
            .clone()
            .unwrap_or_else(|| self.events.iter().flatten().map(Value::to_string).collect())
    }

    /// Writes a file that holds just this vector, one member or event a line.
    pub fn to_file(&self) -> String {
        let member = |(name, value): (&String, &Value)| match (name.as_str(), value) {
            ("events" | "lines", Value::Array(events)) => {
                let rows: Vec<_> = events.iter().map(|event| format!("\n      {event}")).collect();
                format!("    \"{name}\": [{}\n    ]", rows.join(","))
            }
            _ => format!("    \"{name}\": {value}"),
        };
        let members: Vec<_> =
            serde_json::json!(self).as_object().into_iter().flatten().map(member).collect();
        format!("[\n  {{\n{}\n  }}\n]\n", members.join(",\n"))
    }

    pub(crate) fn applies_to(&self, hello: &Hello) -> bool {
        self.level <= hello.level
            && hello.profile.is_none_or(|profile| self.profile <= profile)
            && (hello.lifecycle || !self.lifecycle)
    }
}

pub(super) fn read_all(content: &[u8]) -> Result<Vec<Vector>, String> {
    let text = std::str::from_utf8(content).map_err(|error| error.to_string())?;
    // The file, the vector and its `expect` wrap a fold.
    let vectors: Vec<Vector> =
        json::parse(text, json::MAX_STORED_DEPTH + 3).map_err(|error| error.to_string())?;
    match vectors.iter().find(|vector| vector.events.is_some() == vector.lines.is_some()) {
        Some(vector) => {
            Err(format!("the vector {:?} needs exactly one of `events` and `lines`", vector.name))
        }
        None => Ok(vectors),
    }
}
