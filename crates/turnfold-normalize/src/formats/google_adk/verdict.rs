//! What an event says about the end of its turn.

use turnfold::json::Value;
use turnfold::wire::FinishReason;

use super::event::AdkEvent;
use crate::formats::gemini::finish;
use crate::{Emitter, Ending, Failure, Turn};

/// The ending that an error code or message stands for. ADK reports every finish reason but
/// `STOP` as an error code too, and most of those are no errors.
pub fn of_error(event: &AdkEvent<'_>, turn: Turn, out: &mut Emitter<'_>) -> Option<Ending> {
    let (code, message) =
        (event.error_code(), event.error_message.clone().filter(|it| !it.is_empty()));
    let meaning = code.as_deref().and_then(finish::meaning);
    let is_harmless = matches!(
        meaning,
        Some(FinishReason::SafetyBlocked | FinishReason::TokenLimit | FinishReason::Stop)
    );
    if let Some(message) = message.filter(|_| !is_harmless) {
        let status = code.as_ref().and_then(|code| code.parse().ok());
        let status = status.filter(|status| (400..600).contains(status));
        return Some(Failure { code, status, ..Failure::new(message) }.into());
    }
    // The aggregate repeats the code of a partial event.
    let code = code.filter(|_| !event.is_partial())?;
    let blocks_prompt = meaning == Some(FinishReason::SafetyBlocked) || code == "OTHER";
    if blocks_prompt && event.finish_reason.is_none() && !event.has_parts() {
        out.emit(turn, finish::prompt_blocked(&code, &Value::Null));
        return Some(Ending::success(FinishReason::SafetyBlocked));
    }
    Some(of_finish(&code))
}

/// The ending for the finish reason of an answer.
pub fn of_finish(native: &str) -> Ending {
    finish::turn_done(native, false, &Value::Null).into()
}

/// The ending of a Live generation. A reason is given only when something stopped it.
pub fn of_generation(reason: Option<&str>, ends_with_call: bool) -> Ending {
    let native = reason.filter(|reason| finish::is_given(reason)).unwrap_or("STOP");
    let filter_words = ["PROHIBITED", "SAFETY", "UNSAFE", "GENERATED_IMAGE_", "INPUT_IMAGE_"];
    match filter_words.iter().any(|word| native.contains(word)) {
        true => finish::done_for(FinishReason::SafetyBlocked, native, &Value::Null).into(),
        false => finish::turn_done(native, ends_with_call, &Value::Null).into(),
    }
}
