//! Content blocks: what a message, a tool result or an artifact is made of.

use super::{
    Annotations, Citation, CodeOutcome, EmbeddedResource, Media, Opaque, ToolVisibility, record,
    tagged,
};
use crate::json::{Map, Number, Value};

/// A [`record!`] with the two members that every block may have.
macro_rules! block {
    ($(#[$attr:meta])* $name:ident $required:tt $(optional { $($optional:tt)* })?) => {
        record! {
            $(#[$attr])* $name $required optional {
                $($($optional)*)?
                /// Hints on who should see the block.
                annotations: Box<Annotations>,
                /// Side data for the host. It never goes back to a provider.
                #[serde(rename = "_meta")]
                meta: Box<Map>,
            }
        }
    };
}

tagged! {
    /// One unit of content.
    Block by "type" {
        /// Visible text.
        Text(TextBlock) = "text",
        /// A picture.
        Image(ImageBlock) = "image",
        /// A sound.
        Audio(AudioBlock) = "audio",
        /// Any other file, video included.
        File(FileBlock) = "file",
        /// A document that a model can read and cite.
        Document(DocumentBlock) = "document",
        /// An MCP resource, embedded.
        Resource(ResourceBlock) = "resource",
        /// A link to an MCP resource.
        ResourceLink(ResourceLinkBlock) = "resource-link",
        /// Code that the model wrote to be run.
        Code(CodeBlock) = "code",
        /// What running that code gave.
        CodeResult(CodeResultBlock) = "code-result",
        /// The model's reasoning.
        Reasoning(ReasoningBlock) = "reasoning",
        /// A provider's summary of earlier conversation.
        Compaction(CompactionBlock) = "compaction",
        /// One hit of a search.
        SearchResult(SearchResultBlock) = "search-result",
        /// A call of a tool.
        ToolCall(Box<ToolCallBlock>) = "tool-call",
        /// The result of a call.
        ToolResult(Box<ToolResultBlock>) = "tool-result",
        /// Named application data.
        Data(DataBlock) = "data",
        /// Native content that no other block can hold.
        ProviderRaw(ProviderRawBlock) = "provider-raw",
    }
}

impl Block {
    /// A plain text block.
    pub fn text(text: impl Into<String>) -> Self {
        TextBlock::new(text).into()
    }
}

block! {
    /// Visible text.
    TextBlock {
        /// The text.
        text: String,
    } optional {
        /// The sources that support it.
        citations: Vec<Citation>,
        /// `interim` marks narration between steps. Any other value has no defined meaning.
        phase: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

block! {
    /// A picture.
    ImageBlock {
        /// Where its bytes are.
        source: Media,
    } optional {
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

block! {
    /// A sound.
    AudioBlock {
        /// Where its bytes are.
        source: Media,
    } optional {
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

block! {
    /// A file of any other kind, video included.
    FileBlock {
        /// Where its bytes are.
        source: Media,
    } optional {
        /// Its name.
        filename: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

block! {
    /// A document that a model can read and cite.
    DocumentBlock {
        /// Where its bytes are.
        source: Media,
    } optional {
        /// Its title.
        title: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

block! {
    /// An embedded MCP resource, such as the HTML of an MCP Apps view.
    ResourceBlock {
        /// The resource.
        resource: EmbeddedResource,
    }
}

block! {
    /// A link to an MCP resource.
    ResourceLinkBlock {
        /// Its address, byte for byte. Untrusted.
        uri: String,
    } optional {
        /// Its name for programs.
        name: String,
        /// Its name for people.
        title: String,
        /// What it holds.
        description: String,
        /// Its media type.
        mime_type: String,
        /// Its size in bytes.
        size: super::Integer,
    }
}

block! {
    /// Code that the model wrote to be run.
    CodeBlock {
        /// Its programming language.
        language: String,
        /// The source text.
        code: String,
    }
}

block! {
    /// What running a `code` block gave.
    CodeResultBlock {
        /// How the run ended.
        outcome: CodeOutcome,
        /// What it printed.
        output: String,
    }
}

block! {
    /// The model's reasoning: what may be shown, and what must go back to the provider unread.
    #[derive(Default)]
    ReasoningBlock {} optional {
        /// The visible reasoning, or its summary.
        text: String,
        /// A signature or an encrypted form.
        opaque: Box<Opaque>,
        /// The provider that can read `opaque`.
        provider: String,
        /// `interim` marks narration between steps.
        phase: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
        /// More such values, in the shape that the framework gave.
        provider_details: Box<Value>,
        /// The provider's id of the reasoning item.
        item_id: String,
    }
}

block! {
    /// A provider's summary of earlier conversation, which must be sent back to it.
    #[derive(Default)]
    CompactionBlock {} optional {
        /// The visible summary.
        text: String,
        /// Its encrypted form.
        opaque: Box<Opaque>,
        /// The provider that made it.
        provider: String,
    }
}

block! {
    /// One hit of a search that the provider ran.
    #[derive(Default)]
    SearchResultBlock {} optional {
        /// The page's address. Untrusted.
        url: String,
        /// The page's title.
        title: String,
        /// The page's content, encrypted, to be sent back to the provider.
        opaque: Box<Opaque>,
        /// How old the page is, in the provider's words.
        page_age: String,
    }
}

block! {
    /// A call of a tool.
    ToolCallBlock {
        /// The id that its result names.
        tool_call_id: String,
        /// The tool's name.
        name: String,
        /// The arguments. A string is raw text that never became JSON: do not run the call.
        input: Value,
    } optional {
        /// The MCP server that has the tool.
        server_name: String,
        /// True if the provider runs the call, so that the client must not.
        provider_executed: bool,
        /// A signature that must go back to the provider with the call.
        signature: String,
        /// The provider that made the signature.
        provider: String,
        /// A title to show.
        title: String,
        /// The framework's data about the tool.
        tool_metadata: Box<Map>,
        /// The provider's id of the item that holds the call.
        item_id: String,
        /// The call's position among parallel calls that have no native id.
        provider_call_index: Number,
        /// Who may call the tool.
        ui_visibility: Vec<ToolVisibility>,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
    }
}

/// Adds the members that a tool result has as a block, as an event and as an input.
macro_rules! with_result_members {
    ($shape:ident! { $(#[$attr:meta])* $name:ident optional { $($optional:tt)* } }) => {
        $shape! {
            $(#[$attr])* $name {
                /// The call that this answers.
                tool_call_id: String,
                /// The result as the model reads it.
                content: Vec<$crate::wire::Block>,
            } optional {
                /// How the call ended.
                outcome: $crate::wire::ToolOutcome,
                /// True if the call failed; MCP's spelling of the outcome `error`.
                is_error: bool,
                /// The result as data, meant for the model.
                structured_content: $crate::json::Value,
                /// Data for a view, hidden from the model.
                ui_data: $crate::json::Value,
                /// Data for the application alone.
                side_data: $crate::json::Value,
                /// What went wrong. Only with the outcome `error`.
                error_text: String,
                /// The provider's code for what went wrong.
                error_code: String,
                /// What the tool waits for, with the outcome `input_required`.
                pending_input: Box<$crate::wire::PendingInput>,
                /// Values that the provider needs back on a later request.
                provider_metadata: Box<$crate::json::Map>,
                /// The framework's data about the tool.
                tool_metadata: Box<$crate::json::Map>,
                /// True if the tool was not known until run time.
                dynamic: bool,
                $($optional)*
            }
        }
    };
}
pub(super) use with_result_members;

with_result_members!(block! {
    /// The result of a call.
    ToolResultBlock optional {
        /// True while a later result is due to replace this one.
        preliminary: bool,
    }
});

block! {
    /// Named application data.
    DataBlock {
        /// What kind of data it is.
        name: String,
        /// The data.
        data: Value,
    } optional {
        /// A later block with this id, in the same message, replaces this one.
        id: String,
        /// True if it is for the live view only and does not fold.
        transient: bool,
    }
}

block! {
    /// Native content that no other block can hold.
    ProviderRawBlock {
        /// Whose format it is in.
        vendor: String,
        /// The content, as it came.
        raw: Value,
    }
}
