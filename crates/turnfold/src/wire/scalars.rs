//! Scalars that the wire narrows further than JSON does.

use std::fmt;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::Number;

/// A number without a fraction. As in JSON Schema, `3.0` is one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline, extend("type" = "integer")))]
#[serde(transparent)]
pub struct Integer(Number);

impl Integer {
    /// Its value.
    pub fn as_number(&self) -> &Number {
        &self.0
    }
}

impl From<u64> for Integer {
    fn from(value: u64) -> Self {
        Self(value.into())
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let number = Number::deserialize(source)?;
        match number.as_f64() {
            Some(value) if value.fract() != 0.0 => {
                Err(Error::invalid_value(Unexpected::Float(value), &"an integer"))
            }
            _ => Ok(Self(number)),
        }
    }
}

/// The value `true`, where the wire allows no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline, extend("type" = "boolean", "const" = true)))]
pub struct True;

impl Serialize for True {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bool(true)
    }
}

impl<'de> Deserialize<'de> for True {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let is_true = bool::deserialize(source)?;
        is_true.then_some(Self).ok_or(Error::invalid_value(Unexpected::Bool(false), &"true"))
    }
}

/// An event's `seq`.
pub(crate) struct Seq(pub u64);

impl<'de> Deserialize<'de> for Seq {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_u64(Seq(0))
    }
}

impl Visitor<'_> for Seq {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a non-negative integer")
    }

    #[inline]
    fn visit_u64<E: Error>(self, seq: u64) -> Result<Self, E> {
        Ok(Self(seq))
    }

    fn visit_f64<E: Error>(self, seq: f64) -> Result<Self, E> {
        let fits = seq.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&seq);
        fits.then_some(Self(seq as u64)).ok_or(E::invalid_value(Unexpected::Float(seq), &self))
    }
}
