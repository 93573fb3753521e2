//! The OpenAI Agents SDK.

use turnfold::json::{self, Value};

use crate::{Decoder, Emitter, Frame};

/// Not mapped yet: it claims no frame, so every input is refused.
#[derive(Default)]
pub(crate) struct OpenaiAgents {}

impl Decoder for OpenaiAgents {
    fn claims(&self, _frame: &Value) -> bool {
        false
    }

    fn frame(&mut self, frame: &Frame<'_>, out: &mut Emitter<'_>) -> Result<(), json::Error> {
        out.carry_unknown(None, frame.event, frame)
    }
}
