//! Citations, and the sources that they point to.

use serde::{Deserialize, Serialize};

use super::{Media, closed_set, record, tagged};
use crate::json::{Map, Number};

/// A [`record!`] with the members that every citation has.
macro_rules! citation {
    ($(#[$attr:meta])* $name:ident { $($required:tt)* } $(optional { $($optional:tt)* })?) => {
        record! {
            $(#[$attr])* $name {
                /// The words that are cited.
                cited_text: String,
                $($required)*
            } optional {
                $($($optional)*)?
                /// The name or address of what is cited.
                source: String,
                /// Its title.
                title: String,
                /// How sure the provider is.
                confidence: Confidence,
                /// How sure the provider is of each source.
                confidence_scores: Vec<Number>,
                /// A reference that must go back to the provider byte for byte.
                encrypted_index: String,
                /// The text that the positions count in.
                index_frame: IndexFrame,
            }
        }
    };
}

tagged! {
    /// Ties text to what supports it.
    Citation by "kind" {
        /// A range of characters in a document.
        Char(CharCitation) = "char",
        /// A range of pages in a document.
        Page(PageCitation) = "page",
        /// A range of blocks in a document.
        Block(BlockCitation) = "block",
        /// A web page.
        Url(UrlCitation) = "url",
        /// A range of the response, tied to the turn's sources.
        Offset(OffsetCitation) = "offset",
    }
}

citation! {
    /// Cites a range of characters in a document of the request.
    CharCitation {
        /// Which document.
        document_index: Number,
        /// Where the range starts.
        start_char_index: Number,
        /// Where it ends.
        end_char_index: Number,
    } optional {
        /// What the positions count.
        unit: IndexUnit,
        /// Whether the end is inside the range.
        bounds: Bounds,
    }
}

citation! {
    /// Cites a range of pages in a document of the request.
    PageCitation {
        /// Which document.
        document_index: Number,
        /// Where the range starts.
        start_page: Number,
        /// Where it ends.
        end_page: Number,
    }
}

citation! {
    /// Cites a range of blocks in a document of the request.
    BlockCitation {
        /// Which document.
        document_index: Number,
        /// Where the range starts.
        start_block_index: Number,
        /// Where it ends.
        end_block_index: Number,
    }
}

citation! {
    /// Cites a web page.
    UrlCitation {
        /// Its address. Untrusted.
        url: String,
    } optional {
        /// Where the supported text starts.
        start_index: Number,
        /// Where it ends.
        end_index: Number,
        /// What the positions count.
        unit: IndexUnit,
        /// Whether the end is inside the range.
        bounds: Bounds,
    }
}

citation! {
    /// Ties a range of the response to sources of the turn.
    OffsetCitation {
        /// Where the range starts.
        start_index: Number,
        /// Where it ends.
        end_index: Number,
        /// The `sourceId` of each source.
        source_ids: Vec<String>,
        /// What the positions count.
        unit: IndexUnit,
        /// Whether the end is inside the range.
        bounds: Bounds,
    } optional {
        /// The native part that the positions count in.
        part_index: Number,
    }
}

/// How sure a provider is of a citation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number or an array of numbers")]
#[non_exhaustive]
pub enum Confidence {
    /// One score for the citation.
    One(Number),
    /// A score for each of its sources.
    Each(Vec<Number>),
}

closed_set! {
    /// The text that a citation's positions count in.
    IndexFrame {
        /// The cited document.
        Source = "source",
        /// The model's response.
        Response = "response",
    }
}

closed_set! {
    /// What a citation's positions count.
    IndexUnit {
        /// Unicode characters.
        Char = "char",
        /// UTF-8 bytes.
        Byte = "byte",
        /// UTF-16 code units.
        Utf16 = "utf16",
    }
}

closed_set! {
    /// Whether a range holds its end.
    Bounds {
        /// It stops before the end.
        HalfOpen = "[start,end)",
        /// It holds the end.
        Closed = "[start,end]",
    }
}

record! {
    /// Something that a turn's answer rests on.
    Source {
        /// The id that citations name.
        source_id: String,
        /// What it is.
        source: SourcePayload,
    } optional {
        /// Its position in the provider's list.
        chunk_index: Number,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

/// What a source is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected media, a document, or an object with a `url`")]
#[non_exhaustive]
pub enum SourcePayload {
    /// Bytes.
    Media(Media),
    /// A document known only by name.
    Named(NamedSource),
    /// A web page.
    Link(LinkSource),
}

tagged! {
    /// A source known only by name.
    NamedSource by "type" {
        /// A document.
        Document(DocumentSource) = "document",
    }
}

record! {
    /// A document known only by name.
    #[derive(Default)]
    DocumentSource {} optional {
        /// Its media type.
        media_type: String,
        /// Its title.
        title: String,
        /// Its file name.
        filename: String,
    }
}

record! {
    /// A web page.
    LinkSource {
        /// Its address. Untrusted.
        url: String,
    } optional {
        /// Its title.
        title: String,
    }
}

impl From<LinkSource> for SourcePayload {
    fn from(link: LinkSource) -> Self {
        Self::Link(link)
    }
}

impl From<DocumentSource> for SourcePayload {
    fn from(document: DocumentSource) -> Self {
        Self::Named(document.into())
    }
}
