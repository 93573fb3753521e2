//! Moves for what is kept beside the messages: state, memory, artifacts and the session.

use serde_json::json;
use turnfold::json::Value;

use super::{Generator, THREAD};
use crate::adapter::Level;

impl Generator {
    pub(super) fn state(&mut self) -> Option<()> {
        // Whether a state snapshot ends a park is a strict rule.
        (self.shape.level == Level::Strict || self.reducer.needs_resync().is_none())
            .then_some(())?;
        let (kind, members) = match (self.reducer.fold().state().cloned(), self.rng.u8(..6)) {
            (Some(state), 2..) => ("state.delta", json!({ "patch": self.patch(&state) })),
            (_, 0) => ("state.snapshot", json!({ "snapshot": self.any_json() })),
            _ => ("state.delta", json!({ "patch": self.metadata() })),
        };
        self.emit(kind, members)
    }

    /// A JSON Patch that applies to `target`, at some depth.
    fn patch(&mut self, mut target: &Value) -> Value {
        let mut path = String::new();
        while let Some((key, member)) = target
            .as_object()
            .and_then(|members| self.rng.choice(members))
            .filter(|_| self.percent(60))
        {
            path = format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
            target = member;
        }
        let value = self.any_json();
        let change = match (target, self.rng.u8(..5)) {
            (Value::Array(_), ..=2) => {
                json!({ "op": "add", "path": format!("{path}/-"), "value": value })
            }
            (Value::Object(_), ..=1) => {
                json!({ "op": "add", "path": format!("{path}/a~1b"), "value": value })
            }
            (Value::Object(members), 2 | 3) if members.contains_key("a") => {
                json!({
                    "op": self.pick(&["copy", "move"]),
                    "from": format!("{path}/a"),
                    "path": format!("{path}/z"),
                })
            }
            (_, 4) if !path.is_empty() => json!({ "op": "remove", "path": path }),
            _ => json!({ "op": "replace", "path": path, "value": value }),
        };
        if self.rng.bool() {
            json!([change])
        } else {
            json!([{ "op": "test", "path": path, "value": target }, change])
        }
    }

    pub(super) fn memory(&mut self) -> Option<()> {
        let record = self.rng.choice(self.reducer.fold().memory().collect::<Vec<_>>()).cloned();
        let members = match record.filter(|_| self.rng.bool()) {
            Some(record) => {
                let mut members =
                    json!({ "scope": record.scope, "patch": self.patch(&record.value) });
                record.key.into_iter().for_each(|key| members["key"] = key.into());
                members
            }
            None => {
                json!({
                    "scope": self.pick(&["thread", "user"])?,
                    "key": self.pick(&["port", "boat"])?,
                    "value": self.any_json(),
                })
            }
        };
        let members = self.with_some(members, json!({ "reason": "asked", "durable": true }));
        self.emit("memory.write", members)
    }

    pub(super) fn artifact(&mut self) -> Option<()> {
        let last = self
            .reducer
            .fold()
            .artifacts()
            .next_back()
            .map(|artifact| artifact.artifact_id.clone());
        match last.filter(|_| self.percent(75)) {
            Some(id) => {
                let members = json!({
                    "artifactId": id,
                    "part": { "type": "text", "text": self.words() },
                    "append": self.rng.bool(),
                });
                self.emit("artifact.delta", members)
            }
            None => {
                let members = json!({
                    "artifactId": self.id("art"),
                    "turnId": self.open_turn_id()?,
                    "threadId": THREAD,
                });
                self.emit("artifact.start", members)
            }
        }
    }

    pub(super) fn lifecycle(&mut self) -> Option<()> {
        if !self.shape.lifecycle {
            return self.emit("ext.example.note", json!({ "seen": true }));
        }
        let number = self.rng.u8(1..4);
        let at = format!("2026-01-01T00:{:02}:00Z", self.events.len() % 60);
        let (kind, members) = match self.rng.u8(..8) {
            0 | 1 => {
                let state = self.pick(&["queued", "started", "completed", "cancelled"])?;
                ("command", json!({ "commandId": format!("command{number}"), "state": state }))
            }
            2 | 3 => {
                let status =
                    self.pick(&["pending", "running", "completed", "failed", "stopped"])?;
                let members = json!({ "taskId": format!("task{number}"), "status": status });
                (
                    "task",
                    self.with_some(
                        members,
                        json!({ "taskType": "subagent", "description": "survey" }),
                    ),
                )
            }
            4 => {
                let asked = self
                    .events
                    .iter()
                    .rev()
                    .find_map(|event| {
                        event.get("askId").or(event.pointer("/outcome/asks/0/askId"))
                    })?
                    .clone();
                ("ask", json!({ "askId": asked, "state": self.pick(&["answered", "withdrawn"])? }))
            }
            5 => {
                let turn = self.open_turn_id()?;
                (
                    "outcome",
                    json!({
                        "turnId": turn,
                        "reason": "provider_failed",
                        "class": "timeout",
                        "providerStarted": true,
                        "message": "No reply.",
                    }),
                )
            }
            _ => match self.live_generation.take() {
                None => {
                    self.live_generation = Some(self.id("generation"));
                    (
                        "generation",
                        json!({
                            "generationId": self.live_generation,
                            "phase": "started",
                            "at": at,
                        }),
                    )
                }
                Some(id) if self.percent(30) => {
                    ("generation", json!({ "generationId": id, "phase": "ended", "at": at }))
                }
                live => {
                    self.live_generation = live;
                    (
                        "declaration",
                        json!({
                            "taskState": self.pick(&["active", "blocked", "done"])?,
                            "at": at,
                        }),
                    )
                }
            },
        };
        self.emit(&format!("ext.turnfold.{kind}"), members)
    }
}
