//! The content of an MCP tool result, as blocks.

use serde::Deserialize;
use turnfold::json::{Map, Value};
use turnfold::wire::{Block, ProviderRawBlock, ResourceLinkBlock};

use crate::loose::Loose;
use crate::media::{Payload, media_block};

const LINK_MEMBERS: [&str; 8] =
    ["uri", "name", "title", "description", "mimeType", "size", "annotations", "_meta"];

/// The blocks for one part of a result's `content`. What does not fit becomes `provider-raw`.
pub(crate) fn blocks(part: Value) -> Vec<Block> {
    let block = match (part.text("type"), part.string("data")) {
        ("resource_link", _) if part["uri"].is_string() => return link(part),
        ("text" | "resource", _) => Block::deserialize(&part).ok(),
        ("image" | "audio", Some(data)) => {
            Some(media_block(Payload::Base64(data), part.text("mimeType"), None))
        }
        _ => None,
    };
    vec![block.unwrap_or_else(|| ProviderRawBlock::new("mcp", part).into())]
}

/// One `resource-link`, then one `provider-raw` if any member is unknown or of the wrong type.
fn link(part: Value) -> Vec<Block> {
    let fits = |(key, value): &(String, Value)| {
        let alone = Map::from_iter([("uri".into(), "".into()), (key.clone(), value.clone())]);
        LINK_MEMBERS.contains(&key.as_str()) && ResourceLinkBlock::deserialize(&alone).is_ok()
    };
    let (fitting, rest): (Map, Map) = part.rest(&["type"]).into_iter().partition(fits);
    let link = ResourceLinkBlock::deserialize(&fitting).ok().map(Block::from);
    let rest = (!rest.is_empty()).then(|| ProviderRawBlock::new("mcp", rest).into());
    link.into_iter().chain(rest).collect()
}
