//! What each side tells the other that it can do.

use super::{AuthConfig, closed_set, record};
use crate::json::Value;

record! {
    /// What an agent can do.
    #[derive(Default)]
    Capabilities {} optional {
        /// How it streams.
        streaming: StreamingCapabilities,
        /// Whether it can call a client back.
        push_notifications: bool,
        /// The ways to sign in to it.
        security_schemes: Vec<AuthConfig>,
        /// The URIs of its A2A extensions.
        extensions: Vec<String>,
        /// The A2UI catalogs that it draws from.
        ui_catalogs: Vec<String>,
        /// The widest profile that it emits.
        profile: Profile,
        /// The memory scopes beyond the thread that it writes.
        memory_scopes: Vec<SharedScope>,
    }
}

closed_set! {
    /// A part of the wire. Each holds the ones before it.
    Profile {
        /// Turns, messages, text and tool calls.
        Core = "CORE",
        /// Adds reasoning, usage, citations, nested turns, asks and memory.
        Extended = "EXTENDED",
        /// Adds state, artifacts and UI surfaces.
        Advanced = "ADVANCED",
    }
}

closed_set! {
    /// A memory scope that outlives a thread.
    SharedScope {
        /// One agent's.
        Agent = "agent",
        /// One user's.
        User = "user",
        /// One skill's.
        Skill = "skill",
    }
}

record! {
    /// How a side streams.
    #[derive(Default)]
    StreamingCapabilities {} optional {
        /// Whether messages come in pieces.
        partial_messages: bool,
    }
}

record! {
    /// What a client can do.
    #[derive(Default)]
    ClientCapabilities {} optional {
        /// The tools that it runs itself.
        frontend_tools: Vec<FrontendTool>,
        /// The asks that it can show.
        hitl: HitlCapabilities,
        /// How it takes a stream.
        streaming: StreamingCapabilities,
        /// The surfaces that it can show.
        ui_resources: UiCapabilities,
        /// How it takes shared state.
        state: StateCapabilities,
    }
}

record! {
    /// A tool that the client runs.
    FrontendTool {
        /// Its name.
        name: String,
        /// The JSON Schema of its arguments.
        input_schema: Value,
    } optional {
        /// What it does.
        description: String,
    }
}

record! {
    /// The asks that a client can show.
    #[derive(Default)]
    HitlCapabilities {} optional {
        /// Any at all.
        ask: bool,
        /// Approvals whose arguments the person may edit.
        approve_with_edits: bool,
        /// Forms.
        form: bool,
        /// Sign-ins.
        auth: bool,
        /// Grant modes.
        grant_modes: bool,
    }
}

record! {
    /// The surfaces that a client can show.
    #[derive(Default)]
    UiCapabilities {} optional {
        /// The A2UI catalogs that it has.
        catalogs: Vec<String>,
        /// Whether it shows HTML resources.
        html_resources: bool,
        /// Whether it sends a view's message as the next user turn.
        view_message_turns: bool,
    }
}

record! {
    /// How a client takes shared state.
    #[derive(Default)]
    StateCapabilities {} optional {
        /// Whether it applies JSON Patch.
        json_patch: bool,
    }
}
