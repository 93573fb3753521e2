//! The compacted log: each event that folded, with deltas joined and patches replaced.

use std::ops::Range;

use foldhash::HashMap;
use serde_json::json;

use super::{Numbering, line_of};
use crate::json::{self, MAX_DEPTH};
use crate::lifecycle::CaughtUp;
use crate::wire::{Block, MemoryRecord, MemoryScope, MemoryWrite, StateSnapshot};
use crate::{Body, Event, FoldView};

/// What the log needs to know of an event, read before the reducer takes it.
pub(super) enum Note<'a> {
    Keep,
    Skip,
    /// Text for a block or an artifact, which can join earlier text.
    Piece(Event<'a>),
    /// Any other event about a block or an artifact. Later text must not move ahead of it.
    Boundary(String),
    /// A tool's result. `is_replaceable` if the next one for its call leaves no trace of it.
    Result {
        call_id: String,
        is_replaceable: bool,
        is_final: bool,
    },
    Removal,
    Snapshot {
        has_memory: bool,
    },
    State,
    Memory {
        scope: MemoryScope,
        key: String,
        is_patch: bool,
    },
}

impl<'a> Note<'a> {
    #[inline]
    pub fn of(event: &Event<'a>) -> Self {
        match &event.body {
            body if piece_of(body).is_some() => Self::Piece(event.clone()),
            Body::TextStart(it) => Self::Boundary(it.id.clone()),
            Body::TextEnd(it) => Self::Boundary(it.id.clone()),
            Body::ReasoningStart(it) => Self::Boundary(it.id.clone()),
            Body::ReasoningEnd(it) => Self::Boundary(it.id.clone()),
            Body::ReasoningOpaque(it) => Self::Boundary(it.id.clone()),
            Body::ToolStart(it) => Self::Boundary(it.tool_call_id.clone()),
            Body::ToolArgsAssembled(it) => Self::Boundary(it.tool_call_id.clone()),
            Body::ArtifactStart(it) => Self::Boundary(it.artifact_id.clone()),
            Body::ArtifactDelta(it) => Self::Boundary(it.artifact_id.clone()),
            Body::ArtifactEnd(it) => Self::Boundary(it.artifact_id.clone()),
            Body::ToolDone(it) => Self::Result {
                call_id: it.tool_call_id.clone(),
                is_final: it.more != Some(true),
                is_replaceable: event.meta.is_none()
                    && it.tool_metadata.is_none()
                    && it.provider_metadata.is_none()
                    && it.dynamic.is_none(),
            },
            Body::MessageRemove(_) => Self::Removal,
            Body::MessagesSnapshot(it) => Self::Snapshot { has_memory: it.memory.is_some() },
            Body::StateSnapshot(_) | Body::StateDelta(_) => Self::State,
            Body::MemoryWrite(it) => Self::Memory {
                scope: it.scope,
                key: it.key.clone().unwrap_or_default(),
                is_patch: it.patch.is_some(),
            },
            Body::ContentBlock(it)
                if it.transient == Some(true)
                    || matches!(&it.block, Block::Data(data) if data.transient == Some(true)) =>
            {
                Self::Skip
            }
            Body::Ext(ext) if ext.name == CaughtUp::TYPE => Self::Skip,
            _ => Self::Keep,
        }
    }
}

/// The kinds of piece. One id may have several: reasoning has its text and its signature.
const LANES: usize = 5;

/// The id that a piece of text belongs to, and its lane.
#[inline]
fn piece_of<'b>(body: &'b Body<'_>) -> Option<(&'b str, usize)> {
    Some(match body {
        Body::TextDelta(it) => (&it.id, 0),
        Body::ReasoningDelta(it) => (&it.id, 1),
        Body::ReasoningOpaqueDelta(it) => (&it.id, 2),
        Body::ToolArgsDelta(it) => (&it.tool_call_id, 3),
        Body::ArtifactDelta(it) if matches!(it.part, Block::Text(_)) => (&it.artifact_id, 4),
        _ => return None,
    })
}

/// Makes `kept` fold as it and `next` would in turn. Returns false if no one event can.
#[inline]
fn join(kept: &mut Body<'static>, next: &mut Body<'_>) -> bool {
    let (metadata, given) = match (kept, next) {
        (Body::TextDelta(kept), Body::TextDelta(next)) => {
            kept.delta.push(&next.delta);
            (&mut kept.provider_metadata, next.provider_metadata.take())
        }
        (Body::ReasoningDelta(kept), Body::ReasoningDelta(next))
            if kept.part_index == next.part_index =>
        {
            kept.delta.push(&next.delta);
            (&mut kept.provider_metadata, next.provider_metadata.take())
        }
        (Body::ReasoningOpaqueDelta(kept), Body::ReasoningOpaqueDelta(next)) => {
            kept.delta.push(&next.delta);
            return true;
        }
        (Body::ToolArgsDelta(kept), Body::ToolArgsDelta(next)) => {
            kept.delta.push(&next.delta);
            return true;
        }
        (Body::ArtifactDelta(kept), Body::ArtifactDelta(next)) if next.append => {
            if let (Block::Text(kept), Block::Text(next)) = (&mut kept.part, &next.part) {
                kept.text += &next.text;
            }
            return true;
        }
        _ => return false,
    };
    if let Some(given) = given {
        metadata.get_or_insert_default().extend(*given);
    }
    true
}

#[derive(Clone, Debug)]
enum Entry {
    /// The next event that is sent begins an invoke.
    Restart,
    /// An event as it came, by its place in the log's texts.
    Text(Range<usize>),
    /// A result that may yet be superseded, and must then free its memory.
    Update(Box<str>),
    Joined(Box<Event<'static>>),
    /// Stands for the state as it is when a subscriber attaches.
    State,
    /// Stands for a memory record in the same way. A patch keeps what only a snapshot can set.
    Memory {
        scope: MemoryScope,
        key: String,
        as_patch: bool,
    },
    Superseded,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Log {
    entries: Vec<Entry>,
    texts: String,
    /// The entry that each id's next piece can join, by lane.
    pieces: [HashMap<Box<str>, usize>; LANES],
    /// Each kept-open result, with the entry that its next update makes needless.
    open_results: HashMap<String, Option<usize>>,
    memory: HashMap<MemoryScope, HashMap<String, usize>>,
    has_state: bool,
}

impl Log {
    pub fn restart(&mut self) {
        self.entries.push(Entry::Restart);
    }

    #[inline]
    pub fn add(&mut self, note: Note<'_>, text: &str) {
        match note {
            Note::Keep => {}
            Note::Skip => return,
            Note::Piece(event) => {
                if self.join_piece(event) {
                    return;
                }
            }
            Note::Memory { scope, key, is_patch } => return self.add_memory(scope, key, is_patch),
            Note::State => {
                let is_first = !std::mem::replace(&mut self.has_state, true);
                return self.entries.extend(is_first.then_some(Entry::State));
            }
            Note::Boundary(id) => self
                .pieces
                .iter_mut()
                .filter(|lane| !lane.is_empty())
                .for_each(|lane| _ = lane.remove(&*id)),
            Note::Result { call_id, is_replaceable, is_final } => {
                let earlier = self.open_results.remove(&call_id);
                self.supersede(earlier.flatten());
                // The first result places the block, so it stays.
                let place = (is_replaceable && earlier.is_some()).then_some(self.entries.len());
                self.open_results.extend((!is_final).then_some((call_id, place)));
                if place.is_some() {
                    return self.entries.push(Entry::Update(text.into()));
                }
            }
            Note::Removal => self.open_results = HashMap::default(),
            Note::Snapshot { has_memory } => {
                (self.pieces, self.open_results) = Default::default();
                if has_memory && let Some(writes) = self.memory.remove(&MemoryScope::Thread) {
                    self.supersede(writes.into_values());
                }
            }
        }
        let start = self.texts.len();
        self.texts.push_str(text);
        self.entries.push(Entry::Text(start..self.texts.len()));
    }

    fn supersede(&mut self, places: impl IntoIterator<Item = usize>) {
        places.into_iter().for_each(|place| self.entries[place] = Entry::Superseded);
    }

    /// Joins a piece to the one before it. Returns false if it needs an entry of its own.
    #[inline]
    fn join_piece(&mut self, mut event: Event<'_>) -> bool {
        let place = piece_of(&event.body).and_then(|(id, lane)| self.pieces[lane].get(id));
        if let Some(entry) = place.map(|&place| &mut self.entries[place]) {
            if let Entry::Text(span) = entry
                && let Ok(first) = Event::parse(&self.texts[span.clone()])
            {
                *entry = Entry::Joined(Box::new(first.into_owned()));
            }
            if let Entry::Joined(kept) = entry
                && join(&mut kept.body, &mut event.body)
            {
                return true;
            }
        }
        if let Some((id, lane)) = piece_of(&event.body) {
            self.pieces[lane].insert(id.into(), self.entries.len());
        }
        false
    }

    fn add_memory(&mut self, scope: MemoryScope, key: String, is_patch: bool) {
        let end = self.entries.len();
        let place = *self.memory.entry(scope).or_default().entry(key.clone()).or_insert(end);
        match self.entries.get_mut(place) {
            Some(Entry::Memory { as_patch, .. }) => *as_patch &= is_patch,
            _ => self.entries.push(Entry::Memory { scope, key, as_patch: is_patch }),
        }
    }

    /// Sends the log as lines of JSON, and counts them. `fold` is the fold of all that was logged.
    pub fn replay(
        &self,
        fold: FoldView<'_>,
        numbering: &mut Numbering,
        send: impl FnMut(String),
    ) -> usize {
        let records: HashMap<_, _> =
            fold.memory().map(|it| ((it.scope, it.key.as_deref().unwrap_or("")), it)).collect();
        let line = |entry: &Entry| {
            let event = match entry {
                Entry::Restart => {
                    numbering.restart();
                    return None;
                }
                Entry::Superseded => return None,
                Entry::Text(span) => return Some(numbering.replay(&self.texts[span.clone()])),
                Entry::Update(text) => return Some(numbering.replay(text)),
                Entry::Joined(event) => Event::clone(event),
                Entry::State => Event::new(0, StateSnapshot::new(fold.state()?.clone())),
                Entry::Memory { scope, key, as_patch } => {
                    write_of(records.get(&(*scope, key.as_str()))?, *as_patch)
                }
            };
            Some(line_of(&Event { seq: numbering.insert(), ..event }))
        };
        self.entries.iter().filter_map(line).map(send).count()
    }
}

fn write_of(record: &MemoryRecord, as_patch: bool) -> Event<'static> {
    let MemoryRecord { scope, value, key, reason, durable, turn_id, meta, .. } = record.clone();
    let mut write = MemoryWrite { key, reason, durable, ..MemoryWrite::new(scope) };
    // In a patch the value lies three levels down, which the very deepest cannot bear.
    if as_patch && json::depth_of(&value) + 3 <= MAX_DEPTH {
        write.patch = Some(json!([{"op": "replace", "path": "", "value": value}]));
    } else {
        write.value = Some(value);
    }
    Event { turn_id: turn_id.map(Into::into), meta, ..Event::new(0, write) }
}
