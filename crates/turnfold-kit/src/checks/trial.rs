//! The bookkeeping of one case: its requests, the checks that ran and what they found.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use crate::adapter::{Folded, Hello, Level, NormalizeRequest};
use crate::implementation::guarded;
use crate::report::{CaseReport, Finding, Outcome, Status};
use crate::{Check, Fault, Implementation, Normalized, Options, lock};

/// A check is given up for a format once it has timed out on this many cases and got through none.
const TIMEOUTS_ENDURED: usize = 5;

/// A reducer's cases have no format.
type FormatAndCheck = (Option<String>, Check);

/// What all cases of a run share.
pub(crate) struct Bench<'a> {
    pub implementation: &'a dyn Implementation,
    pub hello: Hello,
    pub options: Options,
    /// The timeouts so far, or `None` once a case got through.
    timeouts: Mutex<HashMap<FormatAndCheck, Option<usize>>>,
    /// How many bodies were too long to cut at every frame.
    pub sampled: AtomicUsize,
}

impl<'a> Bench<'a> {
    pub fn new(implementation: &'a dyn Implementation, hello: Hello, options: Options) -> Self {
        Self { implementation, hello, options, timeouts: Mutex::default(), sampled: 0.into() }
    }
}

pub(crate) struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub report: CaseReport,
}

impl<'a> Trial<'a> {
    pub fn new(bench: &'a Bench<'a>, name: &str) -> Self {
        let (name, why) = (name.to_owned(), String::new());
        let report = CaseReport {
            name,
            why,
            format: None,
            tier: None,
            status: Status::Passed,
            checks: Vec::new(),
            replays: 0,
            findings: Vec::new(),
        };
        Self { bench, report }
    }

    /// A source of choices that depends only on the seed, the case and the check, so that a rerun
    /// of one case repeats them.
    pub fn rng(&self, check: Check) -> fastrand::Rng {
        let bytes = self.report.name.bytes().chain(check.name().bytes());
        fastrand::Rng::with_seed(bytes.fold(self.bench.options.seed, |seed, byte| {
            (seed ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        }))
    }

    pub fn normalize(&mut self, request: &NormalizeRequest) -> Result<Normalized, Fault> {
        self.report.replays += 1;
        guarded(|| self.bench.implementation.normalize(request))
    }

    pub fn fold(&mut self, lines: &[String]) -> Result<Folded, Fault> {
        self.report.replays += 1;
        guarded(|| self.bench.implementation.fold(lines))
    }

    /// Runs a check that makes requests, unless waiting for it would only stall the run.
    pub fn attempt(&mut self, check: Check, run: impl FnOnce(&mut Self) -> Option<Finding>) {
        let key = (self.report.format.clone(), check);
        if matches!(lock(&self.bench.timeouts).get(&key), Some(Some(TIMEOUTS_ENDURED..))) {
            let message = format!(
                "was not asked, because this check timed out on all {TIMEOUTS_ENDURED} earlier cases of the kind"
            );
            return self.record(check, Some(Finding::fault(check, &Fault::TimedOut(message))));
        }
        let finding = run(self);
        let timed_out =
            finding.as_ref().is_some_and(|finding| finding.outcome == Outcome::TimedOut);
        let mut timeouts = lock(&self.bench.timeouts);
        let count = timeouts.entry(key).or_insert(Some(0));
        *count = count.filter(|_| timed_out).map(|count| count + 1);
        drop(timeouts);
        self.record(check, finding);
    }

    /// Notes that a check ran. Of several findings of one check, the first at the highest level
    /// stays.
    pub fn record(&mut self, check: Check, finding: Option<Finding>) {
        if !self.report.checks.contains(&check) {
            self.report.checks.push(check);
        }
        let Some(mut finding) = finding else { return };
        finding.tier = finding.tier.max(self.report.tier.unwrap_or_default());
        finding.must &=
            finding.tier == crate::Tier::Core || self.bench.hello.level == Level::Strict;
        match self.report.findings.iter_mut().find(|earlier| earlier.check == check) {
            Some(earlier) if finding.must && !earlier.must => *earlier = finding,
            Some(_) => {}
            None => self.report.findings.push(finding),
        }
    }
}
