//! Citations.

use serde::Deserialize;
use turnfold::json::{Map, Value};
use turnfold::wire::Citation;

/// The wire's names for native members. Others keep their own.
const NAMES: &[(&str, &str)] = &[
    ("cited_text", "citedText"),
    ("document_title", "title"),
    ("document_index", "documentIndex"),
    ("search_result_index", "documentIndex"),
    ("start_char_index", "startCharIndex"),
    ("end_char_index", "endCharIndex"),
    ("start_page_number", "startPage"),
    ("end_page_number", "endPage"),
    ("start_block_index", "startBlockIndex"),
    ("end_block_index", "endBlockIndex"),
    ("encrypted_index", "encryptedIndex"),
];

/// The citation, if it is of a known type and has what that type needs.
pub(super) fn citation(native: &Value) -> Option<Citation> {
    let native_type = native["type"].as_str()?;
    let kind = match native_type {
        "char_location" => "char",
        "page_location" => "page",
        "content_block_location" | "search_result_location" => "block",
        "web_search_result_location" => "url",
        _ => return None,
    };
    let mut members =
        Map::from_iter([("kind".into(), kind.into()), ("citedText".into(), "".into())]);
    // Two native types share the kind `block`, and the next request needs to know which it was.
    let keeps_type = native_type == "search_result_location";
    for (key, value) in native.as_object()? {
        if !value.is_null() && (key != "type" || keeps_type) {
            let renamed = NAMES.iter().find(|(from, _)| from == key);
            members.insert(renamed.map_or(key.as_str(), |(_, to)| to).into(), value.clone());
        }
    }
    if kind != "url" {
        members.insert("indexFrame".into(), "source".into());
    }
    Citation::deserialize(Value::Object(members)).ok()
}
