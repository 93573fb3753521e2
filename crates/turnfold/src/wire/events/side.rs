//! Events for what is kept beside the messages: state, memory and artifacts.

use crate::json::Value;
use crate::wire::{Block, MemoryScope, True, object};

object! {
    /// Replaces the shared state.
    StateSnapshot {
        /// The new state.
        snapshot: Value,
    }
}

object! {
    /// Changes the shared state.
    StateDelta {
        /// An array is a JSON Patch. An object replaces each key that it names.
        patch: Value,
    }
}

object! {
    /// Sets or patches a memory record. It has exactly one of `value` and `patch`.
    MemoryWrite {
        /// Whose memory it is.
        scope: MemoryScope,
    } optional {
        /// The record's name in the scope.
        key: String,
        /// The record's new value.
        value: Value,
        /// A JSON Patch for the record's value.
        patch: Value,
        /// Why it is written.
        reason: String,
        /// True if it should outlive the thread.
        durable: bool,
    }
}

object! {
    /// Opens an artifact, empty.
    ArtifactStart {
        /// The artifact's id.
        artifact_id: String,
        /// The thread that it belongs to.
        thread_id: String,
    } optional {
        /// Its name.
        name: String,
        /// What it is.
        description: String,
        /// The URIs of its A2A extensions.
        extensions: Vec<String>,
    }
}

object! {
    /// Adds to an artifact.
    ArtifactDelta {
        /// The artifact's id.
        artifact_id: String,
        /// The new content.
        part: Block,
        /// True to join text to the last part, false to begin a new part.
        append: bool,
    }
}

object! {
    /// Marks the end of an artifact.
    ArtifactEnd {
        /// The artifact's id.
        artifact_id: String,
        /// Always `true`.
        last_chunk: True,
    }
}
