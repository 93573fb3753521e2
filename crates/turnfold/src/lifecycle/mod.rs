//! The lifecycle profile: whether an agent is working, what became of a message, why a turn
//! stopped, and how to join late.
//!
//! Its events travel as `ext.turnfold.*` and leave the result of a fold alone. Each converts into
//! a [`Body`](crate::Body); the turn of a command or an outcome goes in the envelope:
//!
//! ```
//! use turnfold::Event;
//! use turnfold::lifecycle::{CommandState, CommandUpdate};
//!
//! let event = Event::new(3, CommandUpdate::new("u1", CommandState::Started)).in_turn("t1");
//! assert_eq!(
//!     serde_json::to_string(&event)?,
//!     r#"{"type":"ext.turnfold.command","seq":3,"turnId":"t1","commandId":"u1","state":"started"}"#
//! );
//! # Ok::<(), serde_json::Error>(())
//! ```

mod catch_up;
mod classify;
mod events;
mod outcome;
mod session;

pub use self::catch_up::{CatchUp, Numbering};
pub use self::{events::*, outcome::*, session::*};
