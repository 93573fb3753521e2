//! Events that build blocks.

use crate::json::{Map, Number, Str, Value};
use crate::wire::block::with_result_members;
use crate::wire::{Block, Citation, Fragment, OpaqueKind, ToolVisibility, closed_set, object};

object! {
    /// Opens a text block.
    TextStart {
        /// The block's id, unique in the invoke.
        id: String,
    } optional {
        /// `interim` marks narration between steps.
        phase: String,
        /// Who speaks. The message's role is the one that counts.
        role: TextRole,
        /// The block's position in the native message.
        index: Number,
        /// The kind of the native part before it.
        previous_part_kind: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
        /// Which alternative answer it is part of. Absent means 0.
        candidate_index: Number,
    }
}

closed_set! {
    /// The only role that `text.start` may name.
    TextRole {
        /// The model.
        Assistant = "assistant",
    }
}

object! {
    /// Appends to a text block.
    TextDelta<'a> {
        /// The block's id.
        #[serde(borrow)]
        id: Str<'a>,
        /// The new text.
        #[serde(borrow)]
        delta: Fragment<'a>,
    } optional {
        /// Merged, key by key, into the block's.
        provider_metadata: Box<Map>,
    }
}

object! {
    /// Ends a text block.
    TextEnd {
        /// The block's id.
        id: String,
    } optional {
        /// Replaces the block's phase.
        phase: String,
        /// Merged, key by key, into the block's.
        provider_metadata: Box<Map>,
        /// Replaces the block's citations.
        citations: Vec<Citation>,
    }
}

object! {
    /// Opens a reasoning block.
    ReasoningStart {
        /// The block's id, unique in the invoke.
        id: String,
    } optional {
        /// `interim` marks narration between steps.
        phase: String,
        /// Whether the text is the reasoning itself or a summary.
        mode: ReasoningMode,
        /// Which part of a summary begins.
        part_index: Number,
        /// The kind of the native part before it.
        previous_part_kind: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
        /// The provider's id of the reasoning item.
        item_id: String,
        /// Which alternative answer it is part of. Absent means 0.
        candidate_index: Number,
    }
}

closed_set! {
    /// What the text of a reasoning block is.
    ReasoningMode {
        /// A summary of the reasoning.
        Summarized = "summarized",
        /// The reasoning itself.
        Full = "full",
    }
}

object! {
    /// Appends to a reasoning block.
    ReasoningDelta<'a> {
        /// The block's id.
        #[serde(borrow)]
        id: Str<'a>,
        /// The new text.
        #[serde(borrow)]
        delta: Fragment<'a>,
    } optional {
        /// Which part of a summary it belongs to. Parts join in the order of arrival.
        part_index: Number,
        /// Merged, key by key, into the block's.
        provider_metadata: Box<Map>,
    }
}

object! {
    /// Ends a reasoning block.
    ReasoningEnd {
        /// The block's id.
        id: String,
    } optional {
        /// Replaces the block's phase.
        phase: String,
        /// The provider that did the reasoning.
        provider: String,
        /// Merged, key by key, into the block's.
        provider_metadata: Box<Map>,
    }
}

object! {
    /// Sets the signature or encrypted form of a reasoning block.
    ReasoningOpaque {
        /// The block's id.
        id: String,
        /// What the value is.
        kind: OpaqueKind,
        /// The value. If `reasoning.opaque.delta` events came first, they are the value instead.
        value: String,
    } optional {
        /// The provider that can read it.
        provider: String,
        /// The provider's id of the reasoning item.
        item_id: String,
    }
}

object! {
    /// Carries a piece of the value that the next `reasoning.opaque` sets.
    ReasoningOpaqueDelta<'a> {
        /// The block's id.
        #[serde(borrow)]
        id: Str<'a>,
        /// The piece.
        #[serde(borrow)]
        delta: Fragment<'a>,
    }
}

object! {
    /// Opens a tool call.
    ToolStart {
        /// The call's id, unique in the invoke.
        tool_call_id: String,
        /// The tool's name.
        name: String,
    } optional {
        /// The call's position in the native message.
        index: Number,
        /// True if the tool was not known until run time.
        dynamic: bool,
        /// The MCP server that has the tool.
        server_name: String,
        /// True if the provider runs the call, so that the client must not.
        provider_executed: bool,
        /// True if a person must approve it first.
        requires_approval: bool,
        /// A title to show.
        title: String,
        /// The framework's data about the tool.
        tool_metadata: Box<Map>,
        /// Who may call the tool.
        ui_visibility: Vec<ToolVisibility>,
        /// The provider's id of the item that holds the call.
        item_id: String,
        /// Values that the provider needs back on a later request.
        provider_metadata: Box<Map>,
        /// Which alternative answer it is part of. Absent means 0.
        candidate_index: Number,
        /// True if its result may come in a later invoke.
        long_running: bool,
    }
}

object! {
    /// Carries a piece of a call's arguments, for a live view.
    ToolArgsDelta<'a> {
        /// The call's id.
        #[serde(borrow)]
        tool_call_id: Str<'a>,
        /// The piece, as raw JSON text.
        #[serde(borrow)]
        delta: Fragment<'a>,
    }
}

object! {
    /// Sets a call's arguments.
    ToolArgsAssembled {
        /// The call's id.
        tool_call_id: String,
        /// The arguments. A string is raw text that never became JSON.
        input: Value,
    } optional {
        /// A signature that must go back to the provider with the call.
        signature: String,
        /// Replaces the call's title.
        title: String,
        /// Replaces the framework's data about the tool.
        tool_metadata: Box<Map>,
        /// Merged, key by key, into the call's.
        provider_metadata: Box<Map>,
    }
}

with_result_members!(object! {
    /// Delivers the result of a call. `messageId` names the message to hold it, new or not.
    ToolDone optional {
        /// True if the framework shows the result as it is, with no further model call.
        skip_summarization: bool,
        /// True if a later result will replace this one.
        more: bool,
        /// The framework's own mark of a result that is not final. `more` is the one that counts.
        preliminary: bool,
        /// Which alternative answer it is part of. Absent means 0.
        candidate_index: Number,
    }
});

object! {
    /// Delivers one whole block.
    ContentBlock {
        /// The block.
        block: Block,
    } optional {
        /// True if it is for the live view only and does not fold.
        transient: bool,
        /// Which alternative answer it is part of. Absent means 0.
        candidate_index: Number,
    }
}
