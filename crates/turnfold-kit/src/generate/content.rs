//! Moves that build messages and their blocks.

use serde_json::json;
use turnfold::json::Value;
use turnfold::wire::Profile;

use super::{Generator, Message, THREAD};

/// A block, or a call's result, that has more events to come.
#[derive(Clone)]
pub(super) struct Block {
    pub id: String,
    pub stage: Stage,
    message: Message,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Text,
    Reasoning,
    Arguments,
    Result,
}

impl Generator {
    pub(super) fn forget_shut_blocks(&mut self) {
        self.blocks
            .retain(|block| self.messages.iter().any(|message| message.id == block.message.id));
    }

    pub(super) fn open_message(&mut self) -> Option<()> {
        let Some(turn) = self.open_turn_id() else { return self.open_turn() };
        let candidate = u8::from(self.shape.profile == Profile::Advanced && self.percent(10));
        self.messages
            .iter()
            .all(|message| message.turn != turn || message.candidate != candidate)
            .then_some(())?;
        let message = Message { id: self.id("m"), turn, candidate };
        let role = self.pick(&["assistant", "assistant", "assistant", "user"])?;
        let members =
            json!({ "id": message.id, "role": role, "turnId": message.turn, "threadId": THREAD });
        let members = self.with_some(members, json!({ "model": "small", "agentName": "pilot" }));
        let members = self.owned_by(&message, members);
        self.messages.push(message);
        self.emit("message.start", members)
    }

    fn owned_by(&mut self, message: &Message, mut members: Value) -> Value {
        if message.candidate > 0 {
            members["candidateIndex"] = message.candidate.into();
        }
        self.in_turn(&message.turn, members)
    }

    pub(super) fn end_message(&mut self) -> Option<()> {
        let index = self.rng.choice(0..self.messages.len())?;
        let (message, usage) = (self.messages.remove(index), self.usage());
        self.forget_shut_blocks();
        let members = self.with_some(json!({ "id": message.id }), json!({ "usage": usage }));
        self.emit("message.end", members)
    }

    /// Annotates or removes any message of the fold, a shut one too.
    pub(super) fn edit_message(&mut self) -> Option<()> {
        let message = self.rng.choice(self.reducer.fold().messages().collect::<Vec<_>>())?;
        let (id, turn) = (message.id.clone(), message.turn_id.clone()?);
        let members = match self.rng.u8(..5) {
            0 => json!({ "id": "*", "turnId": turn }),
            1 | 2 => json!({ "id": id }),
            _ => {
                let metadata = self.metadata();
                return self
                    .emit("message.metadata", json!({ "messageId": id, "metadata": metadata }));
            }
        };
        self.messages.retain(|open| open.id != id && members["turnId"] != open.turn);
        self.forget_shut_blocks();
        self.emit("message.remove", members)
    }

    pub(super) fn open_block(&mut self) -> Option<()> {
        let Some(message) = self.pick(&self.messages.clone()) else { return self.open_message() };
        let (id, metadata) = (self.id("b"), self.metadata());
        let (stage, kind, members) = match self.rng.u8(..4) {
            0 => (
                Stage::Reasoning,
                "reasoning.start",
                self.with_some(json!({ "id": id }), json!({ "itemId": "item" })),
            ),
            1 => (
                Stage::Arguments,
                "tool.start",
                self.with_some(
                    json!({ "toolCallId": id, "name": "tide_table" }),
                    json!({ "title": "Tides" }),
                ),
            ),
            _ => (
                Stage::Text,
                "text.start",
                self.with_some(
                    json!({ "id": id }),
                    json!({ "phase": "interim", "_meta": { "m": 1 } }),
                ),
            ),
        };
        let members = self.with_some(members, json!({ "providerMetadata": metadata }));
        let members = self.owned_by(&message, members);
        self.emit(kind, members)?;
        self.blocks.push(Block { id, stage, message });
        Some(())
    }

    pub(super) fn advance_block(&mut self) -> Option<()> {
        let index = self.rng.choice(0..self.blocks.len())?;
        let Block { id, stage, .. } = self.blocks[index].clone();
        let (delta, metadata) = (self.words(), json!({ "providerMetadata": self.metadata() }));
        let (kind, members) = match (stage, self.rng.u8(..10)) {
            (Stage::Result, _) => return self.result(index),
            (Stage::Text, ..8) => {
                ("text.delta", self.with_some(json!({ "id": id, "delta": delta }), metadata))
            }
            (Stage::Reasoning, ..5) => {
                ("reasoning.delta", self.with_some(json!({ "id": id, "delta": delta }), metadata))
            }
            (Stage::Reasoning, 5 | 6) => {
                ("reasoning.opaque.delta", json!({ "id": id, "delta": "c2ln" }))
            }
            (Stage::Reasoning, 7) => {
                ("reasoning.opaque", json!({ "id": id, "kind": "signature", "value": "whole" }))
            }
            (Stage::Arguments, ..5) => {
                ("tool.args.delta", json!({ "toolCallId": id, "delta": delta }))
            }
            (Stage::Arguments, _) => {
                self.blocks[index].stage = Stage::Result;
                let members = json!({ "toolCallId": id, "input": self.any_json() });
                ("tool.args.assembled", self.with_some(members, metadata))
            }
            (Stage::Text | Stage::Reasoning, _) => {
                self.blocks.remove(index);
                (
                    if stage == Stage::Text { "text.end" } else { "reasoning.end" },
                    self.with_some(json!({ "id": id }), metadata),
                )
            }
        };
        self.emit(kind, members)
    }

    /// Answers a call in its own message or in a new one, for good or for now.
    fn result(&mut self, index: usize) -> Option<()> {
        let Block { id, message, .. } = self.blocks[index].clone();
        let members = json!({
            "toolCallId": id,
            "content": [{ "type": "text", "text": self.words() }],
            "outcome": "ok",
        });
        let optional = json!({
            "structuredContent": self.any_json(),
            "uiData": self.any_json(),
            "providerMetadata": self.metadata(),
        });
        let members = self.with_some(members, optional);
        let mut members = self.owned_by(&message, members);
        if self.shape.profile > Profile::Core && self.percent(35) {
            members["more"] = true.into();
        } else {
            self.blocks.remove(index);
            if self.rng.bool() {
                members["messageId"] = format!("{id}:result").into();
            }
        }
        self.emit("tool.done", members)
    }

    pub(super) fn whole_block(&mut self) -> Option<()> {
        let message = self.pick(&self.messages.clone())?;
        let block = if self.shape.profile == Profile::Advanced && self.percent(70) {
            let block = json!({
                "type": "data",
                "name": "chart",
                "id": format!("{}:data", message.id),
                "data": self.any_json(),
            });
            self.with_some(block, json!({ "transient": true }))
        } else {
            json!({ "type": "text", "text": self.words() })
        };
        let members = self.owned_by(&message, json!({ "block": block }));
        self.emit("content.block", members)
    }
}
