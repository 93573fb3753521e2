//! Reading the members of a rare frame that was parsed as a [`Value`], whatever its shape.

use turnfold::json::{Map, Number, Value};

/// Accessors for which a missing member, `null` and a member of another type are all absent.
pub(crate) trait Loose {
    /// The string at `key`, or `""`.
    fn text(&self, key: &str) -> &str;
    /// The string at `key`, unless it is empty.
    fn string(&self, key: &str) -> Option<String>;
    /// The number at `key`.
    fn number(&self, key: &str) -> Option<Number>;
    /// The items of the array at `key`.
    fn items(&self, key: &str) -> &[Value];
    /// Takes the member out, leaving `null`.
    fn pull(&mut self, key: &str) -> Value;
    /// Takes the object at `key` out, unless it is empty.
    fn pull_map(&mut self, key: &str) -> Option<Map>;
    /// Takes the items of the array at `key` out.
    fn pull_items(&mut self, key: &str) -> Vec<Value>;
    /// The members that are not `null` and not named in `known`.
    fn rest(self, known: &[&str]) -> Map;
}

impl Loose for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn string(&self, key: &str) -> Option<String> {
        Some(self.text(key)).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn number(&self, key: &str) -> Option<Number> {
        self[key].as_number().cloned()
    }

    fn items(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn pull(&mut self, key: &str) -> Value {
        self.get_mut(key).map(Value::take).unwrap_or_default()
    }

    fn pull_map(&mut self, key: &str) -> Option<Map> {
        let members = self.get_mut(key)?.as_object_mut()?;
        Some(std::mem::take(members)).filter(|members| !members.is_empty())
    }

    fn pull_items(&mut self, key: &str) -> Vec<Value> {
        self.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
    }

    fn rest(self, known: &[&str]) -> Map {
        let Value::Object(mut members) = self else { return Map::new() };
        members.retain(|key, value| !value.is_null() && !known.contains(&key.as_str()));
        members
    }
}

/// An object of those of these members that are not `null`.
pub(crate) fn members<const N: usize>(pairs: [(&str, Value); N]) -> Map {
    let present = pairs.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// A snake-case `key` in camel case.
pub(crate) fn camel_case(key: &str) -> String {
    let mut camel = String::with_capacity(key.len());
    for word in key.split('_').filter(|word| !word.is_empty()) {
        let mut letters = word.chars();
        if !camel.is_empty() {
            camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        }
        camel.push_str(letters.as_str());
    }
    camel
}
