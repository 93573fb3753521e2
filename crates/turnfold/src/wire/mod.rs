//! The types of the wire: events, blocks, records and inputs.
//!
//! An optional member is an `Option` whose `None` means absent. `null` is invalid for it, unless
//! the member takes any JSON value: then `null` is `Some(Value::Null)`. Each type has a `new` that
//! takes the required members:
//!
//! ```
//! use turnfold::wire::TextBlock;
//!
//! let block = TextBlock { phase: Some("interim".into()), ..TextBlock::new("Looking it up.") };
//! assert_eq!(serde_json::to_string(&block)?, r#"{"text":"Looking it up.","phase":"interim"}"#);
//! # Ok::<(), serde_json::Error>(())
//! ```

mod ask;
mod block;
mod capabilities;
mod citation;
mod content;
mod decode;
mod event;
mod events;
mod extra;
mod fold;
mod fragment;
mod input;
mod macros;
mod scalars;
mod surface;
mod turn;
pub(crate) mod union;

pub(crate) use self::decode::EventSeed;
pub(crate) use self::macros::{closed_set, object, record, tagged};
pub use self::{
    ask::*, block::*, capabilities::*, citation::*, content::*, event::*, events::*, extra::*,
    fold::*, fragment::*, input::*, scalars::*, surface::*, turn::*,
};

/// The revision of AgJSON that this wire is compatible with.
pub const VERSION: &str = "1.0.0-draft.5";

/// Reads an optional member that is there, so that `null` is judged by the member's own type.
pub(crate) fn present<'de, T, D>(source: D) -> Result<Option<T>, D::Error>
where
    T: serde::Deserialize<'de>,
    D: serde::Deserializer<'de>,
{
    T::deserialize(source).map(Some)
}
