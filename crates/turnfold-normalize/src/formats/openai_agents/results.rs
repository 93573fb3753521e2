//! A tool's output item, as a result with its channels and its outcome.

use turnfold::json::{Map, Value};
use turnfold::wire::{Block, ToolDone, ToolOutcome};

use crate::formats::openai::rest;
use crate::formats::openai_responses::of_output;

/// What the SDK tells the model in place of a result. It leaves no other trace of either case.
const REJECTED: &str = "Tool execution was not approved.";
const FAILED: &str = "An error occurred while running the tool.";

/// The result and its `_meta`. `is_marked_if_run` says that the call needed approval, and that this
/// version of the SDK sets `executionStatus` on a call that it ran.
pub(super) fn of(
    id: &str,
    item: &Value,
    raw: &Value,
    is_marked_if_run: bool,
) -> (ToolDone, Option<Map>) {
    let mut done = of_output(id, raw);
    let custom =
        if item["customData"].is_null() { &item["custom_data"] } else { &item["customData"] };
    let words = match done.content.first() {
        Some(Block::Text(block)) => Some(block.text.clone()),
        _ => raw["output"][0]["stderr"].as_str().map(str::to_owned),
    };
    let says = |stock| words.as_ref().is_some_and(|words| words.starts_with(stock));
    if item["executionStatus"] != "executed" && (is_marked_if_run || says(REJECTED)) {
        (done.outcome, done.is_error) = (Some(ToolOutcome::Denied), None);
    } else if done.outcome == Some(ToolOutcome::Error) || custom["isError"] == true || says(FAILED)
    {
        (done.outcome, done.is_error) = (Some(ToolOutcome::Error), Some(true));
        done.error_text = done.error_text.or(words);
    }
    let meta = custom["_meta"].as_object().cloned();
    let structured = Some(custom["structuredContent"].clone()).filter(|value| !value.is_null());
    match custom["_meta"]["ui"].is_null() {
        true => done.structured_content = structured,
        false => done.ui_data = structured,
    }
    done.side_data =
        rest(custom, &["_meta", "structuredContent", "isError"]).map(|rest| (*rest).into());
    done.provider_metadata =
        rest(raw, &["type", "name", "call_id", "status", "output", "result", "tools"]);
    (done, meta)
}
