//! OpenAI's Chat Completions API, and the servers that imitate it.

mod blocks;
mod calls;
mod candidate;
mod chunk;
mod completion;
mod finish;

use turnfold::json::{self, Value};

pub(super) use self::chunk::Chunk;
pub(super) use self::completion::Completion;
use super::openai::raw::{Raw, fill_from};
use crate::framing::is_keepalive;
use crate::{Decoder, Emitter, End, Failure, Frame, Speaker, Turn};

#[derive(Default)]
pub(crate) struct OpenaiChat {
    open: Option<(Turn, Completion)>,
    /// A reply that was not streamed has no end marker to miss.
    is_whole_reply: bool,
}

impl OpenaiChat {
    #[inline]
    fn completion(&mut self, out: &mut Emitter<'_>) -> &mut Completion {
        let open = || {
            let turn = out.open_turn(None);
            (turn, Completion::new(turn, Speaker::assistant(None)))
        };
        &mut self.open.get_or_insert_with(open).1
    }

    fn close(&mut self, has_end_marker: bool, out: &mut Emitter<'_>) {
        if let Some((turn, completion)) = self.open.take() {
            let settled = completion.settle(has_end_marker, out);
            out.close(turn, settled.ending);
        }
    }

    #[cold]
    fn take_odd(
        &mut self,
        chunk: &Chunk<'_>,
        frame: &Frame<'_>,
        out: &mut Emitter<'_>,
    ) -> Result<(), json::Error> {
        let kind = chunk.kind.owned().or(chunk.object.owned()).unwrap_or(frame.event.to_owned());
        if chunk.error.is_some() || chunk.usage.is_some() || kind.starts_with("chat.completion") {
            self.completion(out).take(chunk, out)?;
            return Ok(());
        }
        let whole = Raw::of_frame(frame).value()?;
        if Failure::in_event(&whole, frame.event).is_some() {
            self.completion(out).take_error(whole);
        } else if !is_keepalive(&kind) {
            out.carry_unknown(self.open.as_ref().map(|(turn, _)| *turn), &kind, frame)?;
        }
        Ok(())
    }
}

impl Decoder for OpenaiChat {
    fn claims(&self, frame: &Value) -> bool {
        let object = frame["object"].as_str().unwrap_or_default();
        frame["choices"].is_array() || object.starts_with("chat.completion")
    }

    fn frame(&mut self, frame: &Frame<'_>, out: &mut Emitter<'_>) -> Result<(), json::Error> {
        let chunk = &mut Chunk::default();
        fill_from(chunk, frame)?;
        if !chunk.has_choices {
            return self.take_odd(chunk, frame, out);
        }
        let is_whole = |choice: &chunk::Choice<'_>| !choice.has_delta && choice.message.is_some();
        self.is_whole_reply = self.open.is_none() && chunk.choices.iter().any(is_whole);
        self.completion(out).take(chunk, out)
    }

    fn done(&mut self, out: &mut Emitter<'_>) {
        self.completion(out);
        self.close(true, out);
        out.stop_reading();
    }

    fn finish(&mut self, _end: &End, out: &mut Emitter<'_>) {
        self.close(self.is_whole_reply, out);
    }
}
