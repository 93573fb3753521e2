//! The one path of a run's events: numbered, logged and fanned out under one lock.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_channel::{Receiver, Sender};
use futures_lite::future;
use turnfold::lifecycle::{CatchUp, Numbering};
use turnfold::{Body, Event};

use super::Finished;
use super::closing::Unfinished;
use super::subscription::Attachment;

/// Wakes everyone who waits for it, once.
pub(super) struct Signal(Sender<()>, Receiver<()>);

impl Signal {
    fn new() -> Self {
        let (sender, receiver) = async_channel::bounded(1);
        Self(sender, receiver)
    }

    fn fire(&self) {
        self.0.close();
    }

    pub fn has_fired(&self) -> bool {
        self.0.is_closed()
    }

    fn is_awaited(&self) -> bool {
        self.1.receiver_count() > 1
    }

    pub fn fired(&self) -> impl Future<Output = ()> + use<> {
        let receiver = self.1.clone();
        async move { receiver.recv().await.unwrap_or_default() }
    }
}

pub(super) struct State {
    pub log: CatchUp,
    published: u64,
    numbering: Numbering,
    unfinished: Unfinished,
    /// The host's events that came between a nested turn's terminal and its `subagent.done`.
    put_off: Vec<Body<'static>>,
    subscribers: Vec<Sender<Arc<str>>>,
    backlog: NonZeroUsize,
    pub drained: Signal,
    pub finished: Signal,
}

impl State {
    pub fn is_drained(&self) -> bool {
        self.put_off.is_empty() && self.log.reducer().is_drained()
    }

    pub fn publish(&mut self, event: Event<'_>) {
        if !matches!(event.body, Body::SubagentDone(_)) {
            self.send_put_off();
        }
        let seq = self.numbering.follow(event.seq);
        self.broadcast(Event { seq, ..event });
        if self.unfinished.bracket.is_none() {
            self.send_put_off();
        }
    }

    pub fn announce(&mut self, body: Body<'static>) {
        self.put_off.push(body);
        if self.unfinished.bracket.is_none() {
            self.send_put_off();
        }
    }

    fn send_put_off(&mut self) {
        for body in std::mem::take(&mut self.put_off) {
            self.insert(Event::new(0, body));
        }
    }

    fn insert(&mut self, event: Event<'_>) {
        let seq = self.numbering.insert();
        self.broadcast(Event { seq, ..event });
    }

    fn broadcast(&mut self, event: Event<'_>) {
        let line: Arc<str> = self.log.push(&event).into();
        self.published += 1;
        self.unfinished.note(&event, self.log.reducer());
        // A subscriber whose queue is full loses its sender, and that is how it learns.
        self.subscribers.retain(|queue| queue.try_send(Arc::clone(&line)).is_ok());
        if !event.body.is_delta() && self.drained.is_awaited() && self.is_drained() {
            std::mem::replace(&mut self.drained, Signal::new()).fire();
        }
    }

    pub fn finish(&mut self) {
        if self.finished.has_fired() {
            return;
        }
        self.unfinished.bracket.take().into_iter().for_each(|bracket| self.insert(bracket));
        self.send_put_off();
        for event in self.unfinished.closing_events(self.log.reducer()) {
            self.insert(event);
        }
        self.subscribers.clear();
        self.finished.fire();
        self.drained.fire();
    }
}

#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<State>>);

impl Shared {
    pub fn new(backlog: NonZeroUsize) -> Self {
        Self(Arc::new(Mutex::new(State {
            log: CatchUp::new(),
            published: 0,
            numbering: Numbering::default(),
            unfinished: Unfinished::default(),
            put_off: Vec::new(),
            subscribers: Vec::new(),
            backlog,
            drained: Signal::new(),
            finished: Signal::new(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        // Only a caller's own `inspect` can panic under the lock, and that changes nothing.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn while_running(&self) -> Result<MutexGuard<'_, State>, Finished> {
        Some(self.lock()).filter(|state| !state.finished.has_fired()).ok_or(Finished)
    }

    pub async fn unless_finished<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let fired = self.lock().finished.fired();
        let finished = async {
            fired.await;
            None
        };
        future::or(finished, async { Some(work.await) }).await
    }

    /// The catch-up and the queue of what follows it, taken in one step so that they meet exactly.
    pub fn attach(&self) -> Attachment {
        let mut state = self.lock();
        let (sender, queue) = async_channel::bounded(state.backlog.get());
        if !state.finished.has_fired() {
            state.subscribers.retain(|queue| !queue.is_closed());
            state.subscribers.push(sender);
        }
        let (replay, numbering) = state.log.attach();
        Attachment { replay: replay.into_iter(), numbering, queue, position: state.published }
    }

    /// Whether a subscriber who has had this many events has had all that there will ever be.
    pub fn ends_at(&self, position: u64) -> bool {
        let state = self.lock();
        state.finished.has_fired() && state.published == position
    }
}
