//! What the checker reports, and how it avoids saying the same thing twice.

use std::fmt;

use foldhash::HashSet;

use crate::Rule;

/// Where an input stands in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// How many inputs came before it.
    pub index: usize,
    /// Its `seq`, if it has an envelope.
    pub seq: Option<u64>,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule. Its level tells an error from a warning.
    pub rule: Rule,
    /// The event at fault. If something never came, it is the event that was left waiting.
    pub place: Place,
    /// What is wrong. It may quote the stream, so escape it for wherever it is shown.
    pub message: String,
    /// The top-level member at fault, if one is.
    pub member: Option<String>,
    /// The earlier event that this one conflicts with.
    pub earlier: Option<Earlier>,
}

/// The other side of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Earlier {
    /// Where it is.
    pub place: Place,
    /// What happened there, such as "the turn was closed here".
    pub label: &'static str,
}

impl Finding {
    pub(super) fn member(&mut self, name: &str) -> &mut Self {
        self.member = Some(name.to_owned());
        self
    }

    pub(super) fn after(&mut self, place: Place, label: &'static str) -> &mut Self {
        self.earlier = Some(Earlier { place, label });
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule, self.message)?;
        self.place.seq.map_or(Ok(()), |seq| write!(f, " (seq {seq})"))
    }
}

/// Collects the findings of the event in hand.
#[derive(Debug)]
pub(super) struct Report {
    /// The event in hand.
    pub here: Place,
    pub findings: Vec<Finding>,
    habits: HashSet<(Rule, String)>,
}

impl Default for Report {
    fn default() -> Self {
        let here = Place { index: 0, seq: None };
        Self { here, findings: Vec::new(), habits: HashSet::default() }
    }
}

impl Report {
    /// Blames the event in hand.
    pub fn add(&mut self, rule: Rule, message: impl Into<String>) -> &mut Finding {
        self.add_at(self.here, rule, message)
    }

    #[cold]
    pub fn add_at(&mut self, place: Place, rule: Rule, message: impl Into<String>) -> &mut Finding {
        self.findings.push_mut(Finding {
            rule,
            place,
            message: message.into(),
            member: None,
            earlier: None,
        })
    }

    /// Blames the event in hand for a fault that a producer makes on every event of a kind, unless
    /// the same words have been said before.
    pub fn add_habit(&mut self, rule: Rule, message: String) -> Option<&mut Finding> {
        self.habits.insert((rule, message.clone())).then(|| self.add(rule, message))
    }
}
