//! Measures how deep a JSON text is, before anything recurses through it.

use std::cell::Cell;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Error, read_unbounded, with_stack_for};

/// The level of the deepest value in `text`, where the root is level 0.
pub(super) fn measure(text: &str, limit: usize) -> Result<usize, Error> {
    let deepest = Cell::new(0);
    match read_unbounded(text, Probe { level: 0, limit, deepest: &deepest }) {
        _ if deepest.get() > limit => Err(Error::TooDeep(limit)),
        read => Ok(read.map(|()| deepest.get())?),
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    level: usize,
    limit: usize,
    deepest: &'a Cell<usize>,
}

impl Probe<'_> {
    fn child(self) -> Self {
        Self { level: self.level + 1, ..self }
    }
}

impl<'de> DeserializeSeed<'de> for Probe<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        self.deepest.set(self.deepest.get().max(self.level));
        if self.level > self.limit {
            return Err(de::Error::custom("too deep"));
        }
        if self.level % 64 == 63 {
            return with_stack_for(0, || source.deserialize_any(self));
        }
        source.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Probe<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    accept!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self.child())?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while members.next_key::<IgnoredAny>()?.is_some() {
            members.next_value_seed(self.child())?;
        }
        Ok(())
    }
}
