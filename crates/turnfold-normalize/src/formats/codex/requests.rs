//! The server's requests that wait for a person.

use turnfold::json::Value;
use turnfold::lifecycle::AskState;
use turnfold::wire::{Ask, AskKind};

use super::Codex;
use crate::Emitter;
use crate::deviation::NATIVE_REPEAT;
use crate::loose::Loose;

impl Codex {
    /// Returns false if the frame asks nothing of a person, or belongs to no turn.
    pub(super) fn ask(
        &mut self,
        at: usize,
        method: &str,
        frame: &Value,
        out: &mut Emitter<'_>,
    ) -> bool {
        let params = &frame["params"];
        let kind = match method {
            "item/tool/requestUserInput" => AskKind::Form,
            "mcpServer/elicitation/request" if params["mode"] == "url" => AskKind::Url,
            "mcpServer/elicitation/request" if params["requestedSchema"].is_object() => {
                AskKind::Form
            }
            "mcpServer/elicitation/request" => AskKind::Approval,
            _ if method.ends_with("Approval") && frame.get("id").is_some() => AskKind::Approval,
            _ => return false,
        };
        let turn = match params.string("turnId") {
            Some(turn_id) => self.run(at, &turn_id, out).map(|run| run.turn),
            None => self.open_turn_of(at),
        };
        let Some(turn) = turn else { return false };
        // Each connection numbers its requests from 0.
        let request_id = frame["id"].to_string();
        let ask_id = format!("{}_ask_{}", out.turn_id(turn), request_id.trim_matches('"'));
        if self.asks.insert(request_id, (turn, ask_id.clone())).is_some_and(|(_, id)| id == ask_id)
        {
            out.forgive(NATIVE_REPEAT, "a request is sent twice");
            return true;
        }
        let item_id = params.string("itemId").or(params.string("callId")).unwrap_or_default();
        let first_question = params["questions"][0].string("question");
        let mut ask = Ask {
            tool_call_id: out.find_call(&item_id).map(|call| out.call_id(call).to_owned()),
            message: params.string("message").or(params.string("description")).or(first_question),
            reason: params.string("reason"),
            url: params.string("url"),
            schema: params.get("requestedSchema").cloned(),
            ..Ask::new(ask_id, kind)
        };
        let mapped =
            ["threadId", "turnId", "startedAtMs", "message", "reason", "url", "requestedSchema"];
        let mut metadata = params.clone().rest(&mapped);
        metadata
            .extend([("requestId".into(), frame["id"].clone()), ("method".into(), method.into())]);
        ask.metadata = Some(Box::new(metadata));
        out.ask(turn, ask);
        true
    }

    pub(super) fn resolve(&mut self, request_id: &Value, out: &mut Emitter<'_>) {
        if let Some((turn, ask_id)) = self.asks.remove(&request_id.to_string()) {
            // The server also resolves what was still open when a turn ended.
            let state = if out.is_open(turn) { AskState::Answered } else { AskState::Withdrawn };
            out.resolve_ask(turn, &ask_id, state);
        }
    }
}
