//! Typed outcomes: classes, the merge, the sanitizer and the mapping from errors.

use turnfold::lifecycle::{
    Class, Detail, Reason, SANITIZED_MESSAGE, TimeoutPhase, TypedOutcome, sanitize,
};
use turnfold::wire::TurnError;
use turnfold::{Body, Event};

/// One outcome of each rank, lowest first.
fn by_rank() -> [(TypedOutcome, Class); 8] {
    let of = |reason, detail| TypedOutcome::of(reason, detail, "why");
    [
        (of(Reason::Cancelled, None), Class::Cancellation),
        (of(Reason::Timeout, None), Class::Timeout),
        (of(Reason::ProviderFailed, Some(Detail::StreamIdleTimeout)), Class::Timeout),
        (of(Reason::LimitReached, Some(Detail::ModelCalls)), Class::Failure),
        (of(Reason::Halted, None), Class::Failure),
        (of(Reason::ProviderFailed, Some(Detail::RateLimit)), Class::Failure),
        (of(Reason::Deferred, None), Class::Suspended),
        (TypedOutcome::completed(), Class::Success),
    ]
}

#[test]
fn the_class_follows_from_the_reason() {
    for (outcome, class) in by_rank() {
        assert_eq!(outcome.class, class, "{}", outcome.reason);
    }
    assert_eq!(TypedOutcome::of("evicted".into(), None, "").implied_class(), None);
}

#[test]
fn the_lower_rank_wins_in_either_order() {
    let ranked = by_rank().map(|(outcome, _)| outcome);
    for (rank, lower) in ranked.iter().enumerate() {
        for higher in &ranked[rank + 1..] {
            assert_eq!(&lower.clone().merge(higher.clone()), lower);
            assert_eq!(&higher.clone().merge(lower.clone()), lower);
        }
    }
}

#[test]
fn a_tie_keeps_the_first_and_either_may_have_reached_the_provider() {
    let first = TypedOutcome::of(Reason::Internal, None, "first");
    let unsent = first.clone().during(TimeoutPhase::BeforeProvider);
    assert!(!unsent.provider_started);
    assert_eq!(unsent.merge(TypedOutcome::of(Reason::ToolFailed, None, "second")), first);
}

#[test]
fn a_hung_call_and_a_missed_deadline_are_different_timeouts() {
    let hung = TypedOutcome::of_error(Some("timeout_error"), "No reply.");
    assert_eq!((hung.reason, hung.class), (Reason::ProviderFailed, Class::Timeout));
    assert_eq!(hung.timeout_phase, Some(TimeoutPhase::Provider));

    let late = TypedOutcome::of(Reason::LimitReached, Some(Detail::WallClock), "Out of time.")
        .during(TimeoutPhase::BeforeProvider);
    assert_eq!((late.reason, late.detail, late.class), (Reason::Timeout, None, Class::Timeout));
    assert_eq!(late.timeout_phase, Some(TimeoutPhase::BeforeProvider));
    assert!(!late.provider_started);
}

#[test]
fn errors_of_every_provider_map_to_the_same_details() {
    let quota = "You exceeded your current quota, please check your plan and billing details.";
    let cases = [
        ("rate_limit_error", "Slow down.", "rate_limit", Some(true)),
        ("RESOURCE_EXHAUSTED", quota, "rate_limit", Some(true)),
        ("", "summarizer failed: HTTP 429", "rate_limit", Some(true)),
        ("insufficient_quota", quota, "billing", Some(false)),
        ("invalid_request_error", "Your credit balance is too low.", "billing", Some(false)),
        ("INVALID_ARGUMENT", "API key not valid.", "auth", Some(false)),
        ("", "unexpected status 403 Forbidden", "auth", Some(false)),
        ("serverOverloaded", "", "overloaded", Some(true)),
        ("APIError", "529 Try later", "overloaded", Some(true)),
        ("400", "prompt is too long: 429 tokens", "context_overflow", Some(false)),
        ("", "the prompt is longer than the context length", "context_overflow", Some(false)),
        ("", "model 'tide' not found", "model_not_found", Some(false)),
        ("api_error", "Something broke.", "transport", Some(true)),
        ("502", "Bad gateway", "transport", Some(true)),
        ("invalid_request_error", "max_tokens: 503 is too low", "format", Some(false)),
        ("", "the runner stopped after 500 tokens", "unknown", None),
    ];
    for (code, message, detail, retriable) in cases {
        let outcome = TypedOutcome::of_error(Some(code), message);
        assert_eq!(outcome, TypedOutcome::provider_failed(detail.into(), message), "{code}");
        assert_eq!(outcome.retriable(), retriable, "{code} {message}");
    }
}

#[test]
fn a_known_status_beats_a_general_code() {
    let outcome = TypedOutcome::of_http_error(Some(401), Some("APIError"), "No.");
    assert_eq!(outcome.detail, Some(Detail::Auth));
}

#[test]
fn a_frameworks_own_stop_is_not_the_providers_failure() {
    let capped = TypedOutcome::of_error(Some("error_max_turns"), "");
    assert_eq!((capped.reason, capped.detail), (Reason::LimitReached, Some(Detail::ModelCalls)));
    let tripped = TypedOutcome::of_error(Some("InputGuardrailTripwireTriggered"), "");
    assert_eq!(tripped.reason, Reason::Halted);
    let thrown = TypedOutcome::of_error(Some("ToolCallError"), "The tide table timed out.");
    assert_eq!((thrown.reason, thrown.detail), (Reason::ToolFailed, None));
}

#[test]
fn sanitizing_scrubs_the_message_and_keeps_the_classification() {
    let private = "timed out reading /srv/tides/secret";
    let mut outcome = TypedOutcome::of_error(None, private);
    let scrubbed = TypedOutcome { message: SANITIZED_MESSAGE.into(), ..outcome.clone() };
    let error = |message| TurnError { code: Some("408".into()), ..TurnError::new(message) };

    let bodies: [(Body, Body); 3] = [
        (outcome.clone().into(), scrubbed.clone().into()),
        (error(private).into(), error(SANITIZED_MESSAGE).into()),
        (TypedOutcome::completed().into(), TypedOutcome::completed().into()),
    ];
    for (given, expected) in bodies {
        let mut event = Event::new(0, given);
        sanitize(&mut event);
        assert_eq!(event.body, expected);
    }
    outcome.sanitize();
    assert_eq!(outcome, scrubbed);
}
