//! What a surface sends to the agent, in each of the three UI protocols' own words.

use super::{Block, DisplayMode, closed_set, record, tagged};
use crate::json::{Map, Value};

/// A [`record!`] with the members that tie an interaction to its call and turn.
macro_rules! interaction {
    ($(#[$attr:meta])* $name:ident $required:tt $(optional { $($optional:tt)* })?) => {
        record! {
            $(#[$attr])* $name $required optional {
                $($($optional)*)?
                /// The call that made the surface.
                tool_call_id: String,
                /// The turn that it belongs to.
                turn_id: String,
                /// The thread that it belongs to.
                thread_id: String,
                /// Side data for the host.
                #[serde(rename = "_meta")]
                meta: Box<Map>,
            }
        }
    };
}

/// An [`interaction!`] that names its surface.
macro_rules! on_surface {
    ($(#[$attr:meta])* $name:ident { $($required:tt)* } $($optional:tt)*) => {
        interaction! {
            $(#[$attr])* $name {
                /// The surface.
                surface_id: String,
                $($required)*
            } $($optional)*
        }
    };
}

/// An [`on_surface!`] of an OpenAI widget.
macro_rules! on_widget {
    ($(#[$attr:meta])* $name:ident $required:tt $(optional { $($optional:tt)* })?) => {
        on_surface! {
            $(#[$attr])* $name $required optional {
                $($($optional)*)?
                /// The widget's copy of the tool result's metadata.
                tool_response_metadata: Value,
            }
        }
    };
}

tagged! {
    /// A message from a surface.
    SurfaceInteraction by "surface" {
        /// From an A2UI surface.
        A2ui(A2uiMessage) = "a2ui",
        /// From an MCP Apps view.
        McpApp(McpAppMessage) = "mcp-app",
        /// From an OpenAI Apps widget.
        OpenaiApp(WidgetMessage) = "openai-app",
    }
}

tagged! {
    /// A message from an A2UI surface.
    A2uiMessage by "a2uiMessage" {
        /// A person acted.
        Action(A2uiAction) = "action",
        /// A function returned.
        FunctionResponse(A2uiFunctionResponse) = "function-response",
        /// Something failed.
        Error(A2uiError) = "error",
    }
}

on_surface! {
    /// A person acted on an A2UI surface.
    #[cfg_attr(feature = "schema", schemars(extend(
        "if" = {"properties": {"wantResponse": {"const": true}}, "required": ["wantResponse"]},
        "then" = {"required": ["actionId"]}
    )))]
    A2uiAction {
        /// The action's name.
        name: String,
        /// The component that was acted on.
        source_component_id: String,
        /// When, in ISO 8601.
        timestamp: String,
        /// The values of the action's data bindings.
        context: Map,
    } optional {
        /// True if the surface waits for a `ui.action-result`.
        want_response: bool,
        /// The id that the result names. Required if `wantResponse` is true.
        action_id: String,
    }
}

on_surface! {
    /// A function of an A2UI surface returned.
    A2uiFunctionResponse {
        /// The call.
        function_call_id: String,
        /// The function.
        call: String,
        /// What it returned.
        value: Value,
    }
}

interaction! {
    /// An A2UI surface or one of its functions failed. It has exactly one of `surfaceId` and
    /// `functionCallId`.
    #[cfg_attr(feature = "schema", schemars(extend("allOf" = [
        {"if": {"required": ["surfaceId"]},
         "then": {"properties": {"functionCallId": false}},
         "else": {"required": ["functionCallId"]}},
        {"if": {"properties": {"code": {"const": "VALIDATION_FAILED"}}, "required": ["code"]},
         "then": {"required": ["path"]}}
    ])))]
    A2uiError {
        /// The kind of failure.
        code: String,
        /// What went wrong.
        message: String,
    } optional {
        /// The surface that failed.
        surface_id: String,
        /// The call that failed.
        function_call_id: String,
        /// A JSON Pointer to the value at fault. Required if the code is `VALIDATION_FAILED`.
        path: String,
    }
}

tagged! {
    /// A request from an MCP Apps view.
    McpAppMessage by "method" {
        /// To tell the model something with the next user turn.
        UpdateModelContext(McpUpdateModelContext) = "ui/update-model-context",
        /// To send a message as the user.
        Message(McpViewMessage) = "ui/message",
        /// To be shown in another way.
        RequestDisplayMode(McpRequestDisplayMode) = "ui/request-display-mode",
        /// To open a link.
        OpenLink(McpOpenLink) = "ui/open-link",
    }
}

on_surface! {
    /// A view has something for the model. The last for a surface wins.
    McpUpdateModelContext {
        /// What it has.
        params: ModelContext,
    }
}

record! {
    /// What a view has for the model.
    #[derive(Default)]
    ModelContext {} optional {
        /// As blocks.
        content: Vec<Block>,
        /// As data.
        structured_content: Value,
    }
}

on_surface! {
    /// A view sends a message as the user.
    McpViewMessage {
        /// The message.
        params: ViewMessage,
    }
}

record! {
    /// A message that a view wrote.
    ViewMessage {
        /// Always `user`.
        role: ViewRole,
        /// Its one block.
        content: ViewContent,
    }
}

closed_set! {
    /// The only role that a view may speak in.
    ViewRole {
        /// The user's.
        User = "user",
    }
}

tagged! {
    /// The content of a view's message.
    ViewContent by "type" {
        /// Text.
        Text(ViewText) = "text",
    }
}

record! {
    /// The text of a view's message.
    ViewText {
        /// The text.
        text: String,
    }
}

on_surface! {
    /// A view asks to be shown in another way.
    McpRequestDisplayMode {
        /// How.
        params: DisplayModeRequest,
    }
}

record! {
    /// How a view asks to be shown.
    DisplayModeRequest {
        /// The mode.
        mode: DisplayMode,
    }
}

on_surface! {
    /// A view asks to open a link.
    McpOpenLink {
        /// The link.
        params: LinkRequest,
    }
}

record! {
    /// A link that a view asks to open.
    LinkRequest {
        /// Its address. Untrusted.
        url: String,
    }
}

tagged! {
    /// A call that an OpenAI Apps widget made.
    WidgetMessage by "method" {
        /// It saved its state.
        SetWidgetState(WidgetSetState) = "setWidgetState",
        /// It called a tool.
        CallTool(WidgetCallTool) = "callTool",
        /// It sent a message as the user.
        SendFollowUpMessage(WidgetFollowUp) = "sendFollowUpMessage",
        /// It asked to be shown in another way.
        RequestDisplayMode(WidgetRequestDisplayMode) = "requestDisplayMode",
    }
}

on_widget! {
    /// A widget saved its state.
    WidgetSetState {
        /// The state.
        widget_state: Value,
    }
}

on_widget! {
    /// A widget called a tool.
    WidgetCallTool {
        /// The tool.
        name: String,
        /// Its arguments.
        args: Value,
        /// The id that `ui.widget.result` names.
        call_id: String,
    }
}

on_widget! {
    /// A widget sent a message as the user.
    WidgetFollowUp {
        /// The message.
        prompt: String,
    } optional {
        /// True if the transcript should scroll to it.
        scroll_to_bottom: bool,
    }
}

on_widget! {
    /// A widget asked to be shown in another way.
    WidgetRequestDisplayMode {
        /// The mode.
        mode: DisplayMode,
        /// The request's id.
        request_id: String,
    }
}
