//! Whole copies of blocks that were also streamed, as the Claude Agent SDK sends them.

use std::collections::VecDeque;

use foldhash::HashMap;
use turnfold::json::Map;

use super::block::{self, Block};
use super::blocks::Blocks;
use super::members::Members;
use crate::Emitter;

/// Pairs each copy with the streamed block that it repeats.
#[derive(Debug, Default)]
pub(crate) struct Copies {
    /// How many streamed blocks have been put in a queue.
    queued: usize,
    /// The streamed blocks that have had no copy, by type and call id.
    unpaired: HashMap<(String, Option<String>), VecDeque<usize>>,
}

impl Copies {
    /// Takes from `copy` only what its block had no deltas for. Returns it if it was not streamed.
    pub fn pair(
        &mut self,
        blocks: &mut Blocks,
        mut copy: Map,
        phase: Option<&str>,
        out: &mut Emitter<'_>,
    ) -> Option<Map> {
        let kind = copy.text("type").unwrap_or_default().to_owned();
        let has_words = copy.text(&kind).is_some();
        let Some(queue) = self.queues(blocks).get_mut(&(kind.clone(), call_id(&copy))) else {
            return Some(copy);
        };
        // An empty block gets no copy, so this one is a later block's.
        let is_empty =
            |at: usize| blocks.slots[at].block.stream().is_some_and(|it| !out.has_text(it));
        while has_words && queue.len() > 1 && is_empty(queue[0]) {
            queue.pop_front();
        }
        let Some(at) = queue.pop_front() else { return Some(copy) };
        let slot = &mut blocks.slots[at];
        if let Some(stream) = slot.block.stream() {
            if !out.has_text(stream) {
                out.append(stream, copy.take_text(&kind).unwrap_or_default());
            }
            if phase.is_some() && !slot.is_stopped {
                out.end_mut(stream).phase = phase.map(String::from);
            }
        }
        match &mut slot.block {
            Block::Thinking { signature, .. } if signature.is_empty() && !slot.is_stopped => {
                *signature = copy.take_text("signature").unwrap_or_default();
            }
            Block::Call(call) => {
                call.input = block::take_input(&mut copy, out);
                slot.block.end(blocks.message, true, out);
            }
            _ => {}
        }
        None
    }

    /// Whether a streamed block at `index` or later has had no copy.
    pub fn lacks_any_from(&mut self, blocks: &Blocks, index: u64) -> bool {
        let mut unpaired = self.queues(blocks).values().flatten();
        unpaired.any(|at| blocks.slots[*at].index.is_none_or(|own| own >= index))
    }

    fn queues(
        &mut self,
        blocks: &Blocks,
    ) -> &mut HashMap<(String, Option<String>), VecDeque<usize>> {
        for (at, slot) in blocks.slots.iter().enumerate().skip(self.queued) {
            let id = match &slot.block {
                Block::Call(call) => call.native_id.clone(),
                _ => None,
            };
            self.unpaired.entry((slot.kind.clone(), id)).or_default().push_back(at);
        }
        self.queued = blocks.slots.len();
        &mut self.unpaired
    }
}

/// The id of a native block, if it is a call.
pub(crate) fn call_id(block: &Map) -> Option<String> {
    let is_call = block.text("type").is_some_and(|kind| kind.ends_with("tool_use"));
    block.text("id").filter(|_| is_call).map(String::from)
}
