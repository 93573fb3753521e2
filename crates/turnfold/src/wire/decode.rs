//! The one decoder of events: a single pass that parts the envelope from the body.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::{Event, Kind, Seq};
use crate::json::{Map, Str, Value};

/// Decodes an event whose `type` is expected to be `name`, wherever that member stands.
pub(crate) struct EventSeed<'n> {
    pub name: &'n str,
    pub kind: Kind,
}

impl<'de> DeserializeSeed<'de> for EventSeed<'_> {
    type Value = Event<'de>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Event<'de>, D::Error> {
        source.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for EventSeed<'_> {
    type Value = Event<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Event<'de>, A::Error> {
        let mut members = Members {
            map,
            own: None,
            name: self.name,
            is_named: false,
            seq: None,
            turn_id: None,
            message_id: None,
            meta: None,
            extra: None,
        };
        let body = self.kind.decode(self.name, &mut members)?;
        let Members { is_named, seq, turn_id, message_id, meta, extra, .. } = members;
        let (true, Some(Seq(seq))) = (is_named, seq) else {
            return Err(Error::custom("an event needs a `type` and a `seq`"));
        };
        let event = Event { seq, turn_id, message_id, meta, extra, body };
        event.fault().map_or(Ok(event), |fault| Err(Error::custom(fault)))
    }
}

/// An event's members as its body sees them: the envelope's are taken out on the way.
struct Members<'de, 'n, A> {
    map: A,
    /// The members that the body defines, or `None` if it keeps unknown ones itself.
    own: Option<&'static [&'static str]>,
    name: &'n str,
    is_named: bool,
    seq: Option<Seq>,
    turn_id: Option<Str<'de>>,
    message_id: Option<Str<'de>>,
    meta: Option<Box<Map>>,
    extra: Option<Box<Map>>,
}

impl<'de, A: MapAccess<'de>> Members<'de, '_, A> {
    /// The next key that belongs to the body.
    #[inline]
    fn next_own_key(&mut self) -> Result<Option<Str<'de>>, A::Error> {
        while let Some(key) = self.map.next_key::<Str<'de>>()? {
            match &*key {
                "type" => self.is_named = *self.map.next_value::<Str<'de>>()? == *self.name,
                "seq" => self.seq = Some(self.map.next_value()?),
                "turnId" => self.turn_id = Some(self.map.next_value()?),
                "messageId" => self.message_id = Some(self.map.next_value()?),
                "_meta" => self.meta = Some(self.map.next_value()?),
                name if self.own.is_some_and(|own| own.contains(&name)) => return Ok(Some(key)),
                "id" | "parentId" => {
                    let id = Value::String(self.map.next_value()?);
                    self.extra.get_or_insert_default().insert(key.into(), id);
                }
                _ if self.own.is_none() => return Ok(Some(key)),
                _ => {
                    let value = self.map.next_value()?;
                    self.extra.get_or_insert_default().insert(key.into(), value);
                }
            }
        }
        Ok(None)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<'de, '_, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        self.next_own_key()?.map(|key| seed.deserialize(StrDeserializer::new(&key))).transpose()
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for &mut Members<'de, '_, A> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.own = Some(fields);
        visitor.visit_map(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
