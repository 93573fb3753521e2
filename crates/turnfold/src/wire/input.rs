//! What a client sends to start an invoke.

use serde::{Deserialize, Serialize};

use super::block::with_result_members;
use super::{
    Annotations, Answer, Block, ClientCapabilities, Message, SurfaceInteraction, ToolVisibility,
    closed_set, object, record, tagged,
};
use crate::json::{Map, Number, Value};

object! {
    /// What a client sends to start an invoke.
    Input {
        /// Always `agjson`.
        protocol: Protocol,
        /// The wire version that the client speaks. Its major number is 1.
        #[cfg_attr(feature = "schema", schemars(pattern(r"^1(\.|$)")))]
        version: String,
        /// The thread that it is for.
        thread_id: String,
        /// The turn that it is for.
        turn_id: String,
        /// What it asks for, with any members that this version does not define.
        #[serde(flatten)]
        request: Request,
    } optional {
        /// The enclosing turn, for a subagent.
        parent_turn_id: String,
        /// What the client can do.
        capabilities: ClientCapabilities,
        /// The client's copy of the shared state.
        state: Value,
        /// Extras, such as a framework's checkpoint id.
        metadata: Map,
    }
}

closed_set! {
    /// The name of the wire.
    Protocol {
        /// The only one.
        Agjson = "agjson",
    }
}

tagged! {
    /// What an input asks for.
    Request by "kind" {
        /// A run on new messages.
        Start(Box<StartRequest>) = "start",
        /// To go on after a pause or an action on a surface.
        Resume(ResumeRequest) = "resume",
        /// To go on with the results of calls that the client ran.
        ToolResult(ToolResultRequest) = "tool-result",
    }
}

record! {
    /// Asks for a run on new messages.
    StartRequest {
        /// The messages.
        messages: Vec<Message>,
    } optional {
        /// The model, tools and settings.
        run: RunConfig,
    }
}

record! {
    /// Asks to go on after a pause or an action on a surface.
    #[derive(Default)]
    ResumeRequest {} optional {
        /// Answers to asks.
        answers: Vec<Answer>,
        /// What happened on surfaces.
        ui_actions: Vec<SurfaceInteraction>,
    }
}

record! {
    /// Asks to go on with the results of calls that the client ran.
    ToolResultRequest {
        /// The results.
        results: Vec<ClientResult>,
    }
}

with_result_members!(record! {
    /// The result of a call that the client ran.
    ClientResult optional {
        /// True if more is to come.
        will_continue: bool,
        /// When the model should hear of it.
        scheduling: Scheduling,
        /// Hints on who should see it.
        annotations: Annotations,
        /// Side data for the host.
        #[serde(rename = "_meta")]
        meta: Map,
    }
});

closed_set! {
    /// When the model should hear of a result.
    Scheduling {
        /// Once it has finished what it is doing.
        WhenIdle = "when_idle",
        /// At once.
        Preempt = "preempt",
        /// Without being made to answer.
        Silent = "silent",
    }
}

record! {
    /// The model, tools and settings of a run.
    #[derive(Default)]
    RunConfig {} optional {
        /// The model.
        model: String,
        /// Its instructions.
        system: Instructions,
        /// The tools on offer.
        tools: Vec<ToolDefinition>,
        /// Whether it must call one.
        tool_choice: ToolChoice,
        /// The shape that its answer must have.
        response_format: ResponseFormat,
        /// How much it should reason.
        reasoning: ReasoningConfig,
        /// The cap on output tokens.
        max_tokens: Number,
        /// The sampling temperature.
        temperature: Number,
        /// The share of probability to sample from.
        top_p: Number,
        /// Texts at which it stops.
        stop_sequences: Vec<String>,
        /// Material for it to read.
        context: Vec<Block>,
        /// Where to call back when the run ends.
        push_notification: PushNotification,
    }
}

/// A model's instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a string or an array of blocks")]
#[non_exhaustive]
pub enum Instructions {
    /// As plain text.
    Text(String),
    /// As blocks.
    Blocks(Vec<Block>),
}

/// Whether a model must call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected `auto`, `none`, `required` or a named tool")]
#[non_exhaustive]
pub enum ToolChoice {
    /// For any tool.
    Mode(ToolMode),
    /// For one tool.
    Named(NamedChoice),
}

closed_set! {
    /// Whether a model must call some tool.
    ToolMode {
        /// It decides.
        Auto = "auto",
        /// It must not.
        None = "none",
        /// It must.
        Required = "required",
    }
}

tagged! {
    /// The one thing that a model must call.
    NamedChoice by "type" {
        /// A tool.
        Tool(NamedTool) = "tool",
    }
}

record! {
    /// The tool that a model must call.
    NamedTool {
        /// Its name.
        name: String,
    }
}

tagged! {
    /// The shape that an answer must have.
    ResponseFormat by "type" {
        /// JSON that fits a schema.
        JsonSchema(SchemaFormat) = "json_schema",
    }
}

record! {
    /// Asks for JSON that fits a schema.
    SchemaFormat {
        /// The JSON Schema.
        schema: Value,
    } optional {
        /// Its name.
        name: String,
        /// True if the provider must enforce it.
        strict: bool,
    }
}

record! {
    /// How much a model should reason.
    ReasoningConfig {
        /// Whether it should at all.
        mode: ReasoningSwitch,
    } optional {
        /// How hard, such as `minimal`, `low`, `medium` or `high`.
        effort: String,
        /// How many tokens it may spend.
        budget_tokens: Number,
    }
}

closed_set! {
    /// Whether a model should reason.
    ReasoningSwitch {
        /// It should.
        Enabled = "enabled",
        /// It should not.
        Disabled = "disabled",
    }
}

record! {
    /// A tool on offer.
    ToolDefinition {
        /// Its name.
        name: String,
        /// The JSON Schema of its arguments.
        input_schema: Value,
    } optional {
        /// What it does.
        description: String,
        /// True if the provider must enforce the schema.
        strict: bool,
        /// True if the provider runs it.
        provider_executed: bool,
        /// Who may call it.
        ui_visibility: Vec<ToolVisibility>,
        /// Where it comes from.
        source: ToolSource,
        /// Side data for the host.
        #[serde(rename = "_meta")]
        meta: Map,
    }
}

tagged! {
    /// Where a tool comes from.
    ToolSource by "type" {
        /// An MCP server.
        Mcp(McpToolSource) = "mcp",
        /// A function of the host.
        Function(FunctionToolSource) = "function",
        /// The client.
        Frontend(FrontendToolSource) = "frontend",
    }
}

record! {
    /// The tool is an MCP server's.
    McpToolSource {
        /// The server.
        server_name: String,
    }
}

record! {
    /// The tool is a function of the host.
    #[derive(Default)]
    FunctionToolSource {}
}

record! {
    /// The client runs the tool.
    #[derive(Default)]
    FrontendToolSource {}
}

record! {
    /// Where to call back when a run ends.
    PushNotification {
        /// The address. Untrusted.
        url: String,
    } optional {
        /// A token to echo.
        token: String,
        /// How to authenticate the call.
        auth: PushAuth,
    }
}

record! {
    /// How to authenticate a call back.
    PushAuth {
        /// The scheme, such as `Bearer`.
        scheme: String,
    } optional {
        /// The secret.
        credentials: String,
    }
}
