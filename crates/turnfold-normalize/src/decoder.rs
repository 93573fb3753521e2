//! What a native format supplies: a step for each frame, and a finish.

use turnfold::json::{self, Value};

use crate::assembler::{Emitter, End};
use crate::framing::Frame;

/// The part of a normalizer that is particular to one format. It does no I/O and keeps no
/// counters or ids of the wire: the [`Emitter`] has those.
pub trait Decoder: Send {
    /// Whether `frame` is plainly of this format and of no other. Input in which no frame is
    /// claimed never closes as a success. This is not asked again once it has been true.
    fn claims(&self, frame: &Value) -> bool;

    /// Takes the next frame.
    ///
    /// # Errors
    ///
    /// If the frame cannot be read. Every open turn then fails, naming the frame's place.
    fn frame(&mut self, frame: &Frame<'_>, out: &mut Emitter<'_>) -> Result<(), json::Error>;

    /// Takes a `[DONE]` frame.
    fn done(&mut self, _out: &mut Emitter<'_>) {}

    /// Takes the end of the input, and may close turns in the way that their frames warrant.
    /// After [`End::Cut`] or [`End::Threw`] a success becomes an abort or an error. Whatever stays
    /// open is closed by [`Emitter::close_all`].
    fn finish(&mut self, _end: &End, _out: &mut Emitter<'_>) {}
}
