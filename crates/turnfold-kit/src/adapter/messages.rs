//! The messages of the adapter protocol.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use turnfold::json;
use turnfold::wire::Profile;

use super::child::garbled;
use crate::compare::read_value;
use crate::{End, Fact, Fault, Normalized};

/// The version of the protocol.
pub const PROTOCOL: u32 = 1;

/// One line on an adapter's standard input.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Request {
    /// The first request that every adapter process receives.
    Hello {
        /// The version of the protocol: 1.
        protocol: u32,
    },
    /// Read one native body.
    Normalize(NormalizeRequest),
    /// Fold events in a fresh reducer.
    Fold {
        /// Each event's JSON text, so that the implementation's own parser reads it.
        lines: Vec<String>,
    },
}

impl Request {
    /// The request as it is sent, with its newline.
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("a request holds only strings and numbers");
        line.push(b'\n');
        line
    }
}

/// A native body to normalize.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NormalizeRequest {
    /// One of the formats that the adapter declared.
    pub format: String,
    /// The body as the network delivered it, each read in base64. Feed them one by one.
    #[serde(with = "base64_chunks")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<String>"))]
    pub chunks: Vec<Vec<u8>>,
    /// The thread that the events belong to.
    pub thread_id: String,
    /// What ids may be derived from.
    pub invoke_id: String,
    /// The host's word on how a framework's run ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
}

mod base64_chunks {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(chunks: &[Vec<u8>], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(chunks.iter().map(|chunk| BASE64_STANDARD.encode(chunk)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Vec<u8>>, D::Error> {
        let decode = |chunk| {
            BASE64_STANDARD
                .decode(chunk)
                .map_err(|error| de::Error::custom(format!("a chunk is not base64: {error}")))
        };
        Vec::<String>::deserialize(input)?.into_iter().map(decode).collect()
    }
}

/// One line on an adapter's standard output.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Reply {
    /// The reply to `hello`.
    Hello(Hello),
    /// A normalizer's reply to `normalize`.
    Events {
        /// The events, in order.
        events: Vec<Box<RawValue>>,
    },
    /// The reply to `normalize` of a parser that does not speak the wire.
    Facts {
        /// What the parser read.
        facts: Map<String, Value>,
    },
    /// The reply to `fold`.
    Fold(Folded),
    /// The reply to any request on which the implementation threw.
    Error {
        /// What it threw.
        error: String,
    },
}

/// What an implementation says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Hello {
    /// Its name in reports.
    pub name: String,
    /// Its version in reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// What it implements.
    pub roles: Vec<Role>,
    /// The native formats that its normalizer reads.
    #[serde(default, deserialize_with = "null_as_default")]
    pub formats: Vec<String>,
    /// The highest profile that its reducer folds. The default is all three.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// The level that it claims.
    #[serde(default, deserialize_with = "null_as_default")]
    pub level: Level,
    /// Whether its reducer gives the `session` view.
    #[serde(default, deserialize_with = "null_as_default")]
    pub lifecycle: bool,
    /// The facts that a parser reports; the others go unchecked. Without this list, `text` and
    /// `finish` are required, and another fact that is left out is a warning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Vec<Fact>>,
}

/// Go writes an empty list as `null`.
fn null_as_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    source: D,
) -> Result<T, D::Error> {
    Option::<T>::deserialize(source).map(Option::unwrap_or_default)
}

impl Hello {
    /// A normalizer or parser of these formats, at level `base`.
    pub fn normalizer(name: &str, formats: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let formats = formats.into_iter().map(Into::into).collect();
        Self { name: name.into(), roles: vec![Role::Normalizer], formats, ..Self::default() }
    }

    /// A reducer of all three profiles, at level `base`.
    pub fn reducer(name: &str) -> Self {
        Self { name: name.into(), roles: vec![Role::Reducer], ..Self::default() }
    }

    /// The name and the version.
    pub(crate) fn title(&self) -> String {
        self.version
            .as_ref()
            .map_or_else(|| self.name.clone(), |version| format!("{} {version}", self.name))
    }
}

/// A part of the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads native bodies.
    Normalizer,
    /// Folds events.
    Reducer,
}

/// How much an implementation claims.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// What AgJSON draft.5 and the providers' documentation ask.
    #[default]
    Base,
    /// Also the strict vectors, and the `dialect` and `hardening` tiers as MUST.
    Strict,
}

/// A reducer's answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Folded {
    /// The fold.
    pub result: Value,
    /// Whether the reducer is parked.
    pub needs_resync: bool,
    /// The session view, from a reducer of the lifecycle profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Value>,
}

/// A reply with its values still unread, so that a bad value is a wrong answer and not a broken
/// protocol.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReplyMembers<'a> {
    #[serde(skip)]
    line: &'a [u8],
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(borrow)]
    events: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    facts: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    needs_resync: Option<bool>,
    #[serde(borrow)]
    session: Option<&'a RawValue>,
}

impl<'a> ReplyMembers<'a> {
    pub fn read(line: &'a [u8]) -> Result<Self, Fault> {
        if !line.trim_ascii_start().starts_with(b"{") {
            return Err(garbled("wrote a line that is not a JSON object", line));
        }
        let reply: Self = serde_json::from_slice(line).map_err(|error| {
            garbled(&format!("wrote a line that is not a reply ({error})"), line)
        })?;
        match reply.error {
            Some(error) => Err(Fault::Threw(
                serde_json::from_str(error.get()).unwrap_or_else(|_| error.get().to_owned()),
            )),
            None => Ok(Self { line, ..reply }),
        }
    }

    pub fn normalized(self) -> Result<Normalized, Fault> {
        if let Some(events) = self.events {
            return Ok(Normalized::Events(
                events.iter().map(|event| event.get().to_owned()).collect(),
            ));
        }
        // A parser may keep half a surrogate pair, as at a cut. It is read as U+FFFD.
        match self.facts.and_then(|facts| json::parse(facts.get(), json::MAX_STORED_DEPTH).ok()) {
            Some(Value::Object(facts)) => Ok(Normalized::Facts(facts)),
            _ => Err(garbled(
                "replied to `normalize` with no `events` array, `facts` object or `error`",
                self.line,
            )),
        }
    }

    pub fn folded(self) -> Result<Folded, Fault> {
        let (Some(result), Some(needs_resync)) = (self.result, self.needs_resync) else {
            return Err(garbled(
                "replied to `fold` without both `result` and `needsResync`",
                self.line,
            ));
        };
        let session = self.session.map(|session| value("session", session)).transpose()?;
        Ok(Folded { result: value("result", result)?, needs_resync, session })
    }
}

fn value(member: &str, raw: &RawValue) -> Result<Value, Fault> {
    read_value(raw.get()).map_err(|error| {
        let causes = "as with half a surrogate pair or endless nesting";
        Fault::Invalid(format!("replied with an unreadable `{member}`, {causes}: {error}"))
    })
}
