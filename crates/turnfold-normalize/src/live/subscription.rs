//! One subscriber's stream: a catch-up, live events, and a fresh start if it falls behind.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_channel::Receiver;
use futures_lite::stream::{self, Boxed};
use futures_lite::{Stream, StreamExt};
use turnfold::lifecycle::Numbering;

use super::hub::Shared;

/// What a subscriber receives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    /// The next event to fold, as one line of JSON.
    Event(String),
    /// The subscriber fell behind. It must throw its reducer away: a new catch-up follows.
    StartAfresh,
}

/// A subscriber's stream of [`Update`]s. It ends when the run has finished and all has been taken.
pub struct Subscription(Boxed<Update>);

pub(super) struct Attachment {
    pub replay: std::vec::IntoIter<String>,
    pub numbering: Numbering,
    pub queue: Receiver<Arc<str>>,
    /// How many of the run's events the subscriber has had, once the replay is over.
    pub position: u64,
}

impl Subscription {
    pub(super) fn to(run: Shared) -> Self {
        let updates = stream::unfold((run.attach(), run), |(mut attachment, run)| async move {
            let update = match attachment.next().await {
                Some(line) => Update::Event(line),
                None if run.ends_at(attachment.position) => return None,
                None => {
                    attachment = run.attach();
                    Update::StartAfresh
                }
            };
            Some((update, (attachment, run)))
        });
        Self(updates.fuse().boxed())
    }
}

impl Attachment {
    async fn next(&mut self) -> Option<String> {
        if let Some(line) = self.replay.next() {
            return Some(line);
        }
        let line = self.queue.recv().await.ok()?;
        self.position += 1;
        Some(self.numbering.renumber(&line))
    }
}

impl Stream for Subscription {
    type Item = Update;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Update>> {
        self.0.poll_next(context)
    }
}
