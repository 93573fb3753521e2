//! The `session.next` events, which tell a run step by step instead of by snapshots.

use turnfold::json::Value;
use turnfold::wire::{Block, ErrorReport, ToolDone, ToolStart};

use super::ends::failure;
use super::parts::{Snapshot, file};
use super::session::{Message, Session};
use crate::Emitter;
use crate::loose::{Loose, members};

impl Session {
    /// Returns false if the event is to be carried.
    pub fn next(&mut self, kind: &str, body: &mut Value, out: &mut Emitter<'_>) -> bool {
        let Some(message_id) = body.string("assistantMessageID") else {
            match kind {
                "prompted" => self.command(body.text("messageID"), out),
                "retried" => {
                    let report =
                        ErrorReport { retriable: Some(true), ..failure(&body["error"]).into() };
                    out.emit(self.run.as_ref().map(|run| run.turn), report);
                }
                _ => {}
            }
            return false;
        };
        self.has_no_idle = true;
        let Message::Reply { message, .. } = self.reply(&message_id, body, out) else {
            return false;
        };
        let call_id = body.text("callID").to_owned();
        match kind {
            "step.started" => {
                if let Some(run) = &mut self.run {
                    run.take_up(self.waiting.drain(..), out);
                }
            }
            "step.ended" => self.finish_step(body.string("finish"), body, out),
            "step.failed" => {
                self.fail(&body["error"], out);
                self.close(out);
            }
            "text.started" | "text.ended" | "reasoning.started" | "reasoning.ended" => {
                let id = body.string("textID").or(body.string("reasoningID")).unwrap_or_default();
                let (is_text, has_ended) = (kind.starts_with("text"), kind.ends_with("ended"));
                // These ids are unique only within a step.
                if !has_ended {
                    self.parts.remove(&id);
                }
                let metadata = body["providerMetadata"].as_object().cloned();
                return self.words(
                    &id,
                    message,
                    Snapshot { is_text, text: body.text("text"), has_ended, metadata },
                    out,
                );
            }
            "tool.input.started" | "tool.called" => {
                let name = body.string("name").or(body.string("tool")).unwrap_or_default();
                let provider_executed = body["provider"]["executed"].as_bool().filter(|it| *it);
                let call = self.call(
                    &call_id,
                    message,
                    ToolStart { provider_executed, ..ToolStart::new(&call_id, name) },
                    out,
                );
                if let Some(assembly) = out.assembly_mut(call).filter(|_| kind == "tool.called") {
                    assembly.provider_metadata =
                        body.pull("provider").pull_map("metadata").map(Box::new);
                    out.assemble_as(call, body.pull("input"));
                }
            }
            "tool.input.ended" => {}
            "tool.success" | "tool.failed" => {
                let block =
                    |part: &Value| part["text"].as_str().map_or_else(|| file(part), Block::text);
                let done = ToolDone {
                    error_text: (kind == "tool.failed").then(|| failure(&body["error"]).message),
                    structured_content: body.pull_map("structured").map(Value::from),
                    ..ToolDone::new(
                        &call_id,
                        Vec::from_iter(body.items("content").iter().map(block)),
                    )
                };
                out.find_call(&call_id).into_iter().for_each(|call| out.cut_call(call));
                let kept = members(["outputPaths", "result"].map(|key| (key, body.pull(key))));
                self.result(call_id, out.turn_of(message), done, kept, out);
            }
            _ => return false,
        }
        true
    }
}
