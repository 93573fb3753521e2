//! The identities that the counters of a usage object keep.

use super::rules::*;
use crate::Rule;
use crate::json::Number;
use crate::wire::Usage;

/// Calls `broken` for each identity that `usage`, or an entry of its `byModel`, does not keep.
pub(crate) fn check(usage: &Usage, broken: &mut dyn FnMut(Rule, String)) {
    check_counters(usage, broken);
    for (model, usage) in usage.by_model.iter().flatten() {
        check(usage, &mut |rule, message| broken(rule, format!("for model {model:?}, {message}")));
    }
}

fn check_counters(usage: &Usage, broken: &mut dyn FnMut(Rule, String)) {
    let mut all_count = true;
    let mut count = |name: &str, value: &Option<Number>| {
        let value = value.as_ref()?;
        let count = as_count(value);
        if count.is_none() {
            all_count = false;
            broken(USAGE_COUNTS, format!("`{name}` is {value}, which is no count"));
        }
        count
    };
    let input = count("inputTokens", &usage.input_tokens);
    let output = count("outputTokens", &usage.output_tokens);
    let cache_read = count("cacheReadTokens", &usage.cache_read_tokens);
    let cache_write = count("cacheWriteTokens", &usage.cache_write_tokens);
    let reasoning = count("reasoningTokens", &usage.reasoning_tokens);
    let tool_input = count("toolUseInputTokens", &usage.tool_use_input_tokens);
    let total = count("totalTokens", &usage.total_tokens);
    let raw_total = count("totalTokensRaw", &usage.total_tokens_raw);
    if !all_count {
        return;
    }

    if let (Some(input), Some(output), Some(total)) = (input, output, total) {
        let sum = input.saturating_add(output).saturating_add(tool_input.unwrap_or(0));
        if sum != total {
            broken(USAGE_TOTAL, format!("`totalTokens` is {total}, but its parts add up to {sum}"));
        }
    }
    let cached = cache_read.unwrap_or(0).saturating_add(cache_write.unwrap_or(0));
    if let Some(input) = input.filter(|&input| input < cached) {
        let message =
            format!("`inputTokens` is {input}, less than the {cached} cache tokens in it");
        broken(USAGE_CACHE, message);
    }
    if let Some((reasoning, output)) = reasoning.zip(output).filter(|(part, whole)| part > whole) {
        let message =
            format!("`outputTokens` is {output}, less than the {reasoning} reasoning tokens in it");
        broken(USAGE_REASONING, message);
    }
    match (raw_total, total) {
        (Some(_), None) => {
            broken(USAGE_TOTAL_RAW, "`totalTokensRaw` has no `totalTokens` beside it".into());
        }
        (Some(raw), Some(total)) if raw == total => {
            broken(USAGE_TOTAL_RAW, format!("`totalTokensRaw` and `totalTokens` are both {total}"));
        }
        _ => {}
    }
}

pub(crate) fn as_count(number: &Number) -> Option<u128> {
    let whole = || number.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u128);
    number.as_u128().or_else(whole)
}
