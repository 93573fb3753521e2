//! Telling what an aggregate repeats from what it adds.

use std::collections::VecDeque;

use foldhash::HashSet;
use turnfold::json::Map;
use turnfold::wire::{Fragment, Joiner};

/// Text that came in pieces and will come again whole.
#[derive(Default)]
pub struct Streamed {
    text: String,
    joiner: Joiner,
    /// How much of `text` the aggregate being read has repeated, if it has had any part of it.
    repeated: Option<usize>,
}

impl Streamed {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub fn push(&mut self, piece: &Fragment<'_>) {
        self.joiner.append(&mut self.text, piece);
    }

    /// What the next part of an aggregate adds, or `None` if it contradicts the pieces.
    pub fn news<'w>(&mut self, whole: &'w str) -> Option<&'w str> {
        let from = self.repeated.unwrap_or(0);
        let unrepeated = &self.text[from..];
        if unrepeated.starts_with(whole) {
            self.repeated = Some(from + whole.len());
            return Some("");
        }
        self.repeated = Some(self.text.len());
        whole.strip_prefix(unrepeated)
    }

    /// Forgets the pieces, if the event that has just been read was their aggregate.
    pub fn end_aggregate(&mut self) {
        if self.repeated.is_some() {
            *self = Self::default();
        }
    }
}

/// All that one agent's partial events have said since their last aggregate.
#[derive(Default)]
pub struct Echo {
    text: Streamed,
    thought: Streamed,
    signatures: HashSet<String>,
    other_parts: VecDeque<Map>,
    /// Calls that were answered before their aggregate came.
    pub call_ids: HashSet<String>,
}

impl Echo {
    #[inline]
    pub fn streamed(&mut self, is_thought: bool) -> &mut Streamed {
        if is_thought { &mut self.thought } else { &mut self.text }
    }

    pub fn awaits_aggregate(&self) -> bool {
        !self.text.is_empty() || !self.thought.is_empty()
    }

    /// Whether an aggregate is still to come for calls that have been answered.
    pub fn awaits_calls(&self) -> bool {
        !self.call_ids.is_empty()
    }

    /// Notes the signature of a partial event, or says whether that of an aggregate is new.
    pub fn is_new_signature(&mut self, signature: &str, is_partial: bool) -> bool {
        if is_partial {
            self.signatures.insert(signature.into())
        } else {
            !self.signatures.remove(signature)
        }
    }

    /// As [`is_new_signature`](Self::is_new_signature), for a part that is no text and no call.
    pub fn is_new_part(&mut self, part: &Map, is_partial: bool) -> bool {
        if is_partial {
            self.other_parts.push_back(part.clone());
        } else if self.other_parts.front() == Some(part) {
            return self.other_parts.pop_front().is_none();
        }
        true
    }

    pub fn end_aggregate(&mut self) {
        self.text.end_aggregate();
        self.thought.end_aggregate();
    }
}
