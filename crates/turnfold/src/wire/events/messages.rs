//! Events about whole messages.

use crate::json::{Map, Number};
use crate::wire::{Artifact, MemoryRecord, Message, NoticeSource, Role, TurnRecord, Usage, object};

object! {
    /// Opens a message. New blocks of its turn and candidate go to it.
    MessageStart {
        /// The message's id, unique in the thread.
        id: String,
        /// Who speaks.
        role: Role,
        /// The thread that it belongs to.
        thread_id: String,
    } optional {
        /// The step that it belongs to.
        step_id: String,
        /// The URIs of its A2A extensions.
        extensions: Vec<String>,
        /// Which of several alternative answers it is part of. Absent means 0.
        candidate_index: Number,
        /// The agent that writes it.
        agent_id: String,
        /// That agent's name.
        agent_name: String,
        /// That agent's part in the work.
        agent_role: String,
        /// For a notice: the layer that adds it.
        notice_source: NoticeSource,
        /// The model that writes it.
        model: String,
    }
}

object! {
    /// Seals a message against more content.
    MessageEnd {
        /// The message's id.
        id: String,
    } optional {
        /// What the message consumed.
        usage: Box<Usage>,
    }
}

object! {
    /// Takes a message out of the fold.
    MessageRemove {
        /// The message's id, or `*` for every message of the turn that `turnId` names.
        id: String,
    }
}

object! {
    /// Merges keys into a message's `metadata`.
    MessageMetadata {
        /// The keys to set.
        metadata: Map,
    }
}

object! {
    /// Replaces the fold's messages, and lets a parked reducer go on.
    MessagesSnapshot {
        /// All messages.
        messages: Vec<Message>,
    } optional {
        /// All turn records. If absent, the fold keeps its own.
        turns: Vec<TurnRecord>,
        /// All artifacts. If absent, the fold keeps its own.
        artifacts: Vec<Artifact>,
        /// All memory of the scope `thread`. If absent, the fold keeps its own.
        memory: Vec<MemoryRecord>,
    }
}
