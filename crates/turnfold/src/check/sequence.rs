//! Follows `seq` past a fault, where a reducer would stop.

use std::ops::Range;

use super::Place;
use super::finding::Report;
use super::rules::SEQ_FROM_ZERO;
use crate::Rule;
use crate::reducer::rules::{SEQ_GAP, SEQ_REPEAT};

/// How an event stands to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    /// It goes on with the invoke, after this many lost events.
    Continues { lost: u64 },
    /// It is the first that was seen of a new invoke, after this many lost events.
    Restarts { lost: u64 },
    /// A gap that has been reported skipped it.
    Late,
    /// It has been seen before, word for word.
    Again,
}

/// What the sequence needs to know of an event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub seq: u64,
    /// A hash of its text, if it came as text.
    pub print: Option<u64>,
    pub snapshot: Option<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Snapshot {
    Messages,
    State,
}

#[derive(Debug, Default)]
pub(super) struct Sequence {
    /// The latest event with an envelope.
    previous: Option<Place>,
    /// The `seq` that the count stands at.
    last: u64,
    /// Where the count would go on if the latest fault was in one event only.
    resumption: Option<u64>,
    /// What the latest gap skipped, which may yet come late.
    skipped: Range<u64>,
    /// The rule that the previous event broke. A run of such events is one fault.
    run: Option<Rule>,
    /// Inputs since the previous event that had no envelope, and may have been meant to fill slots.
    unnumbered: u64,
    /// The `seq` and print of the events of this invoke, in rising order.
    prints: Vec<(u64, u64)>,
}

impl Sequence {
    pub fn pass_unnumbered(&mut self) {
        self.unnumbered += 1;
    }

    /// `is_idle` tells whether every turn is closed, so that a new invoke could begin.
    #[inline]
    pub fn judge(&mut self, stamp: Stamp, is_idle: bool, report: &mut Report) -> Arrival {
        let previous = self.previous.replace(report.here);
        let unnumbered = std::mem::take(&mut self.unnumbered);
        let run = self.run.take();
        let arrival = match previous {
            _ if stamp.seq == 0 => Arrival::Restarts { lost: 0 },
            Some(_) if stamp.seq - 1 == self.last => Arrival::Continues { lost: 0 },
            Some(previous) => {
                let (arrival, fault) = self.judge_irregular(stamp, unnumbered, is_idle);
                self.run = fault;
                if let Some(rule) = fault.filter(|_| fault != run) {
                    self.blame(rule, stamp.seq, arrival, previous, report);
                }
                arrival
            }
            None => judge_first(stamp, unnumbered, report),
        };
        match arrival {
            Arrival::Again => return arrival,
            Arrival::Restarts { .. } => {
                self.prints.clear();
                (self.resumption, self.skipped) = (None, 0..0);
            }
            Arrival::Continues { .. } | Arrival::Late => {}
        }
        self.last = stamp.seq;
        let is_highest = self.prints.last().is_none_or(|&(highest, _)| highest < stamp.seq);
        self.prints.extend(stamp.print.filter(|_| is_highest).map(|print| (stamp.seq, print)));
        arrival
    }

    #[cold]
    fn judge_irregular(
        &mut self,
        Stamp { seq, print, snapshot }: Stamp,
        unnumbered: u64,
        is_idle: bool,
    ) -> (Arrival, Option<Rule>) {
        const IN_PLACE: Arrival = Arrival::Continues { lost: 0 };
        let resumption = self.resumption.take();
        if snapshot == Some(Snapshot::Messages) || resumption == Some(seq) {
            return (IN_PLACE, None);
        }
        if print.is_some_and(|print| self.prints.binary_search(&(seq, print)).is_ok()) {
            return (Arrival::Again, Some(SEQ_REPEAT));
        }
        if std::mem::take(&mut self.skipped).contains(&seq) {
            self.resumption = self.last.checked_add(1);
            return (Arrival::Late, None);
        }
        if seq <= self.last {
            self.resumption = self.last.checked_add(2);
            return match is_idle {
                true => (Arrival::Restarts { lost: seq }, (seq > unnumbered).then_some(SEQ_REPEAT)),
                false => (IN_PLACE, Some(SEQ_REPEAT)),
            };
        }
        let lost = (seq - self.last - 1).saturating_sub(unnumbered);
        if lost > 0 {
            self.skipped = self.last + 1..seq;
        }
        (Arrival::Continues { lost }, (lost > 0).then_some(SEQ_GAP))
    }

    fn blame(&self, rule: Rule, seq: u64, arrival: Arrival, previous: Place, report: &mut Report) {
        let last = self.last;
        let message = match arrival {
            Arrival::Again => format!("the event with seq {seq} is delivered a second time"),
            Arrival::Continues { lost: 1 } => {
                format!("seq {seq} follows {last}: an event is missing")
            }
            Arrival::Continues { lost } if lost > 1 => {
                format!("seq {seq} follows {last}: {lost} events are missing")
            }
            _ => format!("seq {seq} follows {last}, and only 0 may start the count again"),
        };
        report.add(rule, message).member("seq").after(previous, "the event before it");
    }
}

fn judge_first(stamp: Stamp, unnumbered: u64, report: &mut Report) -> Arrival {
    if stamp.snapshot.is_some() {
        return Arrival::Restarts { lost: unnumbered };
    }
    if stamp.seq > unnumbered {
        report.add(SEQ_FROM_ZERO, format!("the stream begins at seq {}", stamp.seq)).member("seq");
    }
    Arrival::Restarts { lost: stamp.seq }
}
