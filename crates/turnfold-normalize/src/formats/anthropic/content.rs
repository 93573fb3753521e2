//! Content that comes whole: the parts of a tool result, and blocks that have no deltas.

use turnfold::json::{Map, Value};
use turnfold::wire::{
    Base64Media, Block, CodeOutcome, CodeResultBlock, CompactionBlock, DocumentBlock, FileBlock,
    FileMedia, ImageBlock, LinkSource, Media, Opaque, OpaqueKind, ProviderRawBlock,
    SearchResultBlock, Source, TextBlock, ToolDone, ToolOutcome, UrlMedia,
};

use super::VENDOR;
use super::members::{Members, bag};
use crate::{Emitter, Msg, mcp};

pub(super) fn opaque(kind: OpaqueKind, value: String) -> Opaque {
    Opaque { provider: Some(VENDOR.into()), ..Opaque::new(kind, value) }
}

fn raw(value: impl Into<Value>) -> Block {
    ProviderRawBlock::new(VENDOR, value).into()
}

/// The blocks for a `content` member: a string, one part, or a list of parts.
pub(crate) fn blocks(content: Value) -> Vec<Block> {
    match content {
        Value::Null => Vec::new(),
        Value::String(text) => vec![Block::text(text)],
        Value::Array(parts) => parts.into_iter().flat_map(blocks).collect(),
        Value::Object(part) => blocks_of_part(part),
        other => vec![raw(other)],
    }
}

/// A part's own block if it has one, then a `provider-raw` block of the members that did not fit.
fn blocks_of_part(mut part: Map) -> Vec<Block> {
    let kind = part.text("type").unwrap_or_default().to_owned();
    let mut found = match kind.as_str() {
        "resource_link" => return mcp::blocks(part.into()),
        "web_fetch_result" => part.take_value("content").map(blocks).unwrap_or_default(),
        _ => Vec::from_iter(typed_block(&kind, &mut part)),
    };
    if found.is_empty() {
        return vec![raw(part)];
    }
    let rest = part.rest();
    if rest.keys().any(|key| key != "type") {
        found.push(raw(rest));
    }
    found
}

fn typed_block(kind: &str, part: &mut Map) -> Option<Block> {
    let string = |value: &mut Value| value.is_string().then(|| value.take());
    let mut words = |key| match part.take_with(key, string)? {
        Value::String(text) => Some(text),
        _ => None,
    };
    Some(match kind {
        "text" | "advisor_result" => TextBlock::new(words("text")?).into(),
        "code_execution_result" | "bash_code_execution_result" => {
            let output = words("stdout")?;
            let has_failed = part.get("return_code").is_some_and(|code| code != 0);
            let outcome = if has_failed { CodeOutcome::Failed } else { CodeOutcome::Ok };
            CodeResultBlock::new(outcome, output).into()
        }
        "image" => ImageBlock::new(part.take_with("source", media)?).into(),
        "document" => match part.take_with("source", media) {
            Some(source) => {
                DocumentBlock { title: part.take_text("title"), ..DocumentBlock::new(source) }
                    .into()
            }
            None => Block::text(part.get_mut("source")?.as_object_mut().and_then(plain_text)?),
        },
        "container_upload" => FileBlock::new(FileMedia::new(part.take_text("file_id")?)).into(),
        "web_search_result" => {
            let encrypted = part.take_text("encrypted_content");
            SearchResultBlock {
                url: part.take_text("url"),
                title: part.take_text("title"),
                page_age: part.take_text("page_age"),
                opaque: encrypted.map(|value| Box::new(opaque(OpaqueKind::Ciphertext, value))),
                ..SearchResultBlock::new()
            }
            .into()
        }
        "compaction" => {
            let encrypted = part.take_text("encrypted_content");
            let sealed = encrypted.map(|value| opaque(OpaqueKind::Ciphertext, value));
            let signed = || Some(opaque(OpaqueKind::Signature, part.take_text("signature")?));
            CompactionBlock {
                opaque: sealed.or_else(signed).map(Box::new),
                text: part.take_text("content"),
                provider: Some(VENDOR.into()),
                ..CompactionBlock::new()
            }
            .into()
        }
        _ => return None,
    })
}

fn plain_text(source: &mut Map) -> Option<String> {
    let text = (source.text("type")? == "text").then(|| source.take_text("data"))??;
    source.shift_remove("data");
    Some(text)
}

fn media(source: &mut Value) -> Option<Media> {
    let source = source.as_object()?;
    Some(match source.text("type")? {
        "base64" => Base64Media::new(source.text("media_type")?, source.text("data")?).into(),
        "url" => UrlMedia::new(source.text("url")?).into(),
        "file" => FileMedia::new(source.text("file_id")?).into(),
        _ => return None,
    })
}

/// The result in a `tool_result` block, or in that of a tool that the provider ran.
pub(crate) fn tool_result(call_id: String, mut block: Map) -> ToolDone {
    let content = block.take_value("content").unwrap_or_default();
    let reports_error = content["type"].as_str().is_some_and(|kind| kind.ends_with("_error"));
    let is_error = block.take_flag("is_error") || reports_error;
    let said = |key: &str| content[key].as_str().filter(|_| reports_error).map(String::from);
    let (error_code, error_text) = (said("error_code"), said("error_message"));
    ToolDone {
        outcome: Some(if is_error { ToolOutcome::Error } else { ToolOutcome::Ok }),
        is_error: Some(is_error),
        error_code,
        error_text,
        structured_content: block.take_value("structuredContent"),
        provider_metadata: bag(block),
        ..ToolDone::new(call_id, blocks(content))
    }
}

/// Delivers the result of a tool that the provider ran, and the pages that it found as sources.
pub(super) fn deliver(message: Msg, done: ToolDone, out: &mut Emitter<'_>) {
    let turn = out.turn_of(message);
    for (index, block) in done.content.iter().enumerate() {
        if let Block::SearchResult(SearchResultBlock { url: Some(url), title, .. }) = block {
            let link = LinkSource { title: title.clone(), ..LinkSource::new(url) };
            out.emit(turn, Source::new(format!("{}:{index}", done.tool_call_id), link));
        }
    }
    match out.find_call(&done.tool_call_id) {
        Some(_) => out.result_in(message, done, None),
        None => out.result(turn, done, None),
    }
}
