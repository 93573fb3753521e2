//! Taking a native object apart. What is not taken stays behind, so that it can be kept.

use turnfold::json::{Map, Value};

use crate::loose::{boxed, count_of, text};

/// Takes the members of an object one by one. A member of another type is left where it is.
pub(crate) trait Members {
    /// Takes the member if `read` accepts it.
    fn take_with<T>(&mut self, key: &str, read: impl Fn(&mut Value) -> Option<T>) -> Option<T>;

    /// Takes a member that is not `null`.
    fn take_value(&mut self, key: &str) -> Option<Value> {
        self.take_with(key, |value| (!value.is_null()).then(|| value.take()))
    }

    /// Takes a string. An empty one means absent.
    fn take_text(&mut self, key: &str) -> Option<String> {
        let text = self.take_with(key, |value| match value {
            Value::String(text) => Some(std::mem::take(text)),
            _ => None,
        });
        text.filter(|text| !text.is_empty())
    }

    fn take_object(&mut self, key: &str) -> Option<Map> {
        self.take_with(key, |value| value.as_object_mut().map(std::mem::take))
    }

    fn take_list(&mut self, key: &str) -> Vec<Value> {
        self.take_with(key, |value| value.as_array_mut().map(std::mem::take)).unwrap_or_default()
    }

    fn take_flag(&mut self, key: &str) -> bool {
        self.take_with(key, |value| value.as_bool()).unwrap_or(false)
    }

    /// Takes a whole number, however a gateway spells it.
    fn take_count(&mut self, key: &str) -> Option<u64> {
        self.take_with(key, |value| count_of(value))
    }

    /// Reads a string that is not empty, and leaves it.
    fn text(&self, key: &str) -> Option<&str>;

    /// The members that were not taken and say something.
    fn rest(self) -> Map;
}

impl Members for Map {
    fn take_with<T>(&mut self, key: &str, read: impl Fn(&mut Value) -> Option<T>) -> Option<T> {
        let member = self.get_mut(key)?;
        let taken = read(member)?;
        // Removing a key would shift all those after it; `rest` drops the nulls at once.
        *member = Value::Null;
        Some(taken)
    }

    fn text(&self, key: &str) -> Option<&str> {
        text(self.get(key)?)
    }

    fn rest(mut self) -> Map {
        self.retain(|_, value| !value.is_null());
        self
    }
}

/// The members as an optional bag of an event: absent if there are none.
pub(crate) fn bag(members: Map) -> Option<Box<Map>> {
    boxed(members.rest())
}
