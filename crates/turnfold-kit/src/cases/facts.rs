//! What any parser can be asked, whether or not it speaks the wire.

use serde::{Deserialize, Serialize};
use turnfold::Facts;
use turnfold::json::Value;

use crate::{Check, Difference};

/// One of the facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Fact {
    /// The visible text of candidate 0, joined.
    Text,
    /// Its visible reasoning, joined.
    Reasoning,
    /// The `name` and `input` of each call that the client can run.
    ToolCalls,
    /// `error`, `truncated`, or the finish reason of the last root turn.
    Finish,
    /// That turn's usage.
    Usage,
    /// How many turns have no parent.
    RootTurns,
    /// The outcome type of the last of them.
    LastOutcome,
}

impl Fact {
    pub(crate) const ALL: [Self; 7] = [
        Self::Text,
        Self::Reasoning,
        Self::ToolCalls,
        Self::Finish,
        Self::Usage,
        Self::RootTurns,
        Self::LastOutcome,
    ];

    /// Its member name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Reasoning => "reasoning",
            Self::ToolCalls => "toolCalls",
            Self::Finish => "finish",
            Self::Usage => "usage",
            Self::RootTurns => "rootTurns",
            Self::LastOutcome => "lastOutcome",
        }
    }

    pub(crate) fn check(self) -> Check {
        match self {
            Self::Text => Check::Text,
            Self::Reasoning => Check::Reasoning,
            Self::ToolCalls => Check::ToolCalls,
            Self::Finish | Self::LastOutcome => Check::Finish,
            Self::Usage => Check::Usage,
            Self::RootTurns => Check::Turns,
        }
    }

    /// Compares an answer with what is expected of this fact, leaving out what was not asked.
    pub(crate) fn difference(self, expected: &Value, actual: Option<&Value>) -> Option<Difference> {
        let path = format!("/{}", self.name());
        match (self, actual) {
            (Self::Finish, Some(Value::String(finish)))
                if expected == "stop_or_tool_call"
                    && matches!(finish.as_str(), "stop" | "tool_call") =>
            {
                None
            }
            (Self::Usage, Some(Value::Object(usage))) if expected.is_object() => {
                let asked = usage.iter().filter(|(counter, _)| expected.get(counter).is_some());
                Difference::find(
                    &path,
                    expected,
                    &asked.map(|(counter, count)| (counter.clone(), count.clone())).collect(),
                )
            }
            (Self::ToolCalls, Some(Value::Array(calls))) => {
                Difference::find(&path, expected, &calls.iter().map(name_and_input).collect())
            }
            (_, Some(actual)) => Difference::find(&path, expected, actual),
            (_, None) => Some(Difference::between(path, Some(expected), None)),
        }
    }
}

/// A parser may say more about a call, such as its id.
pub(crate) fn name_and_input(call: &Value) -> Value {
    ["name", "input"]
        .into_iter()
        .filter_map(|member| Some((member, call.get(member)?.clone())))
        .collect()
}

/// Each fact that is expected, with its value.
pub(crate) fn each_fact(expect: &Facts) -> Vec<(Fact, Value)> {
    let mut members = serde_json::json!(expect);
    Fact::ALL
        .into_iter()
        .filter_map(|fact| Some((fact, members.get_mut(fact.name())?.take())))
        .collect()
}
