//! The verdict of a run, and its renderings.

mod dump;
mod junit;
mod markdown;
mod terminal;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use terminal::Style;

use crate::adapter::{Hello, Request};
use crate::known::Stale;
use crate::{Check, Difference, Fault, Tier};

/// Everything that a run found. `turnfold test --json` writes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report {
    /// The version of the kit.
    pub kit: String,
    /// What the implementation said about itself.
    pub implementation: Hello,
    /// The seed of the random splits and cuts.
    pub seed: u64,
    /// True if cases ran, none broke a MUST without being known to, and no known failure is stale.
    pub passed: bool,
    /// The counts.
    pub summary: Summary,
    /// Each case that ran, in the kit's order.
    pub cases: Vec<CaseReport>,
    /// The known failures that excused nothing.
    pub stale: Vec<Stale>,
    /// Remarks that belong to no case.
    pub notes: Vec<String>,
}

/// How many distinct cases ended how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Summary {
    /// Cases that ran: the sum of the next four.
    pub cases: usize,
    /// Cases with no finding.
    pub passed: usize,
    /// Cases that broke only a SHOULD.
    pub warned: usize,
    /// Cases whose failures are all known.
    pub known: usize,
    /// Cases that broke a MUST.
    pub failed: usize,
    /// Requests made: each case whole, and its splits, respellings and cuts.
    pub replays: usize,
}

impl Summary {
    fn count(&mut self, case: &CaseReport) {
        self.cases += 1;
        self.replays += case.replays;
        *match case.status {
            Status::Passed => &mut self.passed,
            Status::Warned => &mut self.warned,
            Status::Known => &mut self.known,
            Status::Failed => &mut self.failed,
        } += 1;
    }
}

/// What one case found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaseReport {
    /// `normalize/<golden>`, `fold/<golden>` or `vector/<topic>/<name>`.
    pub name: String,
    /// What the case is about.
    pub why: String,
    /// The native format of a `normalize` case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The tier of a `normalize` case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// The worst of its findings.
    pub status: Status,
    /// The checks that ran.
    pub checks: Vec<Check>,
    /// Requests made.
    pub replays: usize,
    /// At most one for each check.
    pub findings: Vec<Finding>,
}

impl CaseReport {
    /// The row of a table that the case is counted in: a format, or the kind of reducer case.
    pub(crate) fn group(&self) -> String {
        let kind = self.name.split('/').next().unwrap_or_default();
        self.format.as_ref().map_or_else(|| kind.to_owned(), |format| format!("{kind}/{format}"))
    }
}

/// How a case ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// No finding.
    Passed,
    /// It broke only a SHOULD.
    Warned,
    /// It failed as the known failures say.
    Known,
    /// It broke a MUST.
    Failed,
}

/// One check that one case did not pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    /// The check.
    pub check: Check,
    /// The ids of the rules at stake, the most specific first.
    pub rules: Vec<String>,
    /// True if a MUST is broken, false for a SHOULD.
    pub must: bool,
    /// The further of the case's tier and the replay's: a core body with no last separator is
    /// `hardening`.
    pub tier: Tier,
    /// The kind of failure.
    pub outcome: Outcome,
    /// What went wrong, as a sentence whose subject is the implementation.
    pub message: String,
    /// How the input was delivered, if not whole and as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// Where a wrong answer first differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// Whether the known failures excuse it.
    pub known: bool,
    /// The smallest request that was seen to fail.
    #[serde(skip)]
    pub request: Option<Request>,
}

impl Finding {
    /// A wrong answer that breaks the check's own rule.
    pub(crate) fn wrong(check: Check, message: impl Into<String>) -> Self {
        Self {
            check,
            rules: vec![check.rule().to_owned()],
            must: true,
            tier: Tier::Core,
            outcome: Outcome::Wrong,
            message: message.into(),
            replay: None,
            difference: None,
            known: false,
            request: None,
        }
    }

    pub(crate) fn differs(
        check: Check,
        message: impl Into<String>,
        difference: Difference,
    ) -> Self {
        Self { difference: Some(difference), ..Self::wrong(check, message) }
    }

    pub(crate) fn fault(check: Check, fault: &Fault) -> Self {
        let outcome = match fault {
            Fault::Threw(_) => Outcome::Threw,
            Fault::Crashed(_) => Outcome::Crashed,
            Fault::TimedOut(_) => Outcome::TimedOut,
            Fault::Garbled(_) => Outcome::Garbled,
            Fault::Invalid(_) => Outcome::Wrong,
        };
        Self { outcome, ..Self::wrong(check, fault.to_string()) }
    }

    /// Puts rules that say more than the check's own in front.
    pub(crate) fn cite(&mut self, rules: &[String]) {
        self.rules.retain(|rule| !rules.contains(rule));
        self.rules.splice(..0, rules.iter().cloned());
    }

    /// Whether it breaks a MUST and is not excused.
    pub fn fails_the_run(&self) -> bool {
        self.status() == Status::Failed
    }

    fn status(&self) -> Status {
        match (self.must, self.known) {
            (false, _) => Status::Warned,
            (true, true) => Status::Known,
            (true, false) => Status::Failed,
        }
    }

    /// What findings with one cause have in common. Offsets, counts and ids in a message vary by
    /// case.
    fn cause(&self) -> (bool, Check, Outcome, String) {
        let start = self.message.split(['\n', '"']).next().unwrap_or_default();
        let unquoted = start.split('`').step_by(2).flat_map(str::chars);
        let mut key: String = unquoted.filter(|letter| !letter.is_ascii_digit()).take(60).collect();
        key.extend(self.difference.as_ref().map(Difference::shape));
        // Elsewhere the rules are the case's own, and one bug breaks cases of many rules.
        if matches!(self.check, Check::Finish | Check::ValidEvents | Check::Checker) {
            key.extend(self.rules.first().cloned());
        }
        (self.must, self.check, self.outcome, key)
    }
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The implementation answered, wrongly.
    Wrong,
    /// It reported an error where none was due.
    Threw,
    /// It panicked, or its process ended.
    Crashed,
    /// It did not reply in time.
    TimedOut,
    /// It wrote something that is not a reply.
    Garbled,
}

impl Outcome {
    fn label(self) -> &'static str {
        match self {
            Self::Wrong => "wrong answer",
            Self::Threw => "thrown error",
            Self::Crashed => "crash",
            Self::TimedOut => "timeout",
            Self::Garbled => "garbled reply",
        }
    }
}

type Found<'a> = (&'a CaseReport, &'a Finding);

impl Report {
    /// Every finding, with its case.
    pub fn findings(&self) -> impl Iterator<Item = Found<'_>> {
        self.cases.iter().flat_map(|case| case.findings.iter().map(move |finding| (case, finding)))
    }

    /// Derives each status, the counts and the verdict from the findings.
    pub(crate) fn settle(&mut self) {
        self.summary = Summary::default();
        for case in &mut self.cases {
            case.status = case.findings.iter().map(Finding::status).max().unwrap_or(Status::Passed);
            self.summary.count(case);
        }
        self.passed = self.summary.cases > 0 && self.summary.failed == 0 && self.stale.is_empty();
    }

    /// The findings that are not known, grouped by cause: failures before warnings, larger groups
    /// first.
    fn causes(&self) -> Vec<Vec<Found<'_>>> {
        let mut causes: Vec<Vec<Found>> = Vec::new();
        let mut places = HashMap::new();
        for found in self.findings().filter(|(_, finding)| !finding.known) {
            let place = *places.entry(found.1.cause()).or_insert(causes.len());
            match causes.get_mut(place) {
                Some(cause) => cause.push(found),
                None => causes.push(vec![found]),
            }
        }
        causes.sort_by_key(|cause| std::cmp::Reverse((cause[0].1.must, cause.len())));
        causes
    }

    /// The counts of each format and each kind of reducer case.
    fn groups(&self) -> std::collections::BTreeMap<String, Summary> {
        let mut groups = std::collections::BTreeMap::<_, Summary>::new();
        self.cases.iter().for_each(|case| groups.entry(case.group()).or_default().count(case));
        groups
    }

    /// Writes the report as JSON.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}
