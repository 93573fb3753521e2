//! From a stream of bytes to a stream of events.

use std::collections::VecDeque;
use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::future::Boxed;
use futures_lite::{FutureExt, Stream};
use turnfold::Event;
use turnfold::lifecycle::{Detail, Reason, TimeoutPhase, TypedOutcome};

use crate::{End, Normalizer, Summary};

/// How much of a chunk is decoded at once, so that a large one does not queue all its events.
const BYTES_A_STEP: usize = 8 << 10;

/// The events of a stream of bytes, such as a response body or a child's output.
///
/// Bytes are read only when every earlier event has been taken, so a slow consumer stalls the
/// read. The source is dropped at the frame that ends the stream. However it ends, each turn gets
/// its outcome and its terminal.
///
/// ```
/// use futures_lite::{StreamExt, future, stream};
/// use turnfold_normalize::live::EventStream;
/// use turnfold_normalize::{Format, Normalizer, Options};
///
/// let silent_body = stream::pending::<std::io::Result<Vec<u8>>>();
/// let events = EventStream::new(Normalizer::new(Format::Anthropic, Options::default()), silent_body)
///     .deadline(future::ready(()));
/// let types = events.map(|event| event.body.type_name().to_owned());
/// assert_eq!(
///     future::block_on(types.collect::<Vec<_>>()),
///     ["turn.start", "ext.turnfold.outcome", "turn.abort"]
/// );
/// ```
pub struct EventStream<S> {
    /// Gone once the input has ended.
    input: Option<(Normalizer, Pin<Box<S>>)>,
    chunk: VecDeque<u8>,
    ready: VecDeque<Event<'static>>,
    signals: Vec<Boxed<TypedOutcome>>,
    start_idle_timer: Option<Box<dyn FnMut() -> Boxed<()> + Send>>,
    idle_timer: Option<Boxed<()>>,
    end: End,
    summary: Option<Summary>,
}

impl<S, B, E> EventStream<S>
where
    S: Stream<Item = Result<B, E>>,
    B: AsRef<[u8]>,
    E: Display,
{
    /// Reads `bytes` through `normalizer`. An error from `bytes` is a broken connection.
    pub fn new(normalizer: Normalizer, bytes: S) -> Self {
        Self {
            input: Some((normalizer, Box::pin(bytes))),
            chunk: VecDeque::new(),
            ready: VecDeque::new(),
            signals: Vec::new(),
            start_idle_timer: None,
            idle_timer: None,
            end: End::Input,
            summary: None,
        }
    }

    /// Stops reading when `signal` completes, and aborts each open turn with its outcome.
    pub fn stop_on(mut self, signal: impl Future<Output = TypedOutcome> + Send + 'static) -> Self {
        self.signals.push(signal.boxed());
        self
    }

    /// Stops as `cancelled` when `signal` completes.
    pub fn cancel_on(self, signal: impl Future + Send + 'static) -> Self {
        self.stop_on(async {
            signal.await;
            TypedOutcome::of(Reason::Cancelled, None, "the host cancelled the run")
        })
    }

    /// Stops as `timeout` when `timer` completes.
    pub fn deadline(self, timer: impl Future + Send + 'static) -> Self {
        self.stop_on(async {
            timer.await;
            TypedOutcome::of(Reason::Timeout, None, "the run's deadline passed")
                .during(TimeoutPhase::Provider)
        })
    }

    /// Starts a timer whenever it has to wait for bytes, and stops as `stream_idle_timeout` if the
    /// timer completes first. The time that a slow consumer takes between reads does not count.
    pub fn idle_timeout<T>(mut self, mut start_timer: impl FnMut() -> T + Send + 'static) -> Self
    where
        T: Future + Send + 'static,
    {
        self.start_idle_timer = Some(Box::new(move || {
            let timer = start_timer();
            async { drop(timer.await) }.boxed()
        }));
        self
    }

    /// What a clean end of the bytes means, for a framework that has no end marker.
    pub fn ending_as(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// What there is to know of the input, once it has ended.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// Decodes some more. Completes with `Some` when the input is over, saying how.
    fn advance(&mut self, context: &mut Context<'_>) -> Poll<Option<Over>> {
        let Some((normalizer, bytes)) = &mut self.input else { return Poll::Ready(None) };
        if !self.chunk.is_empty() {
            let step = self.chunk.as_slices().0.len().min(BYTES_A_STEP);
            normalizer.push(&self.chunk.as_slices().0[..step], &mut queue(&mut self.ready));
            self.chunk.drain(..step);
            return Poll::Ready(normalizer.is_done().then_some(Over::Ended));
        }
        for signal in &mut self.signals {
            if let Poll::Ready(outcome) = signal.poll(context) {
                return Poll::Ready(Some(Over::Stopped(outcome)));
            }
        }
        let failure = match bytes.as_mut().poll_next(context) {
            Poll::Ready(None) => return Poll::Ready(Some(Over::Ended)),
            Poll::Ready(Some(Ok(chunk))) => {
                self.chunk.extend(chunk.as_ref());
                self.idle_timer = None;
                return Poll::Ready(None);
            }
            Poll::Ready(Some(Err(error))) => {
                TypedOutcome::provider_failed(Detail::Transport, error.to_string())
            }
            Poll::Pending => {
                let Some(start) = &mut self.start_idle_timer else { return Poll::Pending };
                ready!(self.idle_timer.get_or_insert_with(start).poll(context));
                TypedOutcome::provider_failed(Detail::StreamIdleTimeout, "the stream went silent")
            }
        };
        Poll::Ready(Some(Over::Stopped(failure.during(TimeoutPhase::Provider))))
    }
}

enum Over {
    Ended,
    Stopped(TypedOutcome),
}

fn queue(ready: &mut VecDeque<Event<'static>>) -> impl FnMut(Event<'_>) {
    |event| ready.push_back(event.into_owned())
}

impl<S, B, E> Stream for EventStream<S>
where
    S: Stream<Item = Result<B, E>>,
    B: AsRef<[u8]>,
    E: Display,
{
    type Item = Event<'static>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        while this.ready.is_empty() && this.input.is_some() {
            if let Some(over) = ready!(this.advance(context))
                && let Some((normalizer, _)) = this.input.take()
            {
                let sink = &mut queue(&mut this.ready);
                this.summary = Some(match over {
                    Over::Ended => normalizer.finish(std::mem::take(&mut this.end), sink),
                    Over::Stopped(outcome) => normalizer.stop(outcome, sink),
                });
            }
        }
        Poll::Ready(this.ready.pop_front())
    }
}
