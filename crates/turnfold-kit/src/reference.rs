//! turnfold's own normalizers and reducer, as an implementation and as the kit's yardstick.

use serde_json::json;
use turnfold::json::Value;
use turnfold::{Event, Facts, Notice, Reducer, Rejection, Step};
use turnfold_normalize::{self as native, Failure, Format, Normalizer, Options};

use crate::adapter::{Folded, Hello, Level, NormalizeRequest, Role};
use crate::{End, Fault, Implementation, Loss, Normalized, VectorOutcome};

/// The reference implementation. `turnfold adapter` serves it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

impl Reference {
    /// The JSON text of each event that the reference normalizer gives.
    ///
    /// # Errors
    /// If the format is unknown, or the body is not a stream of it.
    pub fn events(request: &NormalizeRequest) -> Result<Vec<String>, Fault> {
        let format = request.format.parse()?;
        normalize(request, |options| Normalizer::new(format, options))
    }
}

pub(crate) fn normalize(
    request: &NormalizeRequest,
    start: impl FnOnce(Options) -> Normalizer,
) -> Result<Vec<String>, Fault> {
    let mut normalizer = start(Options::with_ids(&request.thread_id, &request.invoke_id));
    let mut events = Vec::new();
    let mut sink = |event: Event<'_>| events.push(serde_json::to_string(&event));
    request.chunks.iter().for_each(|chunk| normalizer.push(chunk, &mut sink));
    let end = match request.end {
        None => native::End::Input,
        Some(End::Returned) => native::End::Returned,
        Some(End::Threw) => native::End::Threw(Failure::new("the run threw an error")),
    };
    normalizer.finish(end, &mut sink).problem.map_or(Ok(()), Err)?;
    Ok(events.into_iter().collect::<Result<_, _>>()?)
}

impl Implementation for Reference {
    fn hello(&self) -> Result<Hello, Fault> {
        Ok(Hello {
            version: Some(env!("CARGO_PKG_VERSION").into()),
            roles: vec![Role::Normalizer, Role::Reducer],
            level: Level::Strict,
            lifecycle: true,
            ..Hello::normalizer("turnfold", Format::ALL.iter().map(|format| format.name()))
        })
    }

    fn normalize(&self, request: &NormalizeRequest) -> Result<Normalized, Fault> {
        Self::events(request).map(Normalized::Events)
    }

    fn fold(&self, lines: &[String]) -> Result<Folded, Fault> {
        let VectorOutcome { result, needs_resync, session, .. } = Folding::of(lines).outcome();
        Ok(Folded { result, needs_resync, session })
    }
}

/// What the reference reducer makes of a stream.
pub(crate) struct Folding {
    pub report: turnfold::Report,
    /// Each drop and each park, a healed one too, by `seq`: a drop often causes the park after it.
    pub losses: Vec<Notice>,
}

impl Folding {
    pub fn of(lines: &[String]) -> Self {
        let (mut reducer, mut losses) = (Reducer::new(), Vec::new());
        for line in lines {
            match reducer.push_json(line) {
                Ok(Step::Parked(cause)) => losses.push(cause.clone()),
                Ok(_) => {}
                Err(error) => drop(reducer.push_rejected(&Rejection::NotJson(error))),
            }
        }
        let report = reducer.into_report();
        losses.extend(report.dropped.iter().cloned());
        losses.sort_by_key(|loss| loss.seq);
        Self { report, losses }
    }

    pub fn facts(&self) -> Value {
        json!(Facts::of(&self.report.result))
    }

    pub fn outcome(&self) -> VectorOutcome {
        let report = &self.report;
        let loss = |notice: &Notice| Loss { rule: notice.rule.id.into(), seq: notice.seq };
        VectorOutcome {
            result: json!(report.result),
            needs_resync: report.needs_resync,
            resync: report.resync.as_ref().map(loss),
            dropped: report.dropped.iter().map(loss).collect(),
            ignored: report.ignored.iter().map(loss).collect(),
            session: Some(json!(report.session)),
        }
    }
}
