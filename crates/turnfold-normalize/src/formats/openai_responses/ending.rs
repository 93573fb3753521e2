//! The response object of a terminal event: how the turn ends, and what else it reports.

use std::collections::BTreeMap;

use turnfold::json::Value;
use turnfold::wire::{FinishReason, TurnDone};

use crate::formats::openai::{Waiting, add_flagged, success};
use crate::loose::{Loose, is_blank, text};
use crate::{Ending, Failure};

/// The members of a response that are mapped, or that only echo the request.
pub(super) const NOT_NOTED: &[&str] = &[
    "id",
    "object",
    "model",
    "status",
    "error",
    "output",
    "output_text",
    "usage",
    "created_at",
    "completed_at",
    "background",
    "frequency_penalty",
    "include",
    "input",
    "instructions",
    "max_output_tokens",
    "max_tool_calls",
    "parallel_tool_calls",
    "presence_penalty",
    "prompt",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "reasoning",
    "safety_identifier",
    "store",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_logprobs",
    "top_p",
    "truncation",
    "user",
];

/// How a response with this status ends its turn.
pub(super) fn of(status: &str, response: &Value, has_refused: bool, waiting: &[Waiting]) -> Ending {
    let why = text(&response["incomplete_details"]["reason"]);
    let (reason, raw) = match (status, why) {
        _ if !is_blank(&response["error"]) => {
            return Failure::from_error(&response["error"]).into();
        }
        ("failed", _) => return Failure::new("the response failed").into(),
        ("cancelled", _) => return Ending::Abort(status.into()),
        (_, Some("max_output_tokens" | "max_tokens" | "length")) => {
            (FinishReason::TokenLimit, None)
        }
        (_, Some("content_filter")) => (FinishReason::SafetyBlocked, None),
        ("completed", _) => (FinishReason::Stop, None),
        ("", _) => (FinishReason::Unknown, None),
        _ => (FinishReason::Other, Some(why.unwrap_or(status).to_owned())),
    };
    let mut safety = BTreeMap::new();
    for filter in response.items("content_filters") {
        add_flagged(&filter["content_filter_results"], &mut safety);
    }
    let safety = (!safety.is_empty()).then(|| safety.into_values().collect());
    TurnDone { finish_reason_raw: raw, safety, ..success(reason, has_refused, waiting) }.into()
}
