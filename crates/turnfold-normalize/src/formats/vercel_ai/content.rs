//! Text, reasoning, sources, files and data parts.

use base64::Engine;
use turnfold::json::{Map, Value};
use turnfold::wire::{
    Block, Bounds, Citation, ContentBlock, DataBlock, DocumentSource, Fragment, IndexFrame,
    IndexUnit, LinkSource, OffsetCitation, Opaque, OpaqueKind, ProviderRawBlock, ReasoningStart,
    Role, Source, SourcePayload, TextStart, UrlCitation,
};

use super::Run;
use crate::deviation::{NATIVE_ORDER, NATIVE_REPEAT};
use crate::loose::{Loose, members};
use crate::media::{Payload, media_block};
use crate::secrets::remove_credit_tokens;
use crate::{Emitter, Speaker, Stream};

/// Text and reasoning each have ids of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Reasoning,
}

impl Kind {
    fn of(part: &Value) -> Self {
        if part.text("type").starts_with("text") { Self::Text } else { Self::Reasoning }
    }
}

/// The members under which providers put what a reasoning block needs for a replay.
const OPAQUE_MEMBERS: [(&str, OpaqueKind); 4] = [
    ("signature", OpaqueKind::Signature),
    ("thoughtSignature", OpaqueKind::Signature),
    ("redactedData", OpaqueKind::Redacted),
    ("reasoningEncryptedContent", OpaqueKind::Encrypted),
];

impl Run {
    pub(super) fn start_block(&mut self, mut part: Value, out: &mut Emitter<'_>) {
        let (kind, metadata) = (Kind::of(&part), part.pull_map("providerMetadata"));
        if let Some(&earlier) = self.streams[kind as usize].get(part.text("id")) {
            out.forgive(NATIVE_REPEAT, "a block starts again before its end");
            out.end_stream(earlier);
        }
        self.open_block(kind, part.text("id"), metadata, out);
    }

    fn open_block(
        &mut self,
        kind: Kind,
        id: &str,
        metadata: Option<Map>,
        out: &mut Emitter<'_>,
    ) -> Stream {
        let (message, provider_metadata) = (self.message(out), metadata.map(Box::new));
        let stream = match (kind, provider_metadata) {
            (Kind::Text, provider_metadata) => {
                let phase = provider_metadata.as_deref().and_then(phase);
                out.open_text(
                    message,
                    TextStart { phase, provider_metadata, ..TextStart::new("") },
                    None,
                )
            }
            (Kind::Reasoning, metadata) => {
                let stream = out.open_reasoning(message, ReasoningStart::new(""), None);
                out.end_mut(stream).provider_metadata = metadata;
                stream
            }
        };
        self.streams[kind as usize].insert(id.to_owned(), stream);
        stream
    }

    #[inline]
    pub(super) fn append(
        &mut self,
        kind: Kind,
        id: &str,
        text: Fragment<'_>,
        metadata: Option<Map>,
        out: &mut Emitter<'_>,
    ) {
        let stream = self.streams[kind as usize].get(id).copied().unwrap_or_else(|| {
            out.forgive(NATIVE_ORDER, format!("a delta comes for {id:?}, which is not open"));
            self.open_block(kind, id, None, out)
        });
        out.append(stream, text);
        if let Some(metadata) = metadata {
            add_metadata(stream, metadata, out);
        }
    }

    pub(super) fn end_block(&mut self, mut part: Value, out: &mut Emitter<'_>) {
        let kind = Kind::of(&part);
        let Some(stream) = self.streams[kind as usize].remove(part.text("id")) else {
            out.forgive(NATIVE_ORDER, "a block ends that is not open");
            return out.carry(self.turn, part.text("type"), part.clone());
        };
        if let Some(metadata) = part.pull_map("providerMetadata") {
            add_metadata(stream, metadata, out);
        }
        part.items("citations").iter().for_each(|native| out.cite(stream, citation(native)));
        let metadata = out.end_mut(stream).provider_metadata.as_deref();
        if let Some((opaque, item_id)) =
            metadata.filter(|_| kind == Kind::Reasoning).and_then(opaque)
        {
            out.opaque(stream, opaque, item_id);
        }
        out.end_stream(stream);
    }

    pub(super) fn source(&mut self, mut part: Value, out: &mut Emitter<'_>) {
        let title = part.string("title");
        let payload: SourcePayload = match part.string("url") {
            Some(url) => LinkSource { title, ..LinkSource::new(url) }.into(),
            None => {
                let (media_type, filename) = (part.string("mediaType"), part.string("filename"));
                DocumentSource { media_type, title, filename, ..DocumentSource::new() }.into()
            }
        };
        let id = part.string("sourceId").or(part.string("id")).unwrap_or_default();
        let provider_metadata = part.pull_map("providerMetadata").map(Box::new);
        out.emit(self.turn, Source { provider_metadata, ..Source::new(id, payload) });
    }

    pub(super) fn file(&mut self, part: Value, out: &mut Emitter<'_>) {
        let message = self.message(out);
        out.block(message, file(part));
    }

    pub(super) fn data(&mut self, mut part: Value, out: &mut Emitter<'_>) {
        let data = part.pull("data");
        let name = part.text("type").strip_prefix("data-").unwrap_or_default();
        let block = DataBlock { id: part.string("id"), ..DataBlock::new(name, data) };
        if part["transient"] == true {
            return out.emit(
                self.turn,
                ContentBlock { transient: Some(true), ..ContentBlock::new(block) },
            );
        }
        let message = self.message(out);
        out.block(message, block);
    }

    pub(super) fn steer(&mut self, mut part: Value, out: &mut Emitter<'_>) {
        self.end_message(out);
        let message = out.open_message(self.turn, Speaker::new(Role::User));
        let mut native = part.pull("message");
        out.say(message, native.text("content"));
        for piece in native.pull_items("content").into_iter().chain(part.pull_items("parts")) {
            let is_text = piece["type"] == "text";
            out.block(message, if is_text { Block::text(piece.text("text")) } else { file(piece) });
        }
        out.metadata(message, members([("steeringId", part.pull("id"))]));
        out.end_message(message, None);
    }
}

/// Keeps a delta's or an end's metadata for the block's end. The SDK lets the latest win.
fn add_metadata(stream: Stream, mut metadata: Map, out: &mut Emitter<'_>) {
    metadata.values_mut().for_each(remove_credit_tokens);
    let end = out.end_mut(stream);
    end.phase = phase(&metadata).or(end.phase.take());
    end.provider_metadata.get_or_insert_default().extend(metadata);
}

fn phase(metadata: &Map) -> Option<String> {
    metadata.values().any(|provider| provider["phase"] == "commentary").then(|| "interim".into())
}

fn opaque(metadata: &Map) -> Option<(Opaque, Option<String>)> {
    metadata.iter().find_map(|(provider, own)| {
        let found = |(key, kind): &(&str, OpaqueKind)| Some(Opaque::new(*kind, own.string(key)?));
        let opaque = OPAQUE_MEMBERS.iter().find_map(found)?;
        Some((Opaque { provider: Some(provider.clone()), ..opaque }, own.string("itemId")))
    })
}

fn citation(native: &Value) -> Citation {
    let (source, cited) = (&native["source"], native.text("citedText"));
    let (start_index, end_index) = (native.number("startIndex"), native.number("endIndex"));
    let (id, title, index_frame) =
        (source.string("id"), source.string("title"), Some(IndexFrame::Response));
    if let Some(url) = source.string("url") {
        let cite = UrlCitation::new(cited, url);
        return UrlCitation { start_index, end_index, source: id, title, index_frame, ..cite }
            .into();
    }
    let (start, end) = (start_index.unwrap_or(0.into()), end_index.unwrap_or(0.into()));
    let ids = Vec::from_iter(id);
    let cite = OffsetCitation::new(cited, start, end, ids, IndexUnit::Char, Bounds::HalfOpen);
    OffsetCitation { title, index_frame, ..cite }.into()
}

/// A UI file has a URL. A generated one has its bytes in whichever form the SDK last held them.
fn file(mut part: Value) -> Block {
    let file = part.get("file").unwrap_or(&part);
    let encoded = || {
        file.string("base64Data")
            .or(file.string("base64"))
            .or_else(|| base64(&file["uint8ArrayData"]))
    };
    let Some(payload) =
        file.string("url").map(Payload::Url).or_else(|| encoded().map(Payload::Base64))
    else {
        return ProviderRawBlock::new("vercel", part).into();
    };
    let mut block = media_block(payload, file.text("mediaType"), file.string("filename"));
    let marker =
        (part["type"] == "reasoning-file").then(|| members([("vercel/reasoning", true.into())]));
    let extras = (part.pull_map("providerMetadata").map(Box::new), marker.map(Box::new));
    match &mut block {
        Block::Image(it) => (it.provider_metadata, it.meta) = extras,
        Block::Audio(it) => (it.provider_metadata, it.meta) = extras,
        Block::File(it) => (it.provider_metadata, it.meta) = extras,
        _ => {}
    }
    block
}

/// JSON spells a `Uint8Array` as an object keyed by index, and a Node `Buffer` as a list in `data`.
fn base64(bytes: &Value) -> Option<String> {
    let byte = |value: &Value| u8::try_from(value.as_u64()?).ok();
    let bytes: Option<Vec<u8>> = match bytes["data"].as_array() {
        Some(list) => list.iter().map(byte).collect(),
        None => (0..bytes.as_object()?.len()).map(|at| byte(&bytes[at.to_string()])).collect(),
    };
    bytes.map(|bytes| base64::engine::general_purpose::STANDARD.encode(bytes))
}
