//! Counts findings, and prints them for a person or for a program.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use turnfold::check::Finding;
use turnfold::{Level, Rule};
use turnfold_normalize::Deviation;

use super::quotes::{Quote, Quotes};
use super::render::render;
use crate::output::{Stdout, counted, inert};

/// How many findings of one rule a person is shown.
const SHOWN_A_RULE: usize = 10;

pub struct Diagnostic<'a> {
    pub rule: Rule,
    pub seq: Option<u64>,
    pub message: &'a str,
    pub quote: Quote<'a>,
    /// The member of the quoted event that is at fault. A native frame is at fault as a whole.
    pub member: Option<&'a str>,
    pub earlier: Option<(Quote<'a>, &'static str)>,
    pub is_native: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    rule: Rule,
    level: Level,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    line: u64,
    offset: u64,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_line: Option<u64>,
}

pub struct Reporter {
    name: String,
    json: Option<Stdout>,
    counts: BTreeMap<Rule, usize>,
}

impl Reporter {
    pub fn new(name: String, as_json: bool) -> Self {
        let json = as_json.then(Stdout::lock);
        Self { name: inert(&name), json, counts: BTreeMap::new() }
    }

    pub fn finding(&mut self, finding: &Finding, quotes: &Quotes) {
        if !self.count(finding.rule) {
            return;
        }
        let earlier =
            finding.earlier.and_then(|it| Some((quotes.of_event(it.place.index)?, it.label)));
        self.report(&Diagnostic {
            rule: finding.rule,
            seq: finding.place.seq,
            message: &finding.message,
            quote: quotes.of_event(finding.place.index).unwrap_or(quotes.latest()),
            member: finding.member.as_deref(),
            earlier,
            is_native: false,
        });
    }

    pub fn deviation(&mut self, deviation: &Deviation, quotes: &Quotes) {
        if !self.count(deviation.rule) {
            return;
        }
        self.report(&Diagnostic {
            rule: deviation.rule,
            seq: None,
            message: &deviation.message,
            quote: quotes.at(deviation.place),
            member: None,
            earlier: None,
            is_native: true,
        });
    }

    /// Counts a breach of `rule`, and returns whether it is to be printed.
    fn count(&mut self, rule: Rule) -> bool {
        let count = self.counts.entry(rule).or_default();
        *count += 1;
        self.json.is_some() || *count <= SHOWN_A_RULE
    }

    fn report(&mut self, diagnostic: &Diagnostic<'_>) {
        match &mut self.json {
            Some(out) => out.json_line(&Line {
                rule: diagnostic.rule,
                level: diagnostic.rule.level,
                seq: diagnostic.seq,
                line: diagnostic.quote.place.line,
                offset: diagnostic.quote.place.offset,
                message: diagnostic.message,
                earlier_line: diagnostic.earlier.map(|(quote, _)| quote.place.line),
            }),
            None => tell(&format!("{}\n", render(diagnostic, &self.name))),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.json.as_mut().map_or(Ok(()), Stdout::flush)
    }

    pub fn has_errors(&self) -> bool {
        self.total(Level::Must) > 0
    }

    fn total(&self, level: Level) -> usize {
        self.counts.iter().filter(|(rule, _)| rule.level == level).map(|(_, count)| count).sum()
    }

    pub fn summarize(&self, events: usize) {
        if self.json.is_some() {
            return;
        }
        for (rule, count) in self.counts.iter().filter(|(_, count)| **count > SHOWN_A_RULE) {
            let more = count - SHOWN_A_RULE;
            tell(&format!(
                "note: `{rule}` is broken in {more} more places; `--json` lists them all"
            ));
        }
        let errors = counted(self.total(Level::Must), "error");
        let warnings = counted(self.total(Level::Should), "warning");
        tell(&format!("{}: {}, {errors}, {warnings}", self.name, counted(events, "event")));
        if let Some(rule) = self.counts.keys().min_by_key(|rule| rule.level) {
            tell(&format!("For a rule and its examples, try `turnfold explain {rule}`."));
        }
    }
}

/// Prints on standard error, in colour if a terminal wants it.
fn tell(text: &str) {
    // With standard error gone there is nobody to tell.
    let _ = writeln!(anstream::stderr(), "{text}");
}
