//! Running streams: a thin async layer over the synchronous core, tied to no runtime.
//!
//! An [`EventStream`] turns any stream of bytes into a stream of events. [`run`] shares one with
//! subscribers who come and go, and takes prompts for it. Neither spawns a task or reads a clock:
//! a deadline is any future, such as your runtime's `sleep`.

mod closing;
mod events;
mod hub;
mod run;
mod subscription;

pub use self::events::EventStream;
pub use self::run::{
    Drain, Finished, Limits, Mailbox, Prompt, Publisher, RunHandle, SendError, run,
};
pub use self::subscription::{Subscription, Update};
