//! Seeded streams of events that are mostly valid, for fuzzing and property tests.
//!
//! ```
//! use turnfold_kit::generate::{Shape, stream};
//!
//! let events = stream(7, &Shape { fault_percent: 0, ..Shape::default() });
//! assert_eq!(events[0]["seq"], 0);
//! assert_eq!(events, stream(7, &Shape { fault_percent: 0, ..Shape::default() }));
//! ```

mod content;
mod faults;
mod side;
mod turns;

use serde_json::json;
use turnfold::Reducer;
use turnfold::json::Value;
use turnfold::wire::{Event, Profile};

use crate::adapter::Level;

/// What a stream may hold.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// How many events, give or take a few.
    pub length: usize,
    /// The widest profile.
    pub profile: Profile,
    /// At `base`, only what AgJSON draft.5 folds as the reference does. At `strict`, any event may
    /// be tampered with.
    pub level: Level,
    /// Whether it has events of the lifecycle profile.
    pub lifecycle: bool,
    /// The share of steps that break a rule. With 0, the reducer never parks.
    pub fault_percent: u8,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            length: 60,
            profile: Profile::Advanced,
            level: Level::Strict,
            lifecycle: true,
            fault_percent: 5,
        }
    }
}

/// The stream of this seed: interleaved turns, nested turns, blocks, tools, records, state,
/// removals, restarts and snapshots.
///
/// It may end anywhere, in the middle of a block too. After a park, a snapshot soon follows.
pub fn stream(seed: u64, shape: &Shape) -> Vec<Value> {
    let mut generator = Generator {
        rng: fastrand::Rng::with_seed(seed),
        shape: *shape,
        events: Vec::new(),
        reducer: Reducer::default(),
        next_seq: 0,
        next_id: 0,
        messages: Vec::new(),
        blocks: Vec::new(),
        awaited_turn: None,
        live_generation: None,
    };
    while generator.events.len() < shape.length {
        generator.step();
    }
    generator.events
}

/// A way to go on. `None` means that it is not possible now.
type Move = fn(&mut Generator) -> Option<()>;

const MOVES: [(usize, Move); 17] = [
    (3, Generator::open_turn),
    (2, Generator::open_nested_turn),
    (3, Generator::close_turn),
    (1, Generator::refresh_pause),
    (3, Generator::record),
    (1, Generator::restart),
    (1, Generator::snapshot),
    (8, Generator::open_message),
    (2, Generator::end_message),
    (2, Generator::edit_message),
    (12, Generator::open_block),
    (34, Generator::advance_block),
    (3, Generator::whole_block),
    (4, Generator::state),
    (2, Generator::memory),
    (2, Generator::artifact),
    (4, Generator::lifecycle),
];

const THREAD: &str = "th";

/// An open message. Each turn has at most one for each candidate, so it is the pointer.
#[derive(Clone)]
struct Message {
    id: String,
    turn: String,
    candidate: u8,
}

struct Generator {
    rng: fastrand::Rng,
    shape: Shape,
    events: Vec<Value>,
    /// Tells which turns are open and what the state holds, whatever the faults did.
    reducer: Reducer,
    next_seq: u64,
    next_id: usize,
    messages: Vec<Message>,
    blocks: Vec<content::Block>,
    /// A turn that record events have named before its opener.
    awaited_turn: Option<String>,
    live_generation: Option<String>,
}

impl Generator {
    fn step(&mut self) {
        if self.reducer.needs_resync().is_some() && self.percent(40) {
            self.snapshot();
        } else if self.percent(self.shape.fault_percent.min(90)) {
            self.fault();
        } else {
            let mut ticket =
                self.rng.usize(..MOVES.iter().map(|(weight, _)| weight).sum::<usize>());
            let chosen = MOVES.iter().find(|(weight, _)| {
                ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none()
            });
            chosen.and_then(|(_, make)| make(self));
        }
    }

    /// Numbers the event and appends it, unless it lies beyond the profile.
    fn emit(&mut self, kind: &str, members: Value) -> Option<()> {
        let mut event = json!({ "type": kind, "seq": self.next_seq });
        event.as_object_mut()?.extend(members.as_object()?.clone());
        let line = event.to_string();
        if Event::parse(&line).is_ok_and(|event| event.body.profile() > self.shape.profile) {
            return None;
        }
        self.reducer.push_json(&line).ok()?;
        self.next_seq += 1;
        self.events.push(event);
        Some(())
    }

    /// Adds each optional member to some events. In the core profile, events stay bare.
    fn with_some(&mut self, mut members: Value, optional: Value) -> Value {
        for (name, value) in optional.as_object().into_iter().flatten() {
            if self.shape.profile > Profile::Core && self.percent(25) {
                members[name] = value.clone();
            }
        }
        members
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.rng.u8(..100) < chance
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.rng.choice(items).cloned()
    }

    fn id(&mut self, prefix: &str) -> String {
        self.next_id += 1;
        format!("{prefix}{}", self.next_id)
    }

    fn words(&mut self) -> &'static str {
        const WORDS: [&str; 10] =
            ["The ", "tide ", "turns", " at 6", "", "\n", "café ", "🌊", "\"quoted\\\"", "潮"];
        WORDS[self.rng.usize(..WORDS.len())]
    }

    fn any_json(&mut self) -> Value {
        match self.rng.u8(..7) {
            0 => Value::Null,
            1 => json!(self.rng.i32(-3..100)),
            2 => json!(self.words()),
            3 => json!([self.rng.bool(), 0.5]),
            4 => json!({}),
            5 => json!({ "a": { "b": self.rng.u8(..3) } }),
            _ => json!({ "a": { "c": null }, "list": [1, 2] }),
        }
    }

    fn metadata(&mut self) -> Value {
        json!({ (["p", "q"][self.rng.usize(..2)]): self.any_json() })
    }

    fn usage(&mut self) -> Value {
        json!({ "inputTokens": self.rng.u8(..), "outputTokens": self.rng.u8(..) })
    }
}
