//! What lives beside the messages: steps, artifacts, state and memory.

use foldhash::{HashMap, HashSet};

use super::act::{Act, Detail};
use super::losses::Part;
use super::rules::*;
use super::{Checker, Place};
use crate::wire::Kind;

#[derive(Debug, Default)]
pub(super) struct Side {
    /// How many steps with each id are open. Concurrent turns may number theirs alike.
    pub steps: HashMap<String, usize>,
    pub artifacts: Artifacts,
    /// The index of the latest `state.snapshot`.
    state_set: usize,
    /// A patch has failed since, so the producer's state and the reducer's differ.
    is_state_in_doubt: bool,
    memory_in_doubt: HashSet<String>,
}

#[derive(Debug, Default)]
pub(super) struct Artifacts {
    ended: HashMap<String, Place>,
    /// Ids with a fault that has been dealt with.
    excused: HashSet<String>,
}

impl Checker {
    pub(super) fn follow_side(&mut self, act: Act<'_>) {
        let id = String::from(act.id);
        match (act.kind, act.detail) {
            (Kind::StepStart, _) => *self.side.steps.entry(id).or_default() += 1,
            (Kind::StepDone, _) => self.end_step(&id),
            (Kind::ArtifactStart, Detail::Thread(thread)) => {
                self.side.artifacts.ended.remove(&id);
                self.side.artifacts.excused.remove(&id);
                if let Some(turn) = act.turn {
                    self.blame_thread(thread, turn);
                }
            }
            (Kind::ArtifactDelta, _) => self.feed_artifact(id),
            (Kind::ArtifactEnd, _) => self.end_artifact(id),
            (Kind::StateSnapshot, _) => {
                (self.side.state_set, self.side.is_state_in_doubt) =
                    (self.report.here.index, false);
            }
            (Kind::MemoryWrite, _) => _ = self.side.memory_in_doubt.remove(&id),
            (_, Detail::WholeCall) => _ = self.blocks.whole_calls.insert(id),
            _ => {}
        }
    }

    fn end_step(&mut self, id: &str) {
        match self.side.steps.get_mut(id) {
            Some(1) => _ = self.side.steps.remove(id),
            Some(open) => *open -= 1,
            None if self.losses.explain(Part::StepStart) => {}
            None => {
                _ = self.report.add(STEP_PAIRS, format!("step {id:?} is not open")).member("id")
            }
        }
    }

    fn feed_artifact(&mut self, id: String) {
        if let Some(&ended) = self.side.artifacts.ended.get(&id)
            && !self.side.artifacts.excused.contains(&id)
        {
            let finding = self.report.add(ARTIFACT_AFTER_END, format!("artifact {id:?} has ended"));
            finding.member("artifactId").after(ended, "it was ended here");
            self.side.artifacts.excused.insert(id);
        }
    }

    fn end_artifact(&mut self, id: String) {
        if self.reducer.has_artifact(&id) {
            self.side.artifacts.ended.entry(id).or_insert(self.report.here);
        } else if self.is_unknown_artifact_news(&id) {
            let message = format!("no artifact has the id {id:?}");
            self.report.add(ARTIFACT_AFTER_END, message).member("artifactId");
        }
    }

    pub(super) fn is_unknown_artifact_news(&mut self, id: &str) -> bool {
        self.side.artifacts.excused.insert(id.into()) && !self.losses.explain(Part::ArtifactStart)
    }

    pub(super) fn is_failed_patch_news(&mut self, act: &Act<'_>) -> bool {
        if act.kind == Kind::MemoryWrite {
            return self.side.memory_in_doubt.insert(act.id.to_string())
                && !self.losses.explain(Part::Memory);
        }
        let is_explained = |checker: &mut Self| match checker.reducer.fold().state() {
            Some(_) => checker.losses.explain_after(Part::State, checker.side.state_set),
            None => checker.losses.explain(Part::State),
        };
        !std::mem::replace(&mut self.side.is_state_in_doubt, true) && !is_explained(self)
    }
}
