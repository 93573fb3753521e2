//! `command_lifecycle`: what became of each message that the host sent.

use foldhash::{HashMap, HashSet};
use turnfold::json::Map;
use turnfold::lifecycle::{CommandState, CommandUpdate};
use turnfold::wire::{Trigger, TriggerKind};

use super::ClaudeAgent;
use crate::formats::anthropic::members::Members;
use crate::{Emitter, Ending};

#[derive(Debug, Default)]
pub(super) struct Commands {
    states: HashMap<String, CommandState>,
    /// The commands that keep the root turn going. Empty if no command opened it.
    running: HashSet<String>,
}

impl Commands {
    /// Whether this stream tells of commands at all. Older versions and plain prompts do not.
    pub fn are_reported(&self) -> bool {
        !self.states.is_empty()
    }

    pub fn begin_turn(&mut self) {
        self.running = HashSet::default();
    }

    /// Notes a state. Returns false for one that the profile cannot express: a step back, or a
    /// change after the end.
    fn advance(&mut self, id: &str, state: CommandState) -> bool {
        let is_forward = match self.states.get(id) {
            None | Some(CommandState::Queued) => true,
            Some(CommandState::Started) => state != CommandState::Queued,
            Some(_) => false,
        };
        if is_forward {
            self.states.insert(id.into(), state);
        }
        is_forward
    }
}

/// The trigger of a turn that answers the host's message with this uuid.
pub(super) fn sent_by_host(uuid: Option<&str>) -> Trigger {
    Trigger { reference: uuid.map(String::from), ..Trigger::new(TriggerKind::User) }
}

impl ClaudeAgent {
    pub(super) fn command(&mut self, frame: Map, out: &mut Emitter<'_>) {
        let update =
            frame.text("command_uuid").zip(frame.text("state").and_then(CommandState::parse));
        let Some((id, state)) = update.filter(|(id, state)| self.commands.advance(id, *state))
        else {
            return self.carry("command_lifecycle", frame, out);
        };
        let open = self.find_lane(None, out);
        if state == CommandState::Started {
            let lane = open.unwrap_or_else(|| self.start_root(Some(sent_by_host(Some(id))), out));
            if open.is_none() || !self.commands.running.is_empty() {
                self.commands.running.insert(id.into());
            }
            return out.emit(self.lanes[lane].turn, CommandUpdate::new(id, state));
        }
        out.emit(None, CommandUpdate::new(id, state));
        // A turn whose commands are all given up will have no result.
        let is_given_up = !state.is_outstanding() && state != CommandState::Completed;
        let was_last = !state.is_outstanding()
            && self.commands.running.remove(id)
            && self.commands.running.is_empty();
        if let Some(lane) = open.filter(|_| is_given_up && was_last) {
            self.close(lane, Ending::Abort(state.to_string()), out);
        }
    }
}
