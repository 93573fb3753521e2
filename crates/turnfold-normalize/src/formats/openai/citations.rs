//! Annotations as citations on the text, and as sources on the turn.

use foldhash::HashSet;
use turnfold::json::Value;
use turnfold::wire::{
    Bounds, Citation, DocumentSource, Fragment, IndexFrame, IndexUnit, Joiner, LinkSource,
    OffsetCitation, ProviderRawBlock, Source, SourcePayload, UrlCitation,
};

use super::{VENDOR, rest};
use crate::loose::{Loose, text};
use crate::{Emitter, Msg, Stream, Turn};

/// Keeps the output linear in the input, however many citations span a long text.
const MAX_QUOTED_CHARS: usize = 4096;

/// The sources that a turn has been given, so that each is given once.
#[derive(Default)]
pub(crate) struct Sources(HashSet<String>);

impl Sources {
    /// Adds a page or a file, described by an object or by a bare URL, and returns its id.
    pub fn add(
        &mut self,
        turn: Turn,
        found: &Value,
        position: Option<usize>,
        out: &mut Emitter<'_>,
    ) -> Option<String> {
        let url = text(found).or(text(&found["url"]));
        let id = url.or(text(&found["file_id"])).or(text(&found["filepath"]))?;
        if self.0.insert(id.to_owned()) {
            let (title, filename) = (found.string("title"), found.string("filename"));
            let payload: SourcePayload = match url {
                Some(url) => LinkSource { title, ..LinkSource::new(url) }.into(),
                None => DocumentSource { title, filename, ..DocumentSource::new() }.into(),
            };
            let used = ["url", "title", "filename", "start_index", "end_index", "index"];
            let (provider_metadata, chunk_index) = (rest(found, &used), position.map(Into::into));
            out.emit(turn, Source { provider_metadata, chunk_index, ..Source::new(id, payload) });
        }
        Some(id.to_owned())
    }
}

/// A text so far, and the annotations that wait for it to be complete.
#[derive(Default)]
pub(crate) struct Quotes {
    text: String,
    joiner: Joiner,
    /// The first `indexed` bytes of the text, as the characters that offsets count.
    chars: Vec<char>,
    indexed: usize,
    waiting: Vec<(Value, String)>,
    seen: HashSet<String>,
}

impl Quotes {
    /// The text so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds to the text.
    #[inline]
    pub fn push(&mut self, fragment: &Fragment<'_>) {
        self.text.push_str(&self.joiner.join(fragment));
    }

    /// Takes an annotation, unless it has been seen. Its source goes out at once.
    pub fn annotate(
        &mut self,
        annotation: &Value,
        message: Msg,
        sources: &mut Sources,
        out: &mut Emitter<'_>,
    ) {
        // Chat Completions wraps the members in an object that is named after the type.
        let wrapped = &annotation[annotation.text("type")];
        let found = if wrapped.is_object() { wrapped } else { annotation };
        let mut identity = found.clone();
        identity.sort_all_objects();
        if annotation.is_null() || !self.seen.insert(identity.to_string()) {
            return;
        }
        match sources.add(out.turn_of(message), found, None, out) {
            Some(source_id) => self.waiting.push((identity, source_id)),
            None => out.block(message, ProviderRawBlock::new(VENDOR, annotation.clone())),
        }
    }

    /// Whether any annotation has yet to become a citation.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Puts the waiting annotations on the block.
    pub fn cite(&mut self, stream: Stream, out: &mut Emitter<'_>) {
        for (annotation, source_id) in std::mem::take(&mut self.waiting) {
            out.cite(stream, self.citation(&annotation, source_id));
        }
    }

    fn citation(&mut self, annotation: &Value, source_id: String) -> Citation {
        let offset = |key: &str| annotation[key].as_u64().or(annotation["index"].as_u64());
        let span = offset("start_index").zip(offset("end_index"));
        let (start, end) = span.unwrap_or_default();
        let (quoted, index_frame) = (self.quote(start, end), span.map(|_| IndexFrame::Response));
        let (unit, bounds) = (IndexUnit::Char, Bounds::HalfOpen);
        if annotation["url"] == source_id.as_str() {
            return Citation::Url(UrlCitation {
                start_index: span.map(|_| start.into()),
                end_index: span.map(|_| end.into()),
                unit: span.map(|_| unit),
                bounds: span.map(|_| bounds),
                title: annotation.string("title"),
                index_frame,
                ..UrlCitation::new(quoted, source_id)
            });
        }
        let citation = OffsetCitation::new(quoted, start, end, vec![source_id], unit, bounds);
        OffsetCitation { title: annotation.string("filename"), index_frame, ..citation }.into()
    }

    fn quote(&mut self, start: u64, end: u64) -> String {
        self.chars.extend(self.text[self.indexed..].chars());
        self.indexed = self.text.len();
        let [start, end] = [start, end].map(|at| at.min(self.chars.len() as u64) as usize);
        self.chars[start..end.max(start)].iter().take(MAX_QUOTED_CHARS).collect()
    }
}
