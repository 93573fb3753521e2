//! Where a normalizer's output goes.

use turnfold::{Event, Reducer};

use crate::deviation::Deviation;
use crate::framing::Frame;

/// Receives events as they are made. A closure that takes an [`Event`] is one, as are a
/// [`Reducer`] and a `Vec` of events.
pub trait Sink {
    /// Takes the next event, which may borrow from the input.
    fn event(&mut self, event: Event<'_>);

    /// Learns of the native frame that the next events come from.
    fn frame(&mut self, _frame: &Frame<'_>) {}

    /// Learns of a departure from the native format that was forgiven.
    fn deviation(&mut self, _deviation: Deviation) {}
}

impl<F: FnMut(Event<'_>)> Sink for F {
    #[inline]
    fn event(&mut self, event: Event<'_>) {
        self(event);
    }
}

impl Sink for Reducer {
    #[inline]
    fn event(&mut self, event: Event<'_>) {
        self.push(event);
    }
}

impl Sink for Vec<Event<'static>> {
    fn event(&mut self, event: Event<'_>) {
        self.push(event.into_owned());
    }
}
