//! The same body, split and respelled: the answer must not change.

use super::Trial;
use super::answer::Answer;
use super::normalizer::Whole;
use crate::adapter::Request;
use crate::framing::{self, Layout};
use crate::report::{Finding, Outcome};
use crate::{Check, Difference, Fault, Golden, Tier, shrink};

/// The longest read of each random split: within a token, within a frame, across frames.
const LONGEST_READS: [usize; 3] = [8, 120, 1500];
/// How many requests may go into shrinking a split. One that costs a new process gets fewer.
const SHRINK_BUDGET: usize = 120;
const COSTLY_SHRINK_BUDGET: usize = 30;

struct Spelling {
    check: Check,
    tier: Tier,
    description: &'static str,
    body: Vec<u8>,
}

/// `whole` is absent where the implementation fairly threw.
pub(super) fn run(trial: &mut Trial, golden: &Golden, whole: Option<&Whole>) {
    let mut replays = Replays { golden, whole, only_facts: None };
    let body = &*golden.body;
    trial.attempt(Check::Split, |trial| {
        let mut rng = trial.rng(Check::Split);
        let mut splits = [1].into_iter().chain(LONGEST_READS).map(|longest| {
            let ends = std::iter::successors(Some(0), |end| Some(end + rng.usize(1..=longest)));
            ends.skip(1).take_while(|end| *end < body.len()).collect::<Vec<_>>()
        });
        splits.find_map(|ends| replays.split(trial, Check::Split, body, ends))
    });
    let splits_are_sound =
        trial.report.findings.iter().all(|finding| finding.check != Check::Split);

    let layout = Layout::of(body);
    for spelling in spellings(layout, body).into_iter().filter(|spelling| spelling.body != body) {
        trial.attempt(spelling.check, |trial| {
            let mut finding =
                replays.deliver(trial, spelling.check, &spelling.body, &[]).or_else(|| {
                    let ends = if splits_are_sound {
                        new_seams(spelling.check, &spelling.body)
                    } else {
                        Vec::new()
                    };
                    replays.split(trial, spelling.check, &spelling.body, ends)
                })?;
            let split = finding.replay.map_or(String::new(), |split| format!(", and {split}"));
            finding.replay = Some(format!("{}{split}", spelling.description));
            finding.tier = spelling.tier;
            if layout != Layout::Sse && spelling.check != Check::LastFrame {
                finding.rules = vec!["line-framing".into()];
            }
            Some(finding)
        });
    }
}

/// What the SSE standard or NDJSON allows is core; what they only tolerate is hardening.
fn spellings(layout: Layout, body: &[u8]) -> Vec<Spelling> {
    use {Layout::*, Tier::*};
    let spelling = |check, tier, description, body| Spelling { check, tier, description, body };
    let mut spellings = Vec::new();
    if layout == Other {
        return spellings;
    }
    spellings.push(spelling(
        Check::LineEnds,
        Core,
        "LF line ends",
        framing::with_line_ends(body, b"\n"),
    ));
    spellings.push(spelling(
        Check::LineEnds,
        Core,
        "CRLF line ends",
        framing::with_line_ends(body, b"\r\n"),
    ));
    spellings.push(spelling(
        Check::Bom,
        if layout == Sse { Core } else { Hardening },
        "a byte-order mark first",
        framing::with_bom(body),
    ));
    if layout == Sse {
        spellings.push(spelling(
            Check::LineEnds,
            Core,
            "CR line ends",
            framing::with_line_ends(body, b"\r"),
        ));
        spellings.push(spelling(
            Check::KeepAlive,
            Core,
            "a comment before each frame",
            framing::with_keep_alives(body),
        ));
    }
    let bare = framing::without_final_separator(body);
    spellings.push(spelling(
        Check::LastFrame,
        Hardening,
        "no separator after the last frame",
        bare,
    ));
    spellings
}

/// The places inside what a spelling added.
fn new_seams(check: Check, body: &[u8]) -> Vec<usize> {
    match check {
        Check::Bom => vec![1, 2],
        Check::LineEnds => {
            memchr::memmem::find_iter(body, b"\r\n").map(|start| start + 1).collect()
        }
        _ => Vec::new(),
    }
}

struct Replays<'a> {
    golden: &'a Golden,
    whole: Option<&'a Whole>,
    /// Whether the folds of two equal requests differ, as with timestamps. Found out on first need.
    only_facts: Option<bool>,
}

impl Replays<'_> {
    /// Delivers a split, and if that fails, finds the fewest reads that still do.
    fn split(
        &mut self,
        trial: &mut Trial,
        check: Check,
        body: &[u8],
        ends: Vec<usize>,
    ) -> Option<Finding> {
        if ends.is_empty() {
            return None;
        }
        let mut finding = self.deliver(trial, check, body, &ends)?;
        let budget = match finding.outcome {
            Outcome::Wrong | Outcome::Threw => SHRINK_BUDGET,
            Outcome::Crashed | Outcome::Garbled => COSTLY_SHRINK_BUDGET,
            Outcome::TimedOut => 0,
        };
        let ends = shrink::minimize(ends, budget, |fewer| {
            let smaller = self
                .deliver(trial, check, body, fewer)
                .filter(|smaller| smaller.outcome == finding.outcome);
            smaller.map(|smaller| finding = smaller).is_some()
        });
        let place = |end: &usize| format!("byte {end}, {}", framing::describe_offset(body, *end));
        finding.replay = Some(match &ends[..] {
            [end] => format!("a read ending at {}", place(end)),
            [_, _] | [_, _, _] => {
                format!("reads ending at {}", ends.iter().map(place).collect::<Vec<_>>().join("; "))
            }
            _ if ends.len() + 1 == body.len() => "one byte a read".into(),
            _ => format!("{} reads, the first ending at {}", ends.len() + 1, place(&ends[0])),
        });
        Some(finding)
    }

    fn deliver(
        &mut self,
        trial: &mut Trial,
        check: Check,
        body: &[u8],
        ends: &[usize],
    ) -> Option<Finding> {
        let request =
            self.golden.request(framing::split_at(body, ends).into_iter().map(Vec::from).collect());
        let finding = match (trial.normalize(&request), self.whole) {
            (Err(Fault::Threw(_)), _) if self.golden.allows_a_throw() => None,
            (Err(fault), _) => Some(Finding::fault(check, &fault)),
            (Ok(normalized), None) => Answer::read(&normalized).is_finished().then(|| {
                Finding::wrong(check, "gave a finished answer, though it throws on the plain body")
            }),
            (Ok(normalized), Some(whole)) if normalized == whole.normalized => None,
            (Ok(normalized), Some(whole)) => self
                .difference(trial, &whole.answer, &Answer::read(&normalized))
                .map(|difference| {
                    Finding::differs(
                        check,
                        "answered otherwise than for the plain body in one read",
                        difference,
                    )
                }),
        };
        finding.map(|finding| Finding { request: Some(Request::Normalize(request)), ..finding })
    }

    fn difference(
        &mut self,
        trial: &mut Trial,
        whole: &Answer,
        replayed: &Answer,
    ) -> Option<Difference> {
        let expected = whole.comparable();
        let difference = Difference::find("", &expected, &replayed.comparable())?;
        let only_facts = *self.only_facts.get_or_insert_with(|| {
            let again = trial.normalize(&self.golden.request(vec![self.golden.body.to_vec()]));
            again.is_ok_and(|again| {
                Difference::find("", &expected, &Answer::read(&again).comparable()).is_some()
            })
        });
        if only_facts {
            Difference::find("", &whole.facts, &replayed.facts)
        } else {
            Some(difference)
        }
    }
}
