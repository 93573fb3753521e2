//! A piece of streamed text, which may begin or end in the middle of a surrogate pair.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

/// The text of one delta.
///
/// A producer that counts in UTF-16 can cut a character such as `🌾` between two deltas. JSON can
/// spell each half and a Rust string cannot, so the halves at the edges are kept beside the text.
/// A [`Joiner`] puts them together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment<'a> {
    leading_low: Option<u16>,
    text: Cow<'a, str>,
    trailing_high: Option<u16>,
}

impl<'a> Fragment<'a> {
    /// The whole characters, without a half at either edge.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it holds nothing, not even half a character.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.is_whole()
    }

    /// The same fragment, borrowed from this one.
    pub fn borrowed(&self) -> Fragment<'_> {
        Fragment { text: Cow::Borrowed(&self.text), ..*self }
    }

    /// The same fragment, free of the input that it was read from.
    pub fn into_owned(self) -> Fragment<'static> {
        let Self { leading_low, text, trailing_high } = self;
        Fragment { leading_low, text: Cow::Owned(text.into_owned()), trailing_high }
    }

    /// Appends `next`, so that this one fragment folds as the two would in turn.
    pub fn push(&mut self, next: &Fragment<'_>) {
        if self.is_empty() {
            *self = next.clone().into_owned();
            return;
        }
        let mut joiner = Joiner { high: self.trailing_high };
        self.text.to_mut().push_str(&joiner.join(next));
        self.trailing_high = joiner.high;
    }

    fn is_whole(&self) -> bool {
        self.leading_low.is_none() && self.trailing_high.is_none()
    }

    /// Reads what serde_json makes of a string with lone surrogates: three bytes for each.
    #[cold]
    fn from_wtf8(mut bytes: &[u8]) -> Self {
        let unit = |b: u8, c: u8| 0xD000 | (u16::from(b & 0x3F) << 6) | u16::from(c & 0x3F);
        let mut fragment = Self::default();
        if let [0xED, b @ 0xB0..=0xBF, c, rest @ ..] = bytes {
            (fragment.leading_low, bytes) = (Some(unit(*b, *c)), rest);
        }
        if let [rest @ .., 0xED, b @ 0xA0..=0xAF, c] = bytes {
            (fragment.trailing_high, bytes) = (Some(unit(*b, *c)), rest);
        }
        for chunk in bytes.utf8_chunks() {
            fragment.text.to_mut().push_str(chunk.valid());
            if chunk.invalid().first() == Some(&0xED) {
                fragment.text.to_mut().push(char::REPLACEMENT_CHARACTER);
            }
        }
        fragment
    }
}

impl<'a> From<Cow<'a, str>> for Fragment<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self { leading_low: None, text, trailing_high: None }
    }
}

impl<'a> From<&'a str> for Fragment<'a> {
    fn from(text: &'a str) -> Self {
        Cow::Borrowed(text).into()
    }
}

impl<'a> From<&'a String> for Fragment<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Fragment<'_> {
    fn from(text: String) -> Self {
        Cow::<str>::Owned(text).into()
    }
}

impl<'a> From<&'a Fragment<'_>> for Fragment<'a> {
    fn from(fragment: &'a Fragment<'_>) -> Self {
        fragment.borrowed()
    }
}

/// Turns the fragments of one block into whole characters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Joiner {
    high: Option<u16>,
}

impl Joiner {
    /// The characters that `next` completes. A half that ends it is held back; a half that has
    /// missed its mate becomes U+FFFD.
    #[inline]
    pub fn join<'f>(&mut self, next: &'f Fragment<'_>) -> Cow<'f, str> {
        if next.is_empty() || (self.high.is_none() && next.is_whole()) {
            return Cow::Borrowed(&next.text);
        }
        let halves = self.high.into_iter().chain(next.leading_low);
        self.high = next.trailing_high;
        let mended = char::decode_utf16(halves).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
        Cow::Owned(mended.chain(next.text.chars()).collect())
    }

    /// Whether half a character is held back.
    pub fn is_waiting(&self) -> bool {
        self.high.is_some()
    }

    /// Appends `next` to `text`, where U+FFFD stands for a held half until its mate arrives.
    #[inline]
    pub fn append(&mut self, text: &mut String, next: &Fragment<'_>) {
        if self.is_waiting() {
            text.pop();
        }
        text.push_str(&self.join(next));
        if self.is_waiting() {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
}

impl Serialize for Fragment<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.is_whole() {
            return out.serialize_str(&self.text);
        }
        let escape = |half: Option<u16>| half.map_or(String::new(), |unit| format!("\\u{unit:x}"));
        let quoted = serde_json::to_string(&self.text).map_err(ser::Error::custom)?;
        let inner = &quoted[1..quoted.len() - 1];
        let json = format!("\"{}{inner}{}\"", escape(self.leading_low), escape(self.trailing_high));
        RawValue::from_string(json).map_err(ser::Error::custom)?.serialize(out)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Fragment<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        // Asked for a string, serde_json would reject a lone surrogate.
        source.deserialize_bytes(FragmentVisitor)
    }
}

struct FragmentVisitor;

impl<'de> Visitor<'de> for FragmentVisitor {
    type Value = Fragment<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline]
    fn visit_borrowed_bytes<E: Error>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(str::from_utf8(bytes).map_or_else(|_| Fragment::from_wtf8(bytes), Fragment::from))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        FragmentVisitor.visit_borrowed_bytes(bytes).map(Fragment::into_owned)
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Fragment<'_> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
