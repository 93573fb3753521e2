//! The checks of a reducer.

use turnfold::json::Value;

use super::Trial;
use crate::adapter::{Folded, Request};
use crate::report::Finding;
use crate::{Check, Difference, Vector, VectorOutcome};

pub(crate) fn run(trial: &mut Trial, vector: &Vector) {
    trial.report.why.clone_from(&vector.why);
    let lines = vector.to_lines();
    let mut folded = None;
    trial.attempt(Check::Replies, |trial| {
        trial
            .fold(&lines)
            .map(|answer| folded = Some(answer))
            .err()
            .map(|fault| Finding::fault(Check::Replies, &fault))
    });
    for (check, finding) in folded
        .iter()
        .flat_map(|folded| compare(&vector.expect, folded, trial.bench.hello.lifecycle))
    {
        trial.record(check, finding);
    }
    for finding in &mut trial.report.findings {
        if finding.check != Check::Replies && !vector.rules.is_empty() {
            finding.rules.clear();
        }
        finding.cite(&vector.rules);
        finding.request = Some(Request::Fold { lines: lines.clone() });
    }
}

/// Each check that applies, with what it finds.
pub(crate) fn compare(
    expect: &VectorOutcome,
    folded: &Folded,
    lifecycle: bool,
) -> Vec<(Check, Option<Finding>)> {
    let differs = |check, member: &str, message: &str, expected: &Value, actual: &Value| {
        (
            check,
            Difference::find(&format!("/{member}"), expected, actual)
                .map(|difference| Finding::differs(check, message, difference)),
        )
    };
    let parking = match &expect.resync {
        Some(cause) => {
            format!("did not park on `{}` at seq {}", cause.rule, serde_json::json!(cause.seq))
        }
        None if expect.needs_resync => "did not park".into(),
        None => "is parked, and should not be".into(),
    };
    let mut checks = vec![
        differs(
            Check::NeedsResync,
            "needsResync",
            &parking,
            &expect.needs_resync.into(),
            &folded.needs_resync.into(),
        ),
        differs(
            Check::Result,
            "result",
            "folded to another result",
            &expect.result,
            &folded.result,
        ),
    ];
    if let Some(session) = expect.session.as_ref().filter(|_| lifecycle) {
        checks.push(differs(
            Check::Session,
            "session",
            "gave another session view",
            session,
            folded.session.as_ref().unwrap_or(&Value::Null),
        ));
    }
    checks
}
