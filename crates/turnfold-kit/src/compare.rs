//! Compares JSON the way the spec does: members in any order, numbers by value.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use turnfold::json::{self, Value};

use crate::text::{head, tail};

/// The first place at which two JSON values differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Difference {
    /// A JSON Pointer to the place.
    pub path: String,
    /// The value that should be there, as shortened JSON text, or `(absent)`.
    pub expected: String,
    /// The value that is there, in the same form.
    pub actual: String,
}

impl Difference {
    /// Finds the first difference. `root` is the pointer to the two values themselves.
    pub fn find(root: &str, expected: &Value, actual: &Value) -> Option<Self> {
        let mut steps = Vec::new();
        let (expected, actual) = descend(Some(expected), Some(actual), &mut steps)?;
        let escaped = steps
            .iter()
            .rev()
            .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")));
        Some(Self::between(root.to_owned() + &escaped.collect::<String>(), expected, actual))
    }

    /// Describes two values that are known to differ, keeping the first differing character in
    /// view.
    pub(crate) fn between(path: String, expected: Option<&Value>, actual: Option<&Value>) -> Self {
        let [expected, actual] =
            [expected, actual].map(|value| value.map_or("(absent)".into(), Value::to_string));
        let same = expected.chars().zip(actual.chars()).take_while(|(left, right)| left == right);
        let shared = same.map(|(character, _)| character.len_utf8()).sum();
        let window = |text: &str| tail(&text[..shared], 40) + &head(&text[shared..], 120);
        Self { path, expected: window(&expected), actual: window(&actual) }
    }

    /// The path without its array indexes, which failures with one cause have in common.
    pub(crate) fn shape(&self) -> String {
        self.path
            .split('/')
            .filter(|step| step.parse::<usize>().is_err())
            .collect::<Vec<_>>()
            .join("/")
    }
}

type Pair<'a> = (Option<&'a Value>, Option<&'a Value>);

/// Returns the differing leaves, and leaves the way to them in `steps`, innermost first.
fn descend<'a>(
    expected: Option<&'a Value>,
    actual: Option<&'a Value>,
    steps: &mut Vec<String>,
) -> Option<Pair<'a>> {
    match (expected, actual) {
        (Some(Value::Object(left)), Some(Value::Object(right))) => {
            left.keys().chain(right.keys().filter(|key| !left.contains_key(*key))).find_map(|key| {
                descend(left.get(key), right.get(key), steps).inspect(|_| steps.push(key.clone()))
            })
        }
        (Some(Value::Array(left)), Some(Value::Array(right))) => (0..left.len().max(right.len()))
            .find_map(|index| {
                descend(left.get(index), right.get(index), steps)
                    .inspect(|_| steps.push(index.to_string()))
            }),
        (Some(left), Some(right)) if json::equal(left, right) => None,
        _ => Some((expected, actual)),
    }
}

/// Reads an implementation's JSON text as it is: deep values are allowed, and half a surrogate pair
/// is not mended.
pub(crate) fn read_value(text: &str) -> Result<Value, json::Error> {
    serde_json::from_str(text).or_else(|_| {
        // Only for its depth limit, which makes the recursion below safe.
        json::parse::<Value>(text, json::MAX_STORED_DEPTH)?;
        let mut source = serde_json::Deserializer::from_str(text);
        source.disable_recursion_limit();
        Ok(Value::deserialize(&mut source)?)
    })
}

/// Members that hold a model's or a tool's own data, in which an `id` is content.
const PAYLOADS: [&str; 6] = ["input", "structuredContent", "uiData", "data", "state", "value"];

/// Replaces each id in a fold by the order of its first appearance, since a normalizer may mint
/// random ones.
pub(crate) fn rename_ids(fold: &mut Value) {
    fn walk(value: &mut Value, is_id: bool, names: &mut HashMap<String, usize>) {
        match value {
            Value::String(id) if is_id => {
                let next = names.len() + 1;
                *id = format!("id-{}", names.entry(std::mem::take(id)).or_insert(next));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, is_id, names)),
            Value::Object(members) => {
                for (key, member) in
                    members.iter_mut().filter(|(key, _)| !PAYLOADS.contains(&key.as_str()))
                {
                    walk(member, key == "id" || key.ends_with("Id") || key.ends_with("Ids"), names);
                }
            }
            _ => {}
        }
    }
    walk(fold, false, &mut HashMap::new());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(expected: Value, actual: Value) -> Option<String> {
        Difference::find("", &expected, &actual).map(|difference| difference.path)
    }

    #[test]
    fn member_order_and_number_spelling_do_not_count() {
        assert_eq!(path(json!({"a": 1, "b": [2.0, -0.0]}), json!({"b": [2, 0], "a": 1.0})), None);
    }

    #[test]
    fn a_rounded_integer_differs() {
        assert_eq!(
            path(json!([9_007_199_254_740_993_u64]), json!([9_007_199_254_740_992.0])).as_deref(),
            Some("/0")
        );
    }

    #[test]
    fn absent_null_and_extra_members_differ() {
        assert_eq!(
            path(json!({"a/b": {"c": null}}), json!({"a/b": {}})).as_deref(),
            Some("/a~1b/c")
        );
        assert_eq!(path(json!({"a": [1]}), json!({"a": [1, 2]})).as_deref(), Some("/a/1"));
        assert_eq!(path(json!({}), json!({"z": 1})).as_deref(), Some("/z"));
    }

    #[test]
    fn a_long_text_is_shown_around_the_difference() {
        let [expected, actual] =
            ["é", "?"].map(|middle| json!("a".repeat(5000) + middle + &"z".repeat(5000)));
        let difference = Difference::find("", &expected, &actual).unwrap();
        assert!(
            difference.expected.contains("aéz")
                && difference.actual.contains("a?z")
                && difference.actual.len() < 200
        );
    }

    #[test]
    fn renaming_keeps_references_and_content() {
        let renamed = |mut fold: Value| {
            rename_ids(&mut fold);
            fold
        };
        let fold = |turn, reference, content| {
            renamed(json!([{"turnId": turn}, {"turnId": reference, "input": {"id": content}}]))
        };
        assert_eq!(fold("a", "a", "x"), fold("b", "b", "x"));
        assert_ne!(fold("a", "a", "x"), fold("a", "b", "x"));
        assert_ne!(fold("a", "a", "x"), fold("a", "a", "y"));
    }
}
