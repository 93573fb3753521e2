//! The rules that the reducer reports.

crate::rules! {
    SEQ_GAP = "seq-gap", Must;
    SEQ_REPEAT = "seq-repeat", Must;
    OWNER_UNRESOLVED = "owner-unresolved", Must;
    MESSAGE_NOT_OPEN = "message-not-open", Must;
    MESSAGE_SHUT = "message-shut", Must;
    TURN_CLOSED = "turn-closed", Must;
    MESSAGE_ID_REUSED = "message-id-reused", Must;
    BLOCK_ID_REUSED = "block-id-reused", Must;
    BLOCK_UNKNOWN = "block-unknown", Must;
    ONE_TERMINAL = "one-terminal", Must;
    RESULT_AFTER_FINAL = "result-after-final", Must;
    ADOPTION_NEEDS_OPENER = "adoption-needs-opener", Must;
    HOLD_LIMIT = "hold-limit", Must;
    STATE_PATCH = "state-patch", Must;
    MEMORY_PATCH = "memory-patch", Must;
    VALUE_LIMIT = "value-limit", Must;

    ENVELOPE = "envelope", Must;
    INVALID_EVENT = "invalid-event", Must;
    DEPTH_LIMIT = "depth-limit", Must;
    TERMINAL_UNSEEN = "terminal-unseen", Must;
    ARTIFACT_UNKNOWN = "artifact-unknown", Must;
    RECORD_HELD = "record-held", Must;
    RECORD_DISCARDED = "record-discarded", Must;

    UNKNOWN_EVENT = "unknown-event", Must;
    METADATA_HOMELESS = "metadata-homeless", Must;
    PROTO_KEY = "proto-key", Must;
    GENERATION_ORDER = "generation-order", Must;
    DECLARATION_LIVE = "declaration-live", Must;
}
