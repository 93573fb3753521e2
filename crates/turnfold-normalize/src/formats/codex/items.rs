//! Items, each of which is one message.

use std::collections::BTreeMap;

use turnfold::json::Value;
use turnfold::wire::{
    Block, CompactionBlock, Fragment, NoticeSource, ReasoningMode, ReasoningStart, TextStart,
};

use super::turns::Run;
use super::{Codex, calls, snake_case};
use crate::deviation::{NATIVE_REPEAT, NATIVE_UNKNOWN};
use crate::loose::{Loose, members};
use crate::{Emitter, Msg, Speaker, Stream};

/// The members that every item may have and that no event keeps.
pub(super) const ENVELOPE: [&str; 4] = ["type", "id", "startedAtMs", "completedAtMs"];

pub(super) enum Item {
    Words(Words),
    /// A call that has no result yet.
    Call,
    Done,
}

pub(super) struct Words {
    message: Msg,
    blocks: BTreeMap<Part, Stream>,
}

/// A block of an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Text,
    Summary(u64),
    Content(u64),
}

impl Codex {
    /// Returns false if the item has no home, and is then left as it was.
    pub(super) fn item(
        &mut self,
        at: usize,
        turn_id: &str,
        item: &mut Value,
        is_complete: bool,
        out: &mut Emitter<'_>,
    ) -> bool {
        let kind = snake_case(item.text("type"));
        self.follow_children(at, &kind, item, is_complete, out);
        match &*kind {
            "user_message"
            | "hook_prompt"
            | "todo_list"
            | "function_call_output"
            | "sub_agent_activity" => return false,
            // `exec` warns before its turn starts.
            "error" if self.threads[at].run.is_none() => return false,
            "agent_message" | "plan" | "reasoning" | "context_compaction" => {}
            "error" | "entered_review_mode" | "exited_review_mode" => {}
            _ if calls::is_call(&kind) => {}
            _ => {
                out.forgive(
                    NATIVE_UNKNOWN,
                    format!("the item type {:?} is unknown", item.text("type")),
                );
                return false;
            }
        }
        let Some(run) = self.run(at, turn_id, out) else {
            // A command may run on after its turn, and then its result joins the next.
            let is_awaited = is_complete && out.find_call(item.text("id")).is_some();
            let turn = self.open_turn_of(at).filter(|_| is_awaited);
            return turn.map(|turn| calls::result(turn, &kind, item.take(), out)).is_some();
        };
        run.error = None;
        run.item(&kind, item.take(), is_complete, out);
        true
    }
}

impl Run {
    fn item(&mut self, kind: &str, item: Value, is_complete: bool, out: &mut Emitter<'_>) {
        let id = item.text("id").to_owned();
        let state = self.items.get(&id);
        // An item that starts again is a new one: a provider may number them afresh in each reply.
        if is_complete && !id.is_empty() && matches!(state, Some(Item::Done)) {
            return out.forgive(NATIVE_REPEAT, format!("the item {id:?} completes twice"));
        }
        match kind {
            "agent_message" | "plan" | "reasoning" => self.words(&id, kind, item, is_complete, out),
            _ if calls::is_call(kind) => {
                let has_started = matches!(state, Some(Item::Call));
                if !has_started && calls::call(self, kind, &item, is_complete, out) {
                    self.items.insert(id.clone(), Item::Call);
                }
                if is_complete {
                    calls::result(self.turn, kind, item, out);
                }
            }
            _ if !is_complete => {}
            "context_compaction" => {
                out.whole_message(self.turn, self.speaker(), CompactionBlock::new());
            }
            _ => {
                let text = Block::text(
                    item.string("review").or(item.string("message")).unwrap_or_default(),
                );
                let notice =
                    out.whole_message(self.turn, Speaker::notice(NoticeSource::Framework), text);
                out.metadata(notice, members([("itemType", kind.into())]));
            }
        }
        if is_complete {
            self.items.insert(id, Item::Done);
        }
    }

    pub(super) fn speaker(&self) -> Speaker {
        Speaker::assistant(self.model.clone())
    }

    fn words(
        &mut self,
        id: &str,
        kind: &str,
        item: Value,
        is_complete: bool,
        out: &mut Emitter<'_>,
    ) {
        let phase = item.string("phase");
        let mut snapshots = Vec::new();
        if kind == "reasoning" {
            let parts = |key, part: fn(u64) -> Part| (0..).map(part).zip(item.items(key));
            snapshots
                .extend(parts("summary", Part::Summary).chain(parts("content", Part::Content)));
            snapshots.extend(item.get("text").map(|text| (Part::Summary(0), text)));
        } else {
            snapshots.push((Part::Text, &item["text"]));
        }
        for (part, text) in snapshots {
            let stream = self.block(id, part, phase.as_deref(), out);
            if is_complete && !out.has_text(stream) {
                out.append(stream, text.as_str().unwrap_or_default());
            }
            if let Some(native) = phase.as_deref().filter(|_| is_complete) {
                let end = out.end_mut(stream);
                end.phase = interim(native);
                end.provider_metadata = Some(Box::new(members([("phase", native.into())])));
            }
        }
        let Some(Item::Words(words)) = self.items.get(id).filter(|_| is_complete) else { return };
        if kind == "agent_message" && phase.as_deref() != Some("commentary") {
            self.answer = item.string("text");
        }
        let mut rest =
            item.rest(&[&ENVELOPE[..], &["text", "phase", "summary", "content"]].concat());
        rest.extend((kind == "plan").then(|| ("itemType".into(), kind.into())));
        out.metadata(words.message, rest);
        out.end_message(words.message, None);
        self.unfinished.pop_if(|last| last == id);
    }

    #[inline]
    pub(super) fn append(
        &mut self,
        id: &str,
        part: Part,
        text: Fragment<'_>,
        out: &mut Emitter<'_>,
    ) {
        self.error = None;
        let stream = self.block(id, part, None, out);
        out.append(stream, text);
    }

    #[inline]
    fn block(
        &mut self,
        id: &str,
        part: Part,
        phase: Option<&str>,
        out: &mut Emitter<'_>,
    ) -> Stream {
        if let Some(Item::Words(words)) = self.items.get_mut(id) {
            return words.block(part, phase, out);
        }
        let message = out.open_message(self.turn, self.speaker());
        let mut words = Words { message, blocks: BTreeMap::new() };
        let stream = words.block(part, phase, out);
        self.items.insert(id.to_owned(), Item::Words(words));
        self.unfinished.push(id.to_owned());
        stream
    }

    /// Codex keeps only completed items when it retries, and the model then writes the rest anew.
    pub(super) fn take_back_unfinished(&mut self, out: &mut Emitter<'_>) {
        self.error = None;
        for id in self.unfinished.drain(..) {
            if let Some(Item::Words(words)) = self.items.get(&id) {
                out.remove_message(words.message);
                self.items.remove(&id);
            }
        }
    }
}

impl Words {
    #[inline]
    fn block(&mut self, part: Part, phase: Option<&str>, out: &mut Emitter<'_>) -> Stream {
        *self.blocks.entry(part).or_insert_with(|| {
            let (mode, index) = match part {
                Part::Summary(index) => (ReasoningMode::Summarized, index),
                Part::Content(index) => (ReasoningMode::Full, index),
                Part::Text => {
                    let start = TextStart { phase: phase.and_then(interim), ..TextStart::new("") };
                    return out.open_text(self.message, start, None);
                }
            };
            let (mode, part_index) = (Some(mode), Some(index.into()));
            out.open_reasoning(
                self.message,
                ReasoningStart { mode, part_index, ..ReasoningStart::new("") },
                None,
            )
        })
    }
}

fn interim(phase: &str) -> Option<String> {
    (phase == "commentary").then(|| "interim".into())
}
