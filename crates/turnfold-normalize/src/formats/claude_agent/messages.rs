//! The frames that hold messages: the model's, the user's, and those that the CLI makes up.

use turnfold::json::{Map, Value};
use turnfold::wire::{Block, CompactionBlock, MessageRemove, NoticeSource, Role, TextBlock};

use super::{ClaudeAgent, LaneId, host_record};
use crate::deviation::NATIVE_UNKNOWN;
use crate::formats::anthropic::copies::call_id;
use crate::formats::anthropic::members::{Members, bag};
use crate::formats::anthropic::reply::take_content;
use crate::formats::anthropic::{VENDOR, content, continues_message};
use crate::loose::into_members;
use crate::secrets::without_credit_tokens;
use crate::{Emitter, Failure, Msg, Speaker, Turn};

/// The model that the CLI names on a message that it wrote itself.
const SYNTHETIC: &str = "<synthetic>";

/// Something that a frame added to the transcript.
#[derive(Debug)]
pub(super) enum Made {
    Message(LaneId, Msg),
    /// The id of a tool result's own message.
    Result(String),
}

impl ClaudeAgent {
    /// Finds a frame's lane, and takes the members that only say what it is and whose.
    pub(super) fn route(&mut self, frame: &mut Map, out: &mut Emitter<'_>) -> LaneId {
        let parent = frame.take_text("parent_tool_use_id");
        let lane = self.lane_of(parent.as_deref(), frame, out);
        for key in ["type", "agent_id", "subagent_type"] {
            frame.take_text(key);
        }
        lane
    }

    pub(super) fn remember(&mut self, uuid: Option<&str>, made: Made) {
        if let Some(uuid) = uuid {
            self.made.entry(uuid.into()).or_default().push(made);
        }
    }

    /// Removes what the frames with these uuids added.
    pub(super) fn retract(&mut self, uuids: Option<&Value>, out: &mut Emitter<'_>) {
        let uuids = uuids.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        for made in uuids.filter_map(|uuid| self.made.remove(uuid)).flatten() {
            match made {
                Made::Message(lane, message) => {
                    self.lanes[lane].forget(message);
                    out.remove_message(message);
                }
                Made::Result(id) => out.emit(None, MessageRemove::new(id)),
            }
        }
    }

    pub(super) fn assistant(&mut self, mut frame: Map, out: &mut Emitter<'_>) {
        let lane = self.route(&mut frame, out);
        self.retract(frame.get("supersedes"), out);
        let message = frame.take_object("message").unwrap_or_default();
        let (uuid, wrapper) = (frame.text("uuid").map(String::from), without_credit_tokens(frame));
        let made = if message.text("model") == Some(SYNTHETIC) {
            self.synthetic(lane, message, wrapper, out)
        } else {
            let blocks = message.get("content").and_then(Value::as_array).into_iter().flatten();
            let client_calls = blocks.filter(|block| block["type"] == "tool_use");
            for id in client_calls.filter_map(Value::as_object).filter_map(call_id) {
                self.lanes[lane].unanswered.insert(id.clone());
                self.callers.insert(id, lane);
            }
            self.lanes[lane].whole(message, wrapper, out)
        };
        self.remember(uuid.as_deref(), Made::Message(lane, made));
    }

    /// An error, or the output of a local command, in the guise of a reply.
    fn synthetic(
        &mut self,
        lane: LaneId,
        mut message: Map,
        wrapper: Map,
        out: &mut Emitter<'_>,
    ) -> Msg {
        let lane = &mut self.lanes[lane];
        let mut blocks = content::blocks(take_content(&mut message).into());
        let details = without_credit_tokens(message).take_value("stop_details");
        let is_refusal = details.as_ref().is_some_and(|details| details["type"] == "refusal");
        let mut wrapper = Some(wrapper.rest());
        if let Some(Block::Text(first)) = blocks.first_mut() {
            let said = wrapper.as_ref().and_then(|wrapper| api_error(wrapper, &first.text));
            lane.api_error = said.filter(|_| !is_refusal);
            first.meta = wrapper.take().map(Box::new);
        }
        let notice = out.open_message(lane.turn, Speaker::notice(NoticeSource::Framework));
        blocks.into_iter().for_each(|block| out.block(notice, block));
        out.metadata(notice, wrapper.unwrap_or_default());
        out.end_message(notice, None);
        if let Some(details) = details {
            lane.stop_details = Some((notice, details));
        }
        notice
    }

    /// Takes a stream event that is not a plain delta. Returns false if it has no home.
    pub(super) fn stream_event(&mut self, mut frame: Map, out: &mut Emitter<'_>) -> bool {
        let mut event = frame.take_object("event").unwrap_or_default();
        let kind = event.take_text("type").unwrap_or_default();
        let is_closer = matches!(&*kind, "content_block_stop" | "message_delta" | "message_stop");
        if kind == "ping" {
            return true;
        }
        if kind != "message_start" && !continues_message(&kind) {
            if kind != "error" {
                out.forgive(NATIVE_UNKNOWN, format!("the stream event {kind:?} is unknown"));
            }
            return false;
        }
        // The tail of a message can trail its turn's result, and must not open another.
        if is_closer && self.find_lane(frame.text("parent_tool_use_id"), out).is_none() {
            return false;
        }
        let lane = self.route(&mut frame, out);
        let lane = &mut self.lanes[lane];
        for per_frame in ["uuid", "api_message_id"] {
            frame.take_text(per_frame);
        }
        if kind == "message_start" {
            lane.start(event.take_object("message").unwrap_or_default(), frame, out);
            return true;
        }
        let abandoned =
            frame.get("abandoned_blocks").and_then(|it| it["from_block_index"].as_u64());
        let reply = lane.streaming(out);
        reply.update(frame, out);
        let is_mapped = reply.event(&kind, event, out);
        if kind == "message_stop" {
            lane.stop(abandoned, out);
        }
        is_mapped
    }

    pub(super) fn user(&mut self, mut frame: Map, out: &mut Emitter<'_>) {
        let is = |key: &str, value: bool| frame.get(key).is_some_and(|flag| flag == value);
        // The host has its own prompts, and their echoes overlap when it sends several at once.
        let is_between_turns = self.find_lane(None, out).is_none();
        if is("isReplay", true) || (is("shouldQuery", false) && is_between_turns) {
            return self.carry("user", frame, out);
        }
        let is_synthetic = is("isSynthetic", true);
        let lane = self.route(&mut frame, out);
        let parts = take_content(&mut frame.take_object("message").unwrap_or_default());
        let is_result =
            |part: &Value| part["type"] == "tool_result" && part["tool_use_id"].is_string();
        let (results, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_result);
        self.tool_results(lane, results.into_iter().map(into_members).collect(), &mut frame, out);
        let blocks = content::blocks(others.into());
        let is_interruption = match blocks.first() {
            Some(Block::Text(first)) => first.text.starts_with("[Request interrupted by user"),
            Some(_) => false,
            None => return,
        };
        self.lanes[lane].is_interrupted |= is_interruption;
        let speaker = match is_synthetic || is_interruption {
            true => Speaker::notice(NoticeSource::Framework),
            false => Speaker::new(Role::User),
        };
        let message = out.open_message(self.lanes[lane].turn, speaker);
        blocks.into_iter().for_each(|block| out.block(message, block));
        self.remember(frame.text("uuid"), Made::Message(lane, message));
        out.metadata(message, without_credit_tokens(frame).rest());
        out.end_message(message, None);
    }

    /// Takes an `informational` or `compact_boundary` frame.
    pub(super) fn notice(&mut self, subtype: &str, mut frame: Map, out: &mut Emitter<'_>) {
        let lane = self.find_lane(frame.text("parent_tool_use_id"), out);
        if lane.is_none() {
            self.carry(subtype, frame.clone(), out);
        }
        frame.take_text("type");
        frame.take_text("subtype");
        let text = frame.take_text("content");
        let meta = bag(host_record(frame));
        let block = match subtype {
            "compact_boundary" => CompactionBlock {
                text,
                meta,
                provider: Some(VENDOR.into()),
                ..CompactionBlock::new()
            }
            .into(),
            _ => TextBlock { meta, ..TextBlock::new(text.unwrap_or_default()) }.into(),
        };
        match lane {
            Some(lane) => add_notice(self.lanes[lane].turn, block, out),
            None => self.held_notices.push(block),
        }
    }
}

pub(super) fn add_notice(turn: Turn, block: Block, out: &mut Emitter<'_>) {
    out.whole_message(turn, Speaker::notice(NoticeSource::Framework), block);
}

/// The API error that an `assistant` or `result` frame names, if any.
pub(super) fn api_error(frame: &Map, message: &str) -> Option<Failure> {
    let status = frame.get("api_error_status").and_then(Value::as_u64);
    let status = status.and_then(|status| u16::try_from(status).ok());
    let named = frame.text("error").filter(|code| *code != "unknown");
    let code = named.or(frame.text("api_error_type")).or(frame.text("error"));
    let code = code.map(String::from).or(status.map(|status| status.to_string()))?;
    Some(Failure { status, ..Failure::new(message).with_code(code) })
}
