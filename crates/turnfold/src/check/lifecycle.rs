//! The lifecycle profile. The reducer itself refuses a malformed event, a generation out of order
//! and a declaration with no live generation.

use foldhash::HashMap;

use super::act::Ending;
use super::rules::*;
use super::turns::CLOSED_HERE;
use super::{Checker, Place};
use crate::lifecycle::{
    CaughtUp, Class, CommandState, CommandUpdate, LifecycleEvent, Reason, Task, TaskStatus,
    TypedOutcome,
};
use crate::reducer::probe::TurnKey;
use crate::wire::{Body, Ext};

#[derive(Debug, Default)]
pub(super) struct Lifecycle {
    /// The commands of this invoke.
    commands: HashMap<String, (CommandState, Place)>,
    tasks: HashMap<String, TaskNotes>,
    /// By turn: the outcome whose terminal has yet to come.
    waiting: HashMap<String, Waiting>,
}

#[derive(Debug, Default)]
struct TaskNotes {
    status: Option<TaskStatus>,
    reported: Option<Place>,
}

#[derive(Debug)]
struct Waiting {
    place: Place,
    /// Any other reason outranks `completed` in a merge.
    is_completed: bool,
}

#[inline]
pub(super) fn is_marker(body: &Body<'_>) -> bool {
    matches!(body, Body::Ext(ext) if ext.name == CaughtUp::TYPE)
}

impl Checker {
    pub(super) fn check_lifecycle(&mut self, ext: &Ext, turn_id: Option<&str>) {
        match (LifecycleEvent::read(ext).ok().flatten(), turn_id) {
            (Some(LifecycleEvent::Command(it)), _) => self.check_command(it, turn_id.is_some()),
            (Some(LifecycleEvent::Task(it)), _) => self.check_task(it),
            (Some(LifecycleEvent::Outcome(it)), Some(turn_id)) => self.check_outcome(&it, turn_id),
            (Some(LifecycleEvent::CaughtUp(it)), _) => {
                let (said, before) = (it.replayed, self.report.here.index as u64);
                if said != before {
                    let message = format!("the marker counts {said} events, and {before} came");
                    self.report.add(CATCH_UP_COUNT, message).member("replayed");
                }
            }
            _ => {}
        }
    }

    fn check_command(&mut self, update: CommandUpdate, names_turn: bool) {
        let CommandUpdate { command_id: id, state } = update;
        if state == CommandState::Queued && names_turn {
            let message = format!("command {id:?} is only queued, so no turn has it yet");
            self.report.add(COMMAND_TURN, message).member("turnId");
        }
        if let Some(&(was, place)) = self.lifecycle.commands.get(&id)
            && was != state
            && (!was.is_outstanding() || state == CommandState::Queued)
        {
            let message = format!("command {id:?} cannot go from `{was}` to `{state}`");
            self.report
                .add(COMMAND_ORDER, message)
                .member("state")
                .after(place, "its state before");
        }
        self.lifecycle.commands.insert(id, (state, self.report.here));
    }

    fn check_task(&mut self, update: Task) {
        let id = update.task_id;
        let task = self.lifecycle.tasks.entry(id.clone()).or_default();
        task.status = update.status.or(task.status);
        if update.status.is_some_and(TaskStatus::is_live) {
            task.reported = None;
        }
        if update.report.is_none() {
            return;
        }
        if !task.status.is_some_and(TaskStatus::is_finished) {
            let message = format!("task {id:?} has a report, and is not completed or failed");
            self.report.add(TASK_REPORT, message).member("report");
        } else if let Some(first) = task.reported.replace(self.report.here) {
            let message = format!("task {id:?} has a second report for one finish");
            self.report.add(TASK_REPORT, message).member("report").after(first, "the one before");
        }
    }

    fn check_outcome(&mut self, outcome: &TypedOutcome, turn_id: &str) {
        let TypedOutcome { reason, class, .. } = outcome;
        match outcome.implied_class() {
            Some(implied) if implied != *class => {
                let message = format!("the class of this `{reason}` is `{implied}`, not `{class}`");
                self.report.add(OUTCOME_CLASS, message).member("class");
            }
            _ if outcome.timeout_phase.is_some() && *class != Class::Timeout => {
                let message = format!("an outcome of class `{class}` has a `timeoutPhase`");
                self.report.add(OUTCOME_PHASE, message).member("timeoutPhase");
            }
            _ => {}
        }
        let first = Waiting { place: self.report.here, is_completed: true };
        let waiting = self.lifecycle.waiting.entry(turn_id.into()).or_insert(first);
        waiting.is_completed &= *reason == Reason::Completed;
    }

    /// Holds a terminal against the outcome that came before it.
    pub(super) fn check_outcome_of(&mut self, key: TurnKey, ending: Ending) {
        let id = self.reducer.turn_id(key);
        if let Some(Waiting { place, is_completed: true }) = self.lifecycle.waiting.remove(id)
            && matches!(ending, Ending::Paused | Ending::CutShort)
        {
            let message = format!("turn {id:?} is said to be completed, and does not end so");
            self.report.add(OUTCOME_AGREES, message).after(place, "its outcome is `completed`");
        }
    }

    /// Reports the outcomes that took no effect, unless the fault is a turn that never ended.
    pub(super) fn settle_lifecycle(&mut self) {
        self.lifecycle.commands = HashMap::default();
        for (id, Waiting { place, .. }) in std::mem::take(&mut self.lifecycle.waiting) {
            let key = self.reducer.turn_named(&id);
            let turn = self.turns.at(key);
            if turn.opened().is_some() && turn.closed.is_none() {
                continue;
            }
            let message = format!("no terminal of turn {id:?} follows its outcome");
            let finding = self.report.add_at(place, OUTCOME_BEFORE_TERMINAL, message);
            finding.member("turnId");
            turn.closed.map(|(closed, _)| finding.after(closed, CLOSED_HERE));
        }
    }
}
