//! Captured messages, and usage.

use turnfold::json::Value;
use turnfold::wire::{
    Block, DataBlock, Opaque, OpaqueKind, ProviderRawBlock, ReasoningBlock, Usage,
};

use crate::loose::Loose;
use crate::media::{Payload, media_block};

/// A message is an object whose one key is its role.
pub(super) fn unwrap(mut message: Value, role: &str) -> Value {
    if message[role].is_object() { message.pull(role) } else { message }
}

/// Takes the blocks out of a message.
pub(super) fn content(row: &mut Value) -> impl Iterator<Item = Block> + use<> {
    row.pull_items("content").into_iter().map(block)
}

fn block(mut part: Value) -> Block {
    let reasoning = |text, kind, value: Option<String>| {
        let opaque = value.map(|value| Box::new(Opaque::new(kind, value)));
        ReasoningBlock { text, opaque, ..ReasoningBlock::new() }.into()
    };
    match part
        .as_object()
        .and_then(|members| members.iter().next())
        .map(|(key, inner)| (&**key, inner))
    {
        Some(("text", Value::String(text))) => Block::text(text),
        Some(("thinking", inner)) => reasoning(
            Some(inner.text("text").into()),
            OpaqueKind::Signature,
            inner.string("signature"),
        ),
        Some(("redacted_thinking", inner)) => {
            reasoning(None, OpaqueKind::Redacted, inner.string("data"))
        }
        Some(("image", inner)) => {
            let media_type = inner["mime_type"].as_str().unwrap_or("image/*");
            media_block(Payload::Url(inner.text("url").into()), media_type, None)
        }
        Some(("json", _)) => json(part.pull("json")),
        _ => ProviderRawBlock::new("tinyagents", part).into(),
    }
}

pub(super) fn json(value: Value) -> Block {
    DataBlock::new("json", value).into()
}

pub(super) fn usage(native: &Value) -> Option<Usage> {
    native.is_object().then(|| Usage {
        input_tokens: native.number("input_tokens"),
        output_tokens: native.number("output_tokens"),
        total_tokens: native.number("total_tokens"),
        cache_read_tokens: native.number("cache_read_tokens"),
        cache_write_tokens: native.number("cache_creation_tokens"),
        reasoning_tokens: native.number("reasoning_tokens"),
        ..Usage::new()
    })
}
