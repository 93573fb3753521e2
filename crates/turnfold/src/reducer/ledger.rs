//! The parts of the session view that only lifecycle events write.

use super::landing::overwrite;
use super::rules::{DECLARATION_LIVE, GENERATION_ORDER};
use super::slots::{Slot, Slots};
use super::step::{Folded, Response};
use crate::lifecycle::{
    Command, Declaration, DeclaredState, Generation, GenerationPhase, GenerationUpdate, Scope,
    Task, TaskStatus, TaskType,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    pub commands: Slots<String, Command>,
    pub tasks: Slots<String, Task>,
    pub generations: Slots<String, Generation>,
    /// Outstanding commands and live subagents, counted so that `drained` needs no scan.
    busy: usize,
    /// The last is the live generation. One that ends out of turn stays until it is last.
    started: Vec<Slot>,
}

fn is_live_subagent(task: &Task) -> bool {
    task.task_type == Some(TaskType::Subagent) && task.status.is_some_and(TaskStatus::is_live)
}

impl Ledger {
    pub fn is_busy(&self) -> bool {
        self.busy > 0
    }

    pub fn has_ended(&self) -> bool {
        self.generations.iter().next_back().is_some_and(|newest| newest.ended)
    }

    pub fn update_command(&mut self, update: Command) {
        self.busy += usize::from(update.state.is_outstanding());
        let Some(slot) = self.commands.find(&update.command_id) else {
            self.commands.set(update.command_id.clone(), update);
            return;
        };
        let command = &mut self.commands[slot];
        self.busy -= usize::from(command.state.is_outstanding());
        command.state = update.state;
        overwrite(&mut command.turn_id, update.turn_id);
    }

    pub fn update_task(&mut self, update: Task) {
        let id = update.task_id;
        let slot =
            self.tasks.find(&id).unwrap_or_else(|| self.tasks.set(id.clone(), Task::new(id)));
        let task = &mut self.tasks[slot];
        self.busy -= usize::from(is_live_subagent(task));
        overwrite(&mut task.task_type, update.task_type);
        overwrite(&mut task.status, update.status);
        overwrite(&mut task.description, update.description);
        overwrite(&mut task.tool_call_id, update.tool_call_id);
        overwrite(&mut task.parent_task_id, update.parent_task_id);
        overwrite(&mut task.report, update.report);
        self.busy += usize::from(is_live_subagent(task));
    }

    pub fn add_generation(&mut self, generation: Generation) {
        let is_live = !generation.ended;
        let slot = self.generations.set(generation.generation_id.clone(), generation);
        self.started.extend(is_live.then_some(slot));
    }

    pub fn update_generation(&mut self, update: GenerationUpdate) -> Folded<()> {
        let id = update.generation_id;
        let fault = match (update.phase, self.generations.find(&id)) {
            (GenerationPhase::Started, None) => {
                self.add_generation(Generation::new(
                    id,
                    false,
                    DeclaredState::Active,
                    Scope::Current,
                ));
                return Ok(());
            }
            (GenerationPhase::Ended, Some(slot)) if !self.generations[slot].ended => {
                let generation = &mut self.generations[slot];
                (generation.ended, generation.task_state_scope) = (true, Scope::Historical);
                while self.started.pop_if(|slot| self.generations[*slot].ended).is_some() {}
                return Ok(());
            }
            (GenerationPhase::Started, Some(_)) => "has already started",
            (GenerationPhase::Ended, Some(_)) => "has already ended",
            (GenerationPhase::Ended, None) => "never started",
        };
        Err(Response::Ignore.because(GENERATION_ORDER, format!("generation {id:?} {fault}")))
    }

    pub fn declare(&mut self, declaration: Declaration) -> Folded<()> {
        let Some(&live) = self.started.last() else {
            return Err(Response::Ignore.because(DECLARATION_LIVE, "no generation is live"));
        };
        let generation = &mut self.generations[live];
        generation.task_state = declaration.task_state;
        generation.task_state_updated_at = Some(declaration.at);
        Ok(())
    }
}
