//! The producer rules that a stream alone can break. Where a reducer would park or drop, the
//! checker reports the reducer's own rule instead.

crate::rules! {
    SEQ_FROM_ZERO = "seq-from-zero", Must;
    DEFINED_TYPES = "defined-types", Must;
    DEFINED_MEMBERS = "defined-members", Must;
    EXT_RESERVED = "ext-reserved", Must;
    PROFILE_LIMIT = "profile-limit", Must;
    TURN_OPENED_FIRST = "turn-opened-first", Must;
    TURN_OPENED_ONCE = "turn-opened-once", Should;
    TURN_ENDS = "turn-ends", Must;
    QUIET_AFTER_TERMINAL = "quiet-after-terminal", Should;
    THREAD_CONSISTENT = "thread-consistent", Must;
    PAUSED_HAS_ASKS = "paused-has-asks", Must;
    FINISH_RAW_SCOPE = "finish-raw-scope", Should;
    STEP_PAIRS = "step-pairs", Should;
    ESCALATE_NO_TARGET = "escalate-no-target", Must;
    NESTED_ID_DISTINCT = "nested-id-distinct", Must;
    NESTED_TERMINAL_NAMED = "nested-terminal-named", Must;
    NESTED_NO_USAGE = "nested-no-usage", Must;
    NESTED_BRACKET = "nested-bracket", Must;
    MESSAGE_ENDS = "message-ends", Must;
    MESSAGE_END_MATCHES = "message-end-matches", Must;
    METADATA_HAS_TARGET = "metadata-has-target", Must;
    NOTICE_SOURCE_SCOPE = "notice-source-scope", Must;
    BLOCK_ENDS = "block-ends", Should;
    BLOCK_END_MATCHES = "block-end-matches", Must;
    BLOCK_AFTER_END = "block-after-end", Must;
    OPAQUE_SEALED = "opaque-sealed", Should;
    ARTIFACT_AFTER_END = "artifact-after-end", Must;
    ARGS_ASSEMBLED = "args-assembled", Must;
    ARGS_MATCH = "args-match", Must;
    ERROR_TEXT_SCOPE = "error-text-scope", Must;
    IS_ERROR_AGREES = "is-error-agrees", Should;
    RESULT_FINISHES = "result-finishes", Should;
    RESULT_HAS_CALL = "result-has-call", Should;
    USAGE_COUNTS = "usage-counts", Must;
    USAGE_TOTAL = "usage-total", Must;
    USAGE_CACHE = "usage-cache", Must;
    USAGE_REASONING = "usage-reasoning", Should;
    USAGE_TOTAL_RAW = "usage-total-raw", Must;
    COMMAND_ORDER = "command-order", Must;
    COMMAND_TURN = "command-turn", Must;
    TASK_REPORT = "task-report", Must;
    OUTCOME_CLASS = "outcome-class", Must;
    OUTCOME_PHASE = "outcome-phase", Should;
    OUTCOME_BEFORE_TERMINAL = "outcome-before-terminal", Must;
    OUTCOME_AGREES = "outcome-agrees", Must;
    CATCH_UP_COUNT = "catch-up-count", Must;
}
