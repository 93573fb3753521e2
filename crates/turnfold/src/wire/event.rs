//! The envelope that every event has.

use serde::{Serialize, Serializer};

use super::Body;
use crate::json::{Map, Str};

/// One event of a stream.
///
/// Read one with [`Event::parse`], which borrows from the text and keeps a bad event's `seq`.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<'a> {
    /// Its place in the invoke, counted from 0 with no gaps.
    pub seq: u64,
    /// The turn that it belongs to. The events that open a turn, a message or an artifact need
    /// it, as do `turn.done` and `subagent.done`.
    pub turn_id: Option<Str<'a>>,
    /// The message that it belongs to.
    pub message_id: Option<Str<'a>>,
    /// `_meta`: side data for the host. It never goes back to a provider.
    pub meta: Option<Box<Map>>,
    /// Members that its type does not define, kept as they came. `parentId`, and an `id` that
    /// the type has no use for, are here too.
    pub extra: Option<Box<Map>>,
    /// Its type, and the members particular to that type.
    pub body: Body<'a>,
}

impl<'a> Event<'a> {
    /// An event that names no turn or message.
    #[inline]
    pub fn new(seq: u64, body: impl Into<Body<'a>>) -> Self {
        Self { seq, turn_id: None, message_id: None, meta: None, extra: None, body: body.into() }
    }

    /// The same event, naming its turn.
    #[inline]
    pub fn in_turn(self, turn_id: impl Into<Str<'a>>) -> Self {
        Self { turn_id: Some(turn_id.into()), ..self }
    }

    /// The same event, free of the input that it was read from.
    pub fn into_owned(self) -> Event<'static> {
        Event {
            seq: self.seq,
            turn_id: self.turn_id.map(Str::into_owned),
            message_id: self.message_id.map(Str::into_owned),
            meta: self.meta,
            extra: self.extra,
            body: self.body.into_owned(),
        }
    }

    /// What makes the event invalid although each member has the right type.
    #[inline]
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let has_turn = self.turn_id.is_some();
        match &self.body {
            Body::MessageRemove(remove) if remove.id == "*" && !has_turn => {
                Some("removing `*` needs a `turnId`")
            }
            Body::MemoryWrite(write) if write.value.is_some() == write.patch.is_some() => {
                Some("it needs exactly one of `value` and `patch`")
            }
            body if !has_turn && body.kind().needs_turn_id() => Some("missing field `turnId`"),
            _ => None,
        }
    }
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Wire<'e> {
            r#type: &'e str,
            seq: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            turn_id: Option<&'e str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            message_id: Option<&'e str>,
            #[serde(flatten)]
            body: &'e Body<'e>,
            #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
            meta: Option<&'e Map>,
            #[serde(flatten)]
            extra: Option<&'e Map>,
        }
        Wire {
            r#type: self.body.type_name(),
            seq: self.seq,
            turn_id: self.turn_id.as_deref(),
            message_id: self.message_id.as_deref(),
            body: &self.body,
            meta: self.meta.as_deref(),
            extra: self.extra.as_deref(),
        }
        .serialize(out)
    }
}
