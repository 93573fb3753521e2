//! Decoding of the tagged unions that events and records contain.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserializer;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};

use crate::json::{Map, Str, Value};

pub(crate) trait Union: Sized {
    const TAG: &'static str;

    /// Decodes the variant named `tag` from the object's other members.
    fn variant<'de, D: Deserializer<'de>>(tag: &str, rest: D) -> Result<Self, D::Error>;
}

pub(crate) fn deserialize<'de, U: Union, D: Deserializer<'de>>(source: D) -> Result<U, D::Error> {
    source.deserialize_map(UnionVisitor(PhantomData))
}

struct UnionVisitor<U>(PhantomData<U>);

impl<'de, U: Union> Visitor<'de> for UnionVisitor<U> {
    type Value = U;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with a `{}`", U::TAG)
    }

    /// Buffers nothing when the tag comes first, as it does unless a database reordered the keys.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<U, A::Error> {
        let (mut tag, mut rest) = (None, Map::new());
        while let Some(key) = map.next_key::<Str<'_>>()? {
            if *key != *U::TAG {
                rest.insert(key.into(), map.next_value()?);
                continue;
            }
            let name = map.next_value::<Str<'_>>()?;
            if rest.is_empty() {
                return U::variant(&name, MapAccessDeserializer::new(map));
            }
            tag = Some(name);
        }
        let tag = tag.ok_or_else(|| Error::missing_field(U::TAG))?;
        U::variant(&tag, Value::Object(rest)).map_err(Error::custom)
    }
}
