//! A live run: one publisher, any number of handles and subscribers, and a mailbox of prompts.

use std::num::NonZeroUsize;
use std::pin::pin;

use async_channel::{Receiver, Sender, TrySendError};
use futures_lite::{Stream, StreamExt, future};
use turnfold::lifecycle::{CommandState, CommandUpdate};
use turnfold::{Body, Event, Reducer};

use super::hub::Shared;
use super::subscription::Subscription;

/// How much may wait in a run's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The events that wait for one subscriber. One more, and it has to start afresh.
    pub backlog: NonZeroUsize,
    /// The prompts that wait for the agent.
    pub mailbox: NonZeroUsize,
}

impl Default for Limits {
    fn default() -> Self {
        const {
            Self {
                backlog: NonZeroUsize::new(1024).unwrap(),
                mailbox: NonZeroUsize::new(32).unwrap(),
            }
        }
    }
}

/// Starts a run that takes prompts of type `P`.
///
/// The agent's side keeps the publisher and the mailbox. The handle is for everyone else.
pub fn run<P>(limits: Limits) -> (Publisher, Mailbox<P>, RunHandle<P>) {
    let (prompts, mailbox) = async_channel::bounded(limits.mailbox.get());
    let shared = Shared::new(limits.backlog);
    (Publisher(shared.clone()), Mailbox(mailbox, shared.clone()), RunHandle { shared, prompts })
}

/// The run has finished, and takes nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the run has finished")]
pub struct Finished;

/// Why a prompt was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// As many prompts wait as [`Limits::mailbox`] allows.
    #[error("the run's mailbox is full")]
    Full,
    /// The run has finished, or has dropped its mailbox.
    #[error("the run takes no more prompts")]
    Finished,
}

/// How a wait for `drained` came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    /// The agent can be closed without losing an answer.
    Drained,
    /// The run finished without being drained, so there is nothing more to wait for.
    Finished,
    /// The deadline passed.
    TimedOut,
}

/// A prompt that the host has sent, and that is already a `queued` command in the stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt<P> {
    /// The id under which the agent reports what became of it.
    pub command_id: String,
    /// What was sent.
    pub content: P,
}

/// Where the agent finds its prompts.
pub struct Mailbox<P>(Receiver<Prompt<P>>, Shared);

impl<P> Mailbox<P> {
    /// The oldest prompt, or `None` once the run has finished or no handle is left.
    pub async fn next(&self) -> Option<Prompt<P>> {
        self.1.unless_finished(self.0.recv()).await?.ok()
    }
}

/// The source of a run's events. Dropping it finishes the run, as [`RunHandle::close`] does.
pub struct Publisher(Shared);

impl Publisher {
    /// Passes one event on, without waiting for any subscriber. It gets a new `seq`, because the
    /// host's events take slots too; a restart or a gap is kept.
    ///
    /// # Errors
    ///
    /// If the run has been closed.
    pub fn publish(&self, event: Event<'_>) -> Result<(), Finished> {
        self.0.while_running().map(|mut state| state.publish(event))
    }

    /// Publishes every event of a stream.
    ///
    /// # Errors
    ///
    /// As soon as the run is closed, which drops the stream.
    pub async fn forward(&self, events: impl Stream<Item = Event<'_>>) -> Result<(), Finished> {
        let all = async {
            let mut events = pin!(events);
            while let Some(event) = events.next().await {
                self.publish(event)?;
                // A burst from the source must not keep subscribers on this thread from reading.
                future::yield_now().await;
            }
            Ok(())
        };
        self.0.unless_finished(all).await.unwrap_or(Err(Finished))
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        self.0.lock().finish();
    }
}

/// A handle on a live run. Clones share the run, and dropping them all does not end it.
pub struct RunHandle<P> {
    shared: Shared,
    prompts: Sender<Prompt<P>>,
}

impl<P> Clone for RunHandle<P> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), prompts: self.prompts.clone() }
    }
}

impl<P> RunHandle<P> {
    /// The catch-up as of now, then each live event until the run finishes.
    pub fn subscribe(&self) -> Subscription {
        Subscription::to(self.shared.clone())
    }

    /// Puts a prompt in the mailbox and a `queued` command in the stream, or does neither.
    ///
    /// # Errors
    ///
    /// At once, if the mailbox is full or the run has finished.
    pub fn send(&self, command_id: impl Into<String>, content: P) -> Result<(), SendError> {
        let command_id = command_id.into();
        // Held throughout, so that the agent cannot report on the prompt before it is queued.
        let mut state = self.shared.while_running().map_err(|Finished| SendError::Finished)?;
        match self.prompts.try_send(Prompt { command_id: command_id.clone(), content }) {
            Ok(()) => state.announce(CommandUpdate::new(command_id, CommandState::Queued).into()),
            Err(TrySendError::Full(_)) => return Err(SendError::Full),
            Err(TrySendError::Closed(_)) => return Err(SendError::Finished),
        }
        Ok(())
    }

    /// Puts one of the host's own events in the stream, such as a generation or a declaration.
    ///
    /// # Errors
    ///
    /// If the run has finished.
    pub fn announce(&self, body: impl Into<Body<'static>>) -> Result<(), Finished> {
        self.shared.while_running().map(|mut state| state.announce(body.into()))
    }

    /// Reads the run's own fold and session. The run waits meanwhile, so `read` must not use it.
    pub fn inspect<T>(&self, read: impl FnOnce(&Reducer) -> T) -> T {
        read(self.shared.lock().log.reducer())
    }

    /// Waits until the session is `drained`, or until `deadline` completes. A run that has had
    /// no event and no prompt is drained.
    pub async fn drain(&self, deadline: impl Future) -> Drain {
        let settled = async {
            loop {
                let signal = match self.shared.lock() {
                    state if state.is_drained() => return Drain::Drained,
                    state if state.finished.has_fired() => return Drain::Finished,
                    state => state.drained.fired(),
                };
                signal.await;
            }
        };
        let timed_out = async {
            deadline.await;
            Drain::TimedOut
        };
        future::or(settled, timed_out).await
    }

    /// Finishes the run. Each open turn is aborted as `session_closed`, each outstanding command
    /// is discarded or cancelled, and subscriptions end once they have had these events.
    pub fn close(&self) {
        self.shared.lock().finish();
    }
}
