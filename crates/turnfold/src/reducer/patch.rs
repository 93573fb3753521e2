//! RFC 6902 patches, applied in place and undone on failure.
//!
//! The json-patch crate does not fit: its `test` tells 1 from 1.0, and it cannot stop a patch at
//! the step where the value outgrows the limits.

use std::io;

use jsonptr::Pointer;

use super::rules::VALUE_LIMIT;
use super::step::{Folded, Refusal, Response, park};
use crate::Rule;
use crate::json::{self, MAX_DEPTH, Map, Value};

/// The most bytes of JSON that a patch may make of a state or memory value.
pub const MAX_VALUE_BYTES: usize = 64 << 20;
/// How deep a patch may make it: any deeper and no event could carry it.
pub const MAX_VALUE_DEPTH: usize = MAX_DEPTH - 1;
/// How many JSON values a `copy` may leave in it. Small values take far more memory than text.
pub const MAX_COPIED_VALUES: usize = 2_000_000;

/// How large a value is, kept up to date so that no patch measures the whole.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    bytes: usize,
    values: usize,
}

impl Extent {
    fn of(value: &Value) -> Self {
        fn count(value: &Value) -> usize {
            1 + match value {
                Value::Array(items) => items.iter().map(count).sum(),
                Value::Object(members) => members.values().map(count).sum(),
                _ => 0,
            }
        }
        Self { bytes: json_len(value), values: count(value) }
    }

    fn grow(&mut self, by: Self) {
        *self = Self { bytes: self.bytes + by.bytes, values: self.values + by.values };
    }

    fn shrink(&mut self, by: Self) {
        *self = Self { bytes: self.bytes - by.bytes, values: self.values - by.values };
    }
}

fn json_len(value: &(impl serde::Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(0, |()| counter.0)
}

/// Applies a JSON Patch whole, or parks under `rule` and leaves the value as it was.
pub(crate) fn apply(
    root: &mut Value,
    extent: &mut Option<Extent>,
    patch: Value,
    rule: Rule,
) -> Folded<()> {
    let Value::Array(operations) = patch else { return park(rule, "the patch is not an array") };
    Edit::run(root, extent, |edit| {
        operations.into_iter().enumerate().try_for_each(|(index, operation)| {
            edit.operate(operation)
                .map_err(|fault| fault.refusal(rule, &format!("operation {index}")))
        })
    })
}

/// Sets each of `members` in the object `root`, or parks and leaves it as it was.
pub(crate) fn set_keys(root: &mut Value, extent: &mut Option<Extent>, members: Map) -> Folded<()> {
    let Some(deepest) = members.values().map(json::depth_of).max() else { return Ok(()) };
    Edit::run(root, extent, |edit| {
        let placed = members.into_iter().try_for_each(|(key, value)| {
            edit.place(&jsonptr::PointerBuf::from_tokens([key]), value, Put::Add)
        });
        // Only the end result is tested, since the order of the members means nothing.
        placed
            .and_then(|()| edit.test_limits(1 + deepest))
            .map_err(|fault| fault.refusal(VALUE_LIMIT, "the patch"))
    })
}

enum Fault {
    Fails(String),
    Exceeds(String),
}

impl Fault {
    fn refusal(self, rule: Rule, subject: &str) -> Box<Refusal> {
        match self {
            Self::Fails(why) => Response::Park.because(rule, format!("{subject} fails: {why}")),
            Self::Exceeds(limit) => {
                Response::Park.because(VALUE_LIMIT, format!("{subject} would leave {limit}"))
            }
        }
    }

    fn missing(path: &Pointer) -> Self {
        Self::Fails(format!("there is no place {:?}", path.as_str()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Put {
    Add,
    Replace,
}

/// One change to take back, at the path `.0`.
enum Undo {
    Remove(String),
    Put(String, Value, Put),
}

struct Edit<'v> {
    root: &'v mut Value,
    extent: Extent,
    log: Vec<Undo>,
}

impl<'v> Edit<'v> {
    fn run(
        root: &'v mut Value,
        extent: &mut Option<Extent>,
        work: impl FnOnce(&mut Self) -> Folded<()>,
    ) -> Folded<()> {
        let before = *extent.get_or_insert_with(|| Extent::of(root));
        let mut edit = Self { root, extent: before, log: Vec::new() };
        let outcome = work(&mut edit);
        match outcome {
            Ok(()) => *extent = Some(edit.extent),
            Err(_) => edit.roll_back(),
        }
        outcome
    }

    fn roll_back(mut self) {
        for undo in std::mem::take(&mut self.log).into_iter().rev() {
            let undone = match undo {
                Undo::Remove(path) => pointer(&path).and_then(|path| self.take(path).map(drop)),
                Undo::Put(path, value, how) => {
                    pointer(&path).and_then(|path| self.place(path, value, how))
                }
            };
            debug_assert!(undone.is_ok(), "each step is undone in the state that it left");
        }
    }

    fn operate(&mut self, operation: Value) -> Result<(), Fault> {
        let Value::Object(mut members) = operation else {
            return Err(Fault::Fails("it is not an object".into()));
        };
        // An operation has three members or so: a scan is quicker than hashing each name.
        let value = member_mut(&mut members, "value").map(Value::take);
        let value = value.ok_or_else(|| Fault::Fails("it has no `value`".into()));
        let text = |name: &str| {
            let text = members.iter().find(|(key, _)| *key == name).and_then(|(_, it)| it.as_str());
            text.ok_or_else(|| Fault::Fails(format!("its `{name}` is not a string")))
        };
        let path = pointer(text("path")?)?;
        match text("op")? {
            "add" => self.put(path, value?, Put::Add),
            "replace" => self.put(path, value?, Put::Replace),
            "remove" => self.remove(path),
            "move" => self.relocate(pointer(text("from")?)?, path),
            "copy" => self.copy(pointer(text("from")?)?, path),
            "test" if json::equal(self.get(path)?, &value?) => Ok(()),
            "test" => Err(Fault::Fails(format!("{:?} has another value", path.as_str()))),
            other => Err(Fault::Fails(format!("there is no operation {other:?}"))),
        }
    }

    fn get(&self, path: &Pointer) -> Result<&Value, Fault> {
        find(self.root, path).ok_or_else(|| Fault::missing(path))
    }

    fn relocate(&mut self, from: &Pointer, to: &Pointer) -> Result<(), Fault> {
        if from == to {
            return self.get(from).map(drop);
        }
        if to.as_str().strip_prefix(from.as_str()).is_some_and(|rest| rest.starts_with('/')) {
            return Err(Fault::Fails("it moves a value into itself".into()));
        }
        let value = self.get(from)?.clone();
        self.remove(from)?;
        self.put(to, value, Put::Add)
    }

    fn copy(&mut self, from: &Pointer, to: &Pointer) -> Result<(), Fault> {
        let source = self.get(from)?;
        if self.extent.values + Extent::of(source).values > MAX_COPIED_VALUES {
            return Err(Fault::Exceeds(format!("more than {MAX_COPIED_VALUES} JSON values")));
        }
        self.put(to, source.clone(), Put::Add)
    }

    fn put(&mut self, path: &Pointer, value: Value, how: Put) -> Result<(), Fault> {
        let depth = path.count() + json::depth_of(&value);
        self.place(path, value, how)?;
        self.test_limits(depth)
    }

    /// Tests the whole value after a write that reaches down to `depth`.
    fn test_limits(&self, depth: usize) -> Result<(), Fault> {
        if depth > MAX_VALUE_DEPTH {
            return Err(Fault::Exceeds(format!("a value more than {MAX_VALUE_DEPTH} levels deep")));
        }
        if self.extent.bytes > MAX_VALUE_BYTES {
            return Err(Fault::Exceeds(format!("more than {} MiB of JSON", MAX_VALUE_BYTES >> 20)));
        }
        Ok(())
    }

    fn place(&mut self, path: &Pointer, value: Value, how: Put) -> Result<(), Fault> {
        let mut added = Extent::of(&value);
        let undo = match (how, path.split_back()) {
            (Put::Replace, _) | (_, None) => {
                let place = find_mut(self.root, path);
                let old = std::mem::replace(place.ok_or_else(|| Fault::missing(path))?, value);
                Undo::Put(path.as_str().into(), old, Put::Replace)
            }
            (Put::Add, Some((parent, last))) => match find_mut(self.root, parent) {
                Some(Value::Object(members)) => {
                    let overhead = overhead(members.len(), Some(&last.decoded()));
                    match members.insert(last.decoded().into_owned(), value) {
                        Some(old) => Undo::Put(path.as_str().into(), old, Put::Replace),
                        None => {
                            added.bytes += overhead;
                            Undo::Remove(path.as_str().into())
                        }
                    }
                }
                Some(Value::Array(items)) => {
                    let index = if last.is_next() { Some(items.len()) } else { index(&last) };
                    let index = index.filter(|&index| index <= items.len());
                    let index = index.ok_or_else(|| Fault::missing(path))?;
                    added.bytes += overhead(items.len(), None);
                    items.insert(index, value);
                    Undo::Remove(format!("{parent}/{index}"))
                }
                _ => return Err(Fault::missing(path)),
            },
        };
        self.extent.grow(added);
        if let Undo::Put(_, old, _) = &undo {
            self.extent.shrink(Extent::of(old));
        }
        self.log.push(undo);
        Ok(())
    }

    fn remove(&mut self, path: &Pointer) -> Result<(), Fault> {
        let value = self.take(path)?;
        self.log.push(Undo::Put(path.as_str().into(), value, Put::Add));
        Ok(())
    }

    fn take(&mut self, path: &Pointer) -> Result<Value, Fault> {
        let (parent, last) =
            path.split_back().ok_or_else(|| Fault::Fails("it removes the whole value".into()))?;
        let taken = match find_mut(self.root, parent) {
            Some(Value::Object(members)) => {
                // Keys have no order on the wire, and keeping it would make each removal linear.
                let value = members.swap_remove(&*last.decoded());
                value.map(|value| (value, overhead(members.len(), Some(&last.decoded()))))
            }
            Some(Value::Array(items)) => index(&last)
                .filter(|&index| index < items.len())
                .map(|index| (items.remove(index), overhead(items.len(), None))),
            _ => None,
        };
        let (value, overhead) = taken.ok_or_else(|| Fault::missing(path))?;
        self.extent.shrink(Extent::of(&value));
        self.extent.bytes -= overhead;
        Ok(value)
    }
}

/// The bytes of key, colon and comma that a member takes beside `siblings` others.
fn overhead(siblings: usize, key: Option<&str>) -> usize {
    usize::from(siblings > 0) + key.map_or(0, |key| json_len(key) + 1)
}

fn pointer(text: &str) -> Result<&Pointer, Fault> {
    // No other event can put this member into a fold, where it would poison a JavaScript reader.
    if text.contains('_') && text.split('/').any(|token| token == "__proto__") {
        return Err(Fault::Fails(format!("{text:?} names the member `__proto__`")));
    }
    Pointer::parse(text).map_err(|_| Fault::Fails(format!("{text:?} is not a JSON Pointer")))
}

/// As `Value::pointer`, which allocates twice for each token.
fn find<'v>(root: &'v Value, path: &Pointer) -> Option<&'v Value> {
    path.tokens().try_fold(root, |value, token| match value {
        Value::Array(items) => items.get(index(&token)?),
        _ => value.get(&*token.decoded()),
    })
}

fn member_mut<'v>(members: &'v mut Map, name: &str) -> Option<&'v mut Value> {
    // Comparing a few keys is quicker than hashing one.
    if members.len() > 8 {
        return members.get_mut(name);
    }
    members.iter_mut().find(|(key, _)| *key == name).map(|(_, member)| member)
}

fn find_mut<'v>(root: &'v mut Value, path: &Pointer) -> Option<&'v mut Value> {
    path.tokens().try_fold(root, |value, token| match value {
        Value::Array(items) => items.get_mut(index(&token)?),
        Value::Object(members) => member_mut(members, &token.decoded()),
        _ => None,
    })
}

fn index(token: &jsonptr::Token<'_>) -> Option<usize> {
    match token.to_index().ok()? {
        jsonptr::index::Index::Num(index) => Some(index),
        jsonptr::index::Index::Next => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reducer::rules::STATE_PATCH;

    #[test]
    fn the_tracked_size_is_the_size_of_the_json() {
        let (mut value, mut extent) = (json!({"a": [1, 2], "é\"": {}}), None);
        for operation in [
            json!({"op": "add", "path": "/é\"/k", "value": "x\n"}),
            json!({"op": "copy", "from": "/a", "path": "/a/-"}),
            json!({"op": "move", "from": "/a/0", "path": "/b~1c"}),
            json!({"op": "add", "path": "/a", "value": [[]]}),
            json!({"op": "remove", "path": "/a/0"}),
            json!({"op": "remove", "path": "/é\"/k"}),
            json!({"op": "replace", "path": "", "value": [null]}),
        ] {
            apply(&mut value, &mut extent, json!([operation]), STATE_PATCH).unwrap();
            assert_eq!(extent.unwrap().bytes, value.to_string().len(), "{value}");
            assert_eq!(extent.unwrap().values, Extent::of(&value).values, "{value}");
        }
    }

    #[test]
    fn a_key_replace_is_measured_once_whatever_the_order_of_its_members() {
        let before = json!({"old": "tide", "new": ""});
        for (patch, fits) in [
            (json!({"new": "tide", "old": ""}), true),
            (json!({"old": "", "new": "tide"}), true),
            (json!({"new": "tides", "old": ""}), false),
            (json!({"old": "", "new": "tides"}), false),
        ] {
            let mut value = before.clone();
            let mut full = Some(Extent { bytes: MAX_VALUE_BYTES, ..Extent::of(&value) });
            let outcome = set_keys(&mut value, &mut full, patch.as_object().unwrap().clone());
            assert_eq!(outcome.is_ok(), fits, "{patch}");
            assert_eq!(&value, if fits { &patch } else { &before });
        }
    }
}
