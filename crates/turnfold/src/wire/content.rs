//! The parts that blocks are built from.

use super::{closed_set, record, tagged};
use crate::json::{Map, Number};

tagged! {
    /// Where the bytes of a picture, sound or file are.
    Media by "type" {
        /// In the block itself.
        Base64(Base64Media) = "base64",
        /// At an address.
        Url(UrlMedia) = "url",
        /// In the provider's file store.
        File(FileMedia) = "file",
    }
}

record! {
    /// Bytes held in the block itself.
    Base64Media {
        /// Their media type.
        media_type: String,
        /// The bytes, in base64.
        data: String,
    }
}

record! {
    /// Bytes at an address.
    UrlMedia {
        /// The address. Untrusted.
        url: String,
    } optional {
        /// Their media type.
        media_type: String,
    }
}

record! {
    /// Bytes in the provider's file store.
    FileMedia {
        /// The provider's id of the file.
        file_id: String,
    } optional {
        /// Their media type.
        media_type: String,
    }
}

record! {
    /// An MCP resource with its content.
    EmbeddedResource {
        /// Its address. `ui://` marks an MCP Apps view.
        uri: String,
    } optional {
        /// Its media type.
        mime_type: String,
        /// Its content, if that is text.
        text: String,
        /// Its content in base64, if that is binary.
        blob: String,
        /// Side data for the host.
        #[serde(rename = "_meta")]
        meta: Box<Map>,
    }
}

record! {
    /// A value that only the provider can read, and that must go back to it byte for byte.
    Opaque {
        /// What it is.
        kind: OpaqueKind,
        /// The value.
        value: String,
    } optional {
        /// The provider that can read it.
        provider: String,
    }
}

closed_set! {
    /// What an opaque value is.
    OpaqueKind {
        /// It proves that the visible text is unchanged.
        Signature = "signature",
        /// Encrypted content.
        Ciphertext = "ciphertext",
        /// Another name for `ciphertext`.
        Encrypted = "encrypted",
        /// Reasoning that the provider withheld.
        Redacted = "redacted",
    }
}

record! {
    /// MCP's hints on who should see a block.
    #[derive(Default)]
    Annotations {} optional {
        /// Whom it is for.
        audience: Vec<Audience>,
        /// How much it matters, from 0 to 1.
        priority: Number,
        /// When it last changed, in ISO 8601.
        last_modified: String,
    }
}

closed_set! {
    /// Whom a block is for.
    Audience {
        /// The person.
        User = "user",
        /// The model.
        Assistant = "assistant",
    }
}

closed_set! {
    /// How a run of code ended.
    CodeOutcome {
        /// It ran to its end.
        Ok = "ok",
        /// It failed.
        Failed = "failed",
        /// It ran out of time.
        DeadlineExceeded = "deadline_exceeded",
    }
}

closed_set! {
    /// How a tool call ended.
    ToolOutcome {
        /// It gave a result.
        Ok = "ok",
        /// It failed.
        Error = "error",
        /// It was not allowed to run.
        Denied = "denied",
        /// It waits for more input.
        InputRequired = "input_required",
    }
}

closed_set! {
    /// Who may call a tool.
    ToolVisibility {
        /// The model.
        Model = "model",
        /// An MCP Apps view.
        App = "app",
    }
}

record! {
    /// What a paused MCP tool call waits for.
    #[derive(Default)]
    PendingInput {} optional {
        /// The server's state, to be echoed byte for byte.
        request_state: String,
        /// The keys of the requests that are still open.
        input_keys: Vec<String>,
    }
}
