//! The one mapping from errors to outcomes, so that a rate limit is the same fact everywhere.

use super::Detail::{self, *};
use super::{Reason, TimeoutPhase, TypedOutcome};

/// Codes that name a cause, in lower case and without punctuation.
#[rustfmt::skip]
const CAUSES: &[(Detail, &[&str])] = &[
    (Billing, &[
        "insufficientquota", "billingerror", "billinghardlimitreached", "billingnotactive",
        "insufficientcredits", "usagelimitexceeded", "usagelimitreached",
    ]),
    (Auth, &[
        "authenticationerror", "authenticationfailed", "invalidapikey", "apikeyinvalid",
        "permissionerror", "permissiondenied", "unauthenticated", "unauthorized",
        "providerautherror", "ailoadapikeyerror",
    ]),
    (RateLimit, &[
        "ratelimit", "ratelimiterror", "ratelimitexceeded", "ratelimited", "resourceexhausted",
        "toomanyrequests", "throttlingexception",
    ]),
    (Overloaded, &[
        "overloaded", "overloadederror", "unavailable", "unavailableerror", "serviceunavailable",
        "serveroverloaded", "serverisoverloaded", "slowdown",
    ]),
    (Timeout, &["timeout", "timeouterror", "requesttimeout", "deadlineexceeded", "etimedout"]),
    (ContextOverflow, &[
        "contextlengthexceeded", "contextwindowexceeded", "contextoverflowerror",
        "exceedcontextsizeerror", "prompttoolong",
    ]),
    (ModelNotFound, &["modelnotfound", "deploymentnotfound", "ainosuchmodelerror"]),
    (EmptyResponse, &["emptyresponse", "incompleteturn", "ainooutputgeneratederror"]),
    (Transport, &["econnreset", "econnrefused", "apiconnectionerror"]),
];

/// Words that name a cause. Each pattern's parts must all be in the message. A rate limit goes
/// first, because its message often suggests paying for more.
#[rustfmt::skip]
const PHRASES: &[(Detail, &[&[&str]])] = &[
    (RateLimit, &[&["rate limit"], &["rate-limit"], &["rate_limit"], &["too many requests"]]),
    (Billing, &[
        &["credit balance"], &["insufficient credits"], &["insufficient balance"],
        &["insufficient_quota"], &["quota", "billing"], &["usage limit"],
    ]),
    (Auth, &[
        &["api key not valid"], &["invalid api key"], &["incorrect api key"],
        &["invalid x-api-key"], &["authentication_error"], &["unauthorized"],
    ]),
    (Overloaded, &[&["overloaded"], &["server busy"], &["high demand"], &["at capacity"]]),
    (ContextOverflow, &[
        &["prompt is too long"], &["maximum context length"], &["exceed", "context window"],
        &["exceed", "context size"], &["exceed", "context length"], &["exceed", "context limit"],
        &["input token count", "exceeds"], &["prompt is longer than"],
    ]),
    (ModelNotFound, &[&["model", "not found"], &["model", "does not exist"], &["unknown model"]]),
    (Timeout, &[&["timed out"], &["deadline exceeded"], &["gateway timeout"]]),
    (EmptyResponse, &[&["empty response"]]),
    (Transport, &[
        &["connection reset"], &["connection refused"], &["connection error"],
        &["connection closed"], &["stream disconnected"], &["socket hang up"], &["fetch failed"],
    ]),
];

/// Codes that say only whose fault it was.
#[rustfmt::skip]
const GENERAL: &[(Detail, &[&str])] = &[
    (Transport, &[
        "apierror", "servererror", "internal", "internalerror", "internalservererror",
        "httpconnectionfailed", "responsestreamconnectionfailed", "responsestreamdisconnected",
        "unreadableframe",
    ]),
    (Format, &[
        "invalidrequest", "invalidrequesterror", "invalidargument", "invalidprompt", "badrequest",
        "badrequesterror", "failedprecondition", "notfound", "notfounderror", "requesttoolarge",
        "toolusefailed", "unreadableinput",
    ]),
];

/// A cause comes at the start of a message; the rest may be a whole request quoted back.
const CHARS_READ: usize = 2048;

impl TypedOutcome {
    /// The outcome of a turn that failed with this code and message. The code may be an HTTP
    /// status.
    ///
    /// ```
    /// use turnfold::lifecycle::{Detail, TypedOutcome};
    ///
    /// for code in ["rate_limit_error", "RESOURCE_EXHAUSTED", "429"] {
    ///     let outcome = TypedOutcome::of_error(Some(code), "Try again later.");
    ///     assert_eq!(outcome.detail, Some(Detail::RateLimit));
    ///     assert_eq!(outcome.retriable(), Some(true));
    /// }
    /// ```
    pub fn of_error(code: Option<&str>, message: &str) -> Self {
        Self::of_http_error(None, code, message)
    }

    /// The same as [`of_error`](Self::of_error), where an HTTP status is known beside the code.
    pub fn of_http_error(status: Option<u16>, code: Option<&str>, message: &str) -> Self {
        let letters = code.unwrap_or_default().chars().filter(char::is_ascii_alphanumeric);
        let code: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
        if let Some((reason, detail)) = stop_of_framework(&code) {
            return Self::of(reason, detail, message);
        }
        let words = message.chars().take(CHARS_READ).collect::<String>().to_ascii_lowercase();
        let status = status
            .filter(|status| *status >= 400)
            .or(code.parse().ok())
            .or_else(|| status_in(&words));
        let detail = find(CAUSES, |known| *known == code)
            .or_else(|| find(PHRASES, |parts| parts.iter().all(|part| words.contains(part))))
            .or_else(|| status.and_then(of_status))
            .or_else(|| find(GENERAL, |known| *known == code));
        Self::provider_failed(detail.unwrap_or(Unknown), message).during(TimeoutPhase::Provider)
    }
}

/// The errors by which a framework says that it, and not the provider, stopped the run.
fn stop_of_framework(code: &str) -> Option<(Reason, Option<Detail>)> {
    Some(match code {
        "errormaxturns"
        | "maxturns"
        | "maxturnsexceeded"
        | "maxturnsexceedederror"
        | "llmcallslimitexceedederror" => (Reason::LimitReached, Some(ModelCalls)),
        "errormaxbudgetusd" => (Reason::LimitReached, Some(Budget)),
        "errormaxstructuredoutputretries" => (Reason::LimitReached, None),
        "toolcallerror" => (Reason::ToolFailed, None),
        "aborterror" | "messageabortederror" | "cancelled" => (Reason::Cancelled, None),
        _ if code.contains("guardrailtripwire") => (Reason::Halted, None),
        _ => return None,
    })
}

fn find<T>(table: &[(Detail, &[T])], matches: impl Fn(&T) -> bool) -> Option<Detail> {
    table.iter().find(|(_, signs)| signs.iter().any(&matches)).map(|(detail, _)| detail.clone())
}

fn of_status(status: u16) -> Option<Detail> {
    Some(match status {
        402 => Billing,
        401 | 403 => Auth,
        429 => RateLimit,
        408 => Timeout,
        503 | 529 => Overloaded,
        409 | 500..=599 => Transport,
        400..=499 => Format,
        _ => return None,
    })
}

/// The status in `429 Too Many`, `API Error: 500` or `unexpected status 401`. Any other number
/// may be a count of tokens.
fn status_in(message: &str) -> Option<u16> {
    let mut previous = "status";
    for word in message.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()) {
        if matches!(previous, "status" | "error" | "code" | "http")
            && let Ok(status @ 400..=599) = word.parse()
        {
            return Some(status);
        }
        previous = word;
    }
    None
}
