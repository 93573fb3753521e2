//! What the reducer knows of each turn, with or without a record.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::rules::OWNER_UNRESOLVED;
use super::step::{Folded, park};
use crate::wire::TurnRecord;

/// A turn's place in [`Turns`]. It is valid until a snapshot replaces the turns.
pub(crate) type TurnKey = usize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Turn {
    pub id: String,
    /// The thread that its messages gave. A record's own thread goes before it.
    pub thread: Option<String>,
    /// An opener, a message or a snapshot has named it.
    pub seen: bool,
    pub closed: bool,
    record: Option<usize>,
    /// The snapshot count at which an opener last named it.
    opened_in: Option<u64>,
    /// The snapshot count at which its record came to exist.
    recorded_in: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Turns {
    by_id: HashMap<String, TurnKey>,
    turns: Vec<Turn>,
    /// In the order in which they came to exist.
    records: Vec<TurnRecord>,
    open: BTreeSet<TurnKey>,
    snapshots: u64,
}

impl Turns {
    pub fn find(&self, id: &str) -> Option<TurnKey> {
        self.by_id.get(id).copied()
    }

    /// The turn with this id. If it is new it is neither seen nor open, so nothing has changed.
    pub fn key(&mut self, id: &str) -> TurnKey {
        self.find(id).unwrap_or_else(|| {
            self.by_id.insert(id.to_owned(), self.turns.len());
            self.turns.push(Turn { id: id.to_owned(), ..Turn::default() });
            self.turns.len() - 1
        })
    }

    /// The turn that an event names, or else the only open one.
    pub fn named_or_sole_open(&mut self, id: Option<&str>) -> Folded<TurnKey> {
        match (id, self.open.first(), self.open.len()) {
            (Some(id), ..) => Ok(self.key(id)),
            (None, Some(&sole), 1) => Ok(sole),
            (None, _, open) => {
                park(OWNER_UNRESOLVED, format!("it has no `turnId`, and {open} turns are open"))
            }
        }
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn see(&mut self, key: TurnKey) {
        let turn = &mut self.turns[key];
        if !std::mem::replace(&mut turn.seen, true) && !turn.closed {
            self.open.insert(key);
        }
    }

    /// Notes that `turn.start` or `subagent.start` named the turn.
    pub fn mark_opened(&mut self, key: TurnKey) {
        self.see(key);
        self.turns[key].opened_in = Some(self.snapshots);
    }

    pub fn close(&mut self, key: TurnKey) {
        self.turns[key].closed = true;
        self.open.remove(&key);
    }

    /// Notes a snapshot, after which exactly the turns that have a record are adoptable.
    pub fn count_snapshot(&mut self) {
        self.snapshots += 1;
    }

    /// Whether a tool result may bring a message of its own into the turn.
    pub fn is_adoptable(&self, key: TurnKey) -> bool {
        let turn = &self.turns[key];
        turn.record.is_some()
            && (turn.opened_in == Some(self.snapshots) || turn.recorded_in < self.snapshots)
    }

    pub fn thread(&self, key: TurnKey) -> Option<&str> {
        self.record(key).map(|record| &*record.thread_id).or(self.turns[key].thread.as_deref())
    }

    pub fn record(&self, key: TurnKey) -> Option<&TurnRecord> {
        self.turns[key].record.map(|index| &self.records[index])
    }

    /// The turn's record, which is made now if its thread is known.
    pub fn record_mut(&mut self, key: TurnKey) -> Option<&mut TurnRecord> {
        let turn = &mut self.turns[key];
        if turn.record.is_none() {
            let record = TurnRecord::new(&turn.id, turn.thread.take()?);
            self.set_record(key, record);
        }
        self.turns[key].record.map(|index| &mut self.records[index])
    }

    /// Gives the turn a record, or replaces the one it has in its place.
    pub fn set_record(&mut self, key: TurnKey, record: TurnRecord) {
        let turn = &mut self.turns[key];
        match turn.record {
            Some(index) => self.records[index] = record,
            None => {
                (turn.record, turn.recorded_in) = (Some(self.records.len()), self.snapshots);
                self.records.push(record);
            }
        }
    }

    /// Starts afresh from the records of a snapshot.
    pub fn from_records(records: Vec<TurnRecord>) -> Self {
        let mut turns = Self::default();
        for record in records {
            let key = turns.key(&record.turn_id);
            turns[key].closed = record.outcome.is_some();
            turns.set_record(key, record);
        }
        (0..turns.turns.len()).for_each(|key| turns.see(key));
        turns
    }

    pub fn records(&self) -> &[TurnRecord] {
        &self.records
    }

    pub fn into_records(self) -> Vec<TurnRecord> {
        self.records
    }
}

impl Index<TurnKey> for Turns {
    type Output = Turn;

    #[inline]
    fn index(&self, key: TurnKey) -> &Turn {
        &self.turns[key]
    }
}

impl IndexMut<TurnKey> for Turns {
    fn index_mut(&mut self, key: TurnKey) -> &mut Turn {
        &mut self.turns[key]
    }
}
