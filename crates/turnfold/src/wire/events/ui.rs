//! Events for a live surface. None of them folds.

use crate::json::Value;
use crate::wire::{closed_set, object, record};

object! {
    /// Tells a surface about the place where it is shown.
    #[derive(Default)]
    HostContext {} optional {
        /// The host's theme.
        theme: Value,
        /// What the host can show.
        capabilities: Value,
        /// The space that the surface has.
        container: Value,
    }
}

object! {
    /// Calls a function of a surface.
    UiCall {
        /// The surface.
        surface_id: String,
        /// The id that the result names.
        call_id: String,
        /// The function.
        method: String,
    } optional {
        /// Its arguments.
        args: Value,
        /// Whether a result is expected.
        want_response: bool,
        /// Who may call the function.
        callable_from: CallableFrom,
    }
}

closed_set! {
    /// Who may call a function of a surface.
    CallableFrom {
        /// The surface itself.
        ClientOnly = "clientOnly",
        /// The agent.
        RemoteOnly = "remoteOnly",
        /// Either.
        ClientOrRemote = "clientOrRemote",
    }
}

object! {
    /// Gives the result of a `ui.call`.
    UiResult {
        /// The surface.
        surface_id: String,
        /// The call.
        call_id: String,
    } optional {
        /// The function that was called.
        method: String,
        /// What it returned.
        value: Value,
        /// How it failed.
        error: UiError,
    }
}

record! {
    /// How a call or an action failed.
    UiError {
        /// The kind of failure.
        code: String,
        /// What went wrong.
        message: String,
    } optional {
        /// A JSON Pointer to the value that failed validation.
        path: String,
    }
}

object! {
    /// Answers an action that a person took on an A2UI surface.
    UiActionResult {
        /// The surface.
        surface_id: String,
        /// The action.
        action_id: String,
    } optional {
        /// The answer.
        value: Value,
        /// How the action failed.
        error: UiError,
    }
}

object! {
    /// Answers a widget's `callTool`.
    UiWidgetResult {
        /// The surface.
        surface_id: String,
        /// The call.
        call_id: String,
        /// The answer.
        result: String,
    }
}

object! {
    /// Asks for a display mode, or says which was granted.
    UiDisplayMode {
        /// The mode that was asked for.
        mode: DisplayMode,
    } optional {
        /// The mode that was granted.
        granted: DisplayMode,
        /// The surface.
        surface_id: String,
        /// The call that made the surface.
        tool_call_id: String,
    }
}

closed_set! {
    /// How a surface is shown.
    DisplayMode {
        /// In the transcript.
        Inline = "inline",
        /// In a floating window.
        Pip = "pip",
        /// On the whole screen.
        Fullscreen = "fullscreen",
    }
}

object! {
    /// Creates an A2UI surface.
    UiSurfaceStart {
        /// The surface.
        surface_id: String,
        /// The catalog that its components come from.
        catalog_id: String,
    } optional {
        /// A2UI's properties of the surface.
        surface_properties: Value,
        /// Whether the client sends the data model back with each message.
        send_data_model: bool,
        /// Its first components.
        components: Value,
        /// Its first data model.
        data_model: Value,
        /// The call that made it.
        tool_call_id: String,
    }
}

object! {
    /// Adds or changes components of an A2UI surface.
    UiSurfaceUpdate {
        /// The surface.
        surface_id: String,
        /// The components, as A2UI spells them.
        components: Value,
    }
}

object! {
    /// Deletes an A2UI surface.
    UiSurfaceEnd {
        /// The surface.
        surface_id: String,
    }
}

object! {
    /// Changes the data model of an A2UI surface.
    UiDataModel {
        /// The surface.
        surface_id: String,
    } optional {
        /// A JSON Pointer to what changes. Absent means the whole model.
        path: String,
        /// The new value. Absent deletes the old one.
        value: Value,
    }
}
