//! Readers for rows that a newer writer may have stored.

use serde::de::DeserializeOwned;

use crate::json::{self, Value};
use crate::wire::{Block, MemoryRecord, Message};

/// The part of some stored records that this version can read. Never store it in their place.
#[derive(Clone, Debug, PartialEq)]
pub struct View<T> {
    /// The records that could be read, in their order.
    pub records: Vec<T>,
    /// What was left out, in order. Inserting each at its pointer rebuilds what was stored.
    pub omitted: Vec<Omitted>,
}

/// A record or block that a reader left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Omitted {
    /// Its place in the list of records, such as `/2` or `/2/content/0`.
    pub pointer: String,
    /// Its value, as stored.
    pub raw: Value,
    /// Why it could not be read.
    pub reason: String,
}

/// Reads stored messages. A block that is not valid is left out of its message; a message that is
/// invalid in another way is left out whole.
pub fn read_messages(rows: impl IntoIterator<Item = Value>) -> View<Message> {
    read_each(rows, |row, pointer, omitted| {
        let content = row.get_mut("content").and_then(Value::as_array_mut).map(std::mem::take);
        match (decode(row), content) {
            (Ok(message), content) => {
                let blocks =
                    read_each(content.into_iter().flatten(), |raw, _, _| decode::<Block>(raw));
                let within = |it: Omitted| Omitted {
                    pointer: format!("{pointer}/content{}", it.pointer),
                    ..it
                };
                omitted.extend(blocks.omitted.into_iter().map(within));
                Ok(Message { content: blocks.records, ..message })
            }
            (Err(error), content) => {
                content.into_iter().for_each(|content| row["content"] = content.into());
                Err(error)
            }
        }
    })
}

/// Reads stored memory records, each whole or not at all.
pub fn read_memory(rows: impl IntoIterator<Item = Value>) -> View<MemoryRecord> {
    read_each(rows, |row, _, _| decode(row))
}

fn read_each<T>(
    rows: impl IntoIterator<Item = Value>,
    mut read: impl FnMut(&mut Value, &str, &mut Vec<Omitted>) -> serde_json::Result<T>,
) -> View<T> {
    let (mut records, mut omitted) = (Vec::new(), Vec::new());
    for (index, mut raw) in rows.into_iter().enumerate() {
        let pointer = format!("/{index}");
        match read(&mut raw, &pointer, &mut omitted) {
            Ok(record) => records.push(record),
            Err(error) => omitted.push(Omitted { pointer, raw, reason: error.to_string() }),
        }
    }
    View { records, omitted }
}

pub(super) fn decode<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    json::with_stack_for(json::depth_of(value), || T::deserialize(value))
}
