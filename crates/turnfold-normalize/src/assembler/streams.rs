//! Text and reasoning blocks.

use turnfold::json::Map;
use turnfold::wire::{
    Citation, Fragment, Joiner, Opaque, ReasoningDelta, ReasoningEnd, ReasoningOpaque,
    ReasoningStart, TextDelta, TextEnd, TextStart,
};
use turnfold::{Body, Event};

use super::{Emitter, Msg, Turn};

/// A text or reasoning block of this invoke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stream(usize);

#[derive(Debug)]
pub(super) struct StreamState {
    id: String,
    message: Msg,
    turn: Turn,
    is_reasoning: bool,
    is_open: bool,
    has_text: bool,
    has_opaque: bool,
    /// How often its message had been sealed when it started.
    seals: u64,
    joiner: Joiner,
    /// What its end will say. Kept here so that a cut stream still delivers it.
    end: Option<Box<TextEnd>>,
    provider: Option<String>,
}

impl Emitter<'_> {
    /// Adds text to the message, in its last block if that is text from `say`, else in a new one.
    /// Returns the block, or `None` for an empty fragment.
    #[inline]
    pub fn say<'t>(&mut self, message: Msg, text: impl Into<Fragment<'t>>) -> Option<Stream> {
        self.add_to_run(message, false, text.into())
    }

    /// As [`say`](Self::say), for reasoning.
    #[inline]
    pub fn think<'t>(&mut self, message: Msg, text: impl Into<Fragment<'t>>) -> Option<Stream> {
        self.add_to_run(message, true, text.into())
    }

    #[inline]
    fn add_to_run(
        &mut self,
        message: Msg,
        is_reasoning: bool,
        text: Fragment<'_>,
    ) -> Option<Stream> {
        let stream = (!text.is_empty()).then(|| self.run(message, is_reasoning))?;
        self.append(stream, text);
        Some(stream)
    }

    /// The block that [`say`](Self::say) would add to, opened now if need be.
    pub fn text_run(&mut self, message: Msg) -> Stream {
        self.run(message, false)
    }

    /// The block that [`think`](Self::think) would add to, opened now if need be.
    pub fn reasoning_run(&mut self, message: Msg) -> Stream {
        self.run(message, true)
    }

    #[inline]
    fn run(&mut self, message: Msg, is_reasoning: bool) -> Stream {
        let current = self.state.messages[message.0].run;
        current.filter(|run| self.state.streams[run.0].is_reasoning == is_reasoning).unwrap_or_else(
            || {
                let stream = self.add_stream(message, is_reasoning);
                self.restart(stream);
                *self.state.messages[message.0].run.insert(stream)
            },
        )
    }

    /// Ends the block that `say` or `think` was adding to, so that the next call opens a new one.
    pub fn end_run(&mut self, message: Msg) {
        if let Some(run) = self.state.messages[message.0].run.take() {
            self.end_stream(run);
        }
    }

    /// Opens a text block that stays open beside others. The `id` and `candidateIndex` of `start`
    /// are filled in, so begin from `TextStart::new("")`.
    pub fn open_text(&mut self, message: Msg, start: TextStart, meta: Option<Map>) -> Stream {
        let stream = self.add_stream(message, false);
        self.start(stream, start.into(), meta);
        stream
    }

    /// As [`open_text`](Self::open_text), for reasoning.
    pub fn open_reasoning(
        &mut self,
        message: Msg,
        start: ReasoningStart,
        meta: Option<Map>,
    ) -> Stream {
        let stream = self.add_stream(message, true);
        self.start(stream, start.into(), meta);
        stream
    }

    fn add_stream(&mut self, message: Msg, is_reasoning: bool) -> Stream {
        self.end_run(message);
        self.state.streams.push(StreamState {
            id: String::new(),
            message,
            turn: self.turn_of(message),
            is_reasoning,
            is_open: false,
            has_text: false,
            has_opaque: false,
            seals: 0,
            joiner: Joiner::default(),
            end: None,
            provider: None,
        });
        Stream(self.state.streams.len() - 1)
    }

    /// Opens the block under a new id. Returns false if its turn is closed.
    #[cold]
    fn restart(&mut self, stream: Stream) -> bool {
        let start = match self.state.streams[stream.0].is_reasoning {
            true => ReasoningStart::new("").into(),
            false => TextStart::new("").into(),
        };
        self.start(stream, start, None)
    }

    fn start(&mut self, stream: Stream, mut start: Body<'_>, meta: Option<Map>) -> bool {
        let StreamState { message, turn, .. } = self.state.streams[stream.0];
        if !self.point_at(message) {
            return false;
        }
        let id = self.state.mint("blk");
        let message = &mut self.state.messages[message.0];
        message.open_streams.insert(stream);
        let named = (id.clone(), message.candidate_index());
        match &mut start {
            Body::TextStart(start) => (start.id, start.candidate_index) = named,
            Body::ReasoningStart(start) => (start.id, start.candidate_index) = named,
            _ => {}
        }
        let state = &mut self.state.streams[stream.0];
        (state.id, state.is_open, state.has_opaque, state.seals) = (id, true, false, message.seals);
        let meta = meta.filter(|meta| !meta.is_empty()).map(Box::new);
        self.send(Some(turn), Event { meta, ..Event::new(0, start) });
        true
    }

    /// Adds text to a block. Half a character at its end waits for the other half.
    #[inline]
    pub fn append<'t>(&mut self, stream: Stream, text: impl Into<Fragment<'t>>) {
        let fragment = text.into();
        let state = &mut self.state.streams[stream.0];
        state.has_text |= !fragment.is_empty();
        let text = state.joiner.join(&fragment);
        if text.is_empty() {
            return;
        }
        let is_open = state.is_open || self.restart(stream);
        let state = &self.state.streams[stream.0];
        let body: Body<'_> = match state.is_reasoning {
            true => ReasoningDelta::new(state.id.as_str(), text).into(),
            false => TextDelta::new(state.id.as_str(), text).into(),
        };
        if !is_open {
            return self.carry_late(Some(state.turn), body.into_owned());
        }
        let turn_id = self.state.turns[state.turn.0].id.as_str();
        self.sink.event(Event::new(self.state.seq, body).in_turn(turn_id));
        self.state.seq += 1;
    }

    /// Whether the block has had any text, so that a final snapshot of it must not be added.
    pub fn has_text(&self, stream: Stream) -> bool {
        self.state.streams[stream.0].has_text
    }

    /// Whether the block has been given a signature or an encrypted form.
    pub fn has_opaque(&self, stream: Stream) -> bool {
        self.state.streams[stream.0].has_opaque
    }

    /// Sets the signature or encrypted form of a reasoning block, also after its end. A block holds
    /// one, so a second goes to a new block, as does one that comes after its message has ended.
    pub fn opaque(&mut self, stream: Stream, opaque: Opaque, item_id: Option<String>) {
        let state = &self.state.streams[stream.0];
        if !state.is_reasoning {
            let own = self.open_reasoning(state.message, ReasoningStart::new(""), None);
            return self.opaque(own, opaque, item_id);
        }
        if state.has_opaque || state.seals != self.state.messages[state.message.0].seals {
            self.end_stream(stream);
            self.restart(stream);
        }
        let state = &mut self.state.streams[stream.0];
        (state.has_opaque, state.provider) = (true, opaque.provider.clone());
        let (turn, set) = (state.turn, ReasoningOpaque::new(&state.id, opaque.kind, opaque.value));
        self.emit(turn, ReasoningOpaque { provider: opaque.provider, item_id, ..set });
    }

    /// What the block's end will say: its `phase`, `providerMetadata` and, for text, `citations`.
    /// If the block has ended, an empty one is opened to carry them.
    pub fn end_mut(&mut self, stream: Stream) -> &mut TextEnd {
        if !self.state.streams[stream.0].is_open {
            self.restart(stream);
        }
        self.state.streams[stream.0].end.get_or_insert_with(|| Box::new(TextEnd::new("")))
    }

    /// Adds a citation to a text block.
    pub fn cite(&mut self, stream: Stream, citation: impl Into<Citation>) {
        self.end_mut(stream).citations.get_or_insert_default().push(citation.into());
    }

    /// Ends a block. One that has ended stays as it is.
    pub fn end_stream(&mut self, stream: Stream) {
        let state = &mut self.state.streams[stream.0];
        if !state.is_open {
            return;
        }
        if std::mem::take(&mut state.joiner).is_waiting() {
            self.append(stream, "\u{FFFD}");
        }
        let state = &mut self.state.streams[stream.0];
        state.is_open = false;
        let id = if state.is_reasoning { state.id.clone() } else { std::mem::take(&mut state.id) };
        let end = state.end.take().map_or_else(|| TextEnd::new(""), |end| *end);
        let end: Body<'_> = if state.is_reasoning {
            let TextEnd { phase, provider_metadata, .. } = end;
            ReasoningEnd { id, phase, provider_metadata, provider: state.provider.take() }.into()
        } else {
            TextEnd { id, ..end }.into()
        };
        let (turn, message) = (state.turn, &mut self.state.messages[state.message.0]);
        message.open_streams.remove(&stream);
        message.run.take_if(|run| *run == stream);
        self.send(Some(turn), Event::new(0, end));
    }
}
