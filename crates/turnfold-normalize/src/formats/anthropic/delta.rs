//! The frames that make up nearly all of a stream, read in one borrowed pass.

use serde::Deserialize;
use turnfold::json::{self, Str};
use turnfold::wire::Fragment;

/// What a fragment adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Text,
    Thinking,
    Arguments,
}

impl Channel {
    pub(super) const ALL: [Self; 3] = [Self::Text, Self::Thinking, Self::Arguments];

    /// The type of its deltas, and their member that holds the fragment.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Text => ("text_delta", "text"),
            Self::Thinking => ("thinking_delta", "thinking"),
            Self::Arguments => ("input_json_delta", "partial_json"),
        }
    }
}

/// A fragment, and the block that it is for.
pub(crate) struct Piece<'a> {
    pub index: Option<u64>,
    pub channel: Channel,
    pub fragment: Fragment<'a>,
}

/// Any stream event, as far as a delta needs it.
#[derive(Deserialize)]
pub(crate) struct DeltaEvent<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    #[serde(default)]
    replayed: bool,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    #[serde(borrow)]
    text: Option<Fragment<'a>>,
    #[serde(borrow)]
    thinking: Option<Fragment<'a>>,
    #[serde(borrow)]
    partial_json: Option<Fragment<'a>>,
}

impl DeltaEvent<'_> {
    /// The fragment, if this is a delta of text, thinking or arguments in the documented shape.
    #[inline]
    pub fn piece(&self) -> Option<Piece<'_>> {
        let is_plain = self.kind.as_deref() == Some("content_block_delta") && !self.replayed;
        let delta = self.delta.as_ref().filter(|_| is_plain)?;
        let kind = delta.kind.as_deref()?;
        let channel = Channel::ALL.into_iter().find(|channel| channel.names().0 == kind)?;
        let fragment = match channel {
            Channel::Text => &delta.text,
            Channel::Thinking => &delta.thinking,
            Channel::Arguments => &delta.partial_json,
        };
        Some(Piece { index: self.index, channel, fragment: fragment.as_ref()?.borrowed() })
    }
}

/// The text around the fragment of the latest delta. A block's deltas differ in nothing else, so
/// of a frame that has the same text around it, only the fragment needs to be parsed.
#[derive(Default)]
pub(super) struct Surroundings {
    before: String,
    after: String,
    block: Option<(Option<u64>, Channel)>,
}

impl Surroundings {
    pub fn learn(&mut self, frame: &str, piece: &Piece<'_>) {
        if let Some(span) = json::quoted_span(frame, piece.fragment.as_str()) {
            frame[..span.start].clone_into(&mut self.before);
            frame[span.end..].clone_into(&mut self.after);
            self.block = Some((piece.index, piece.channel));
        }
    }

    #[inline]
    pub fn piece<'f>(&self, frame: &'f str) -> Option<Piece<'f>> {
        let (index, channel) = self.block?;
        let fragment = frame.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
        Some(Piece { index, channel, fragment: serde_json::from_str(fragment).ok()? })
    }
}
