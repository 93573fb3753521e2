//! Moves that break a rule.

use serde_json::json;

use super::content::Stage;
use super::{Generator, THREAD};
use crate::adapter::Level;

/// The members that tie an event to others.
const LINKS: [&str; 6] = ["id", "turnId", "messageId", "toolCallId", "parentTurnId", "artifactId"];

impl Generator {
    pub(super) fn fault(&mut self) -> Option<()> {
        // The first event may have any `seq`, so nothing can be wrong with it.
        self.events.first()?;
        if self.shape.level == Level::Strict && self.percent(60) {
            self.tamper()
        } else {
            self.common_fault()
        }
    }

    /// What goes wrong in practice, and AgJSON draft.5 folds as the reference does.
    fn common_fault(&mut self) -> Option<()> {
        match self.rng.u8(..10) {
            0 => {
                self.next_seq += self.rng.u64(1..4);
                self.emit("ext.example.after-a-gap", json!({}))
            }
            1 => {
                self.next_seq = self.next_seq.checked_sub(1).filter(|last| *last > 0)?;
                self.emit("ext.example.repeated", json!({}))
            }
            2 => {
                let turn = self.pick(&self.turns(false))?;
                self.terminal(&turn)
            }
            3 => {
                let members = json!({
                    "id": self.id("m"),
                    "role": "assistant",
                    "turnId": self.pick(&self.turns(false))?,
                    "threadId": THREAD,
                });
                self.emit("message.start", members)
            }
            4 => {
                let block = self.blocks.iter().find(|block| block.stage == Stage::Text)?.id.clone();
                while self.end_message().is_some() {}
                self.emit("text.delta", json!({ "id": block, "delta": "late" }))
            }
            5 => {
                let patch = json!([
                    { "op": "add", "path": "/half", "value": 1 },
                    { "op": "remove", "path": "/missing" },
                ]);
                self.emit("state.delta", json!({ "patch": patch }))
            }
            6 => self.emit("turn.abort", json!({ "turnId": "never-opened" })),
            7 => self.emit("text.delta", json!({ "id": "b1", "delta": 7 })),
            8 => {
                let patch = json!([{ "op": "add", "path": "/a", "value": 1 }]);
                self.emit(
                    "memory.write",
                    json!({ "scope": "thread", "key": "never-set", "patch": patch }),
                )
            }
            _ => self.emit("weather.report", json!({ "wind": 7 })),
        }
    }

    /// Sends an earlier event again, perhaps with a link added, moved or left out.
    fn tamper(&mut self) -> Option<()> {
        let mut members = self.rng.choice(&self.events)?.as_object()?.clone();
        let kind = members.shift_remove("type")?;
        members.shift_remove("seq");
        let link = self.pick(&LINKS)?;
        match self.rng.u8(..5) {
            0 => {
                members.shift_remove(link);
            }
            1 | 2 => {
                let other = self.rng.choice(&self.events)?;
                let id =
                    other.get(link).or_else(|| LINKS.iter().find_map(|link| other.get(link)))?;
                members.insert(link.into(), id.clone());
            }
            3 => {
                let own = LINKS.into_iter().find(|link| members.contains_key(*link))?;
                members.insert(own.into(), self.id("x").into());
            }
            _ => {}
        }
        self.emit(kind.as_str()?, members.into())
    }
}
