//! OpenAI's Responses API, and the servers that imitate it.

use turnfold::json::{self, Value};

use crate::{Decoder, Emitter, Frame};

/// Not mapped yet: it claims no frame, so every input is refused.
#[derive(Default)]
pub(crate) struct OpenaiResponses {}

impl Decoder for OpenaiResponses {
    fn claims(&self, _frame: &Value) -> bool {
        false
    }

    fn frame(&mut self, frame: &Frame<'_>, out: &mut Emitter<'_>) -> Result<(), json::Error> {
        out.carry_unknown(None, frame.event, frame)
    }
}
