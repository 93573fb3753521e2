//! Sums of usage.

use turnfold::json::Number;
use turnfold::wire::Usage;

/// Adds one model call's counters to a total. A counter that no call reported stays absent. A
/// `totalTokens` that is not the sum of its parts gives way to it, and is kept as
/// `totalTokensRaw`.
pub(crate) fn add_usage(total: &mut Option<Box<Usage>>, call: &Usage) {
    let total = total.get_or_insert_with(|| Box::new(Usage::new()));
    total.total_tokens = total.total_tokens_raw.take().or(total.total_tokens.take());
    for (counter, more) in [
        (&mut total.input_tokens, &call.input_tokens),
        (&mut total.output_tokens, &call.output_tokens),
        (&mut total.cache_read_tokens, &call.cache_read_tokens),
        (&mut total.cache_write_tokens, &call.cache_write_tokens),
        (&mut total.reasoning_tokens, &call.reasoning_tokens),
        (&mut total.tool_use_input_tokens, &call.tool_use_input_tokens),
        (&mut total.total_tokens, &call.total_tokens),
        (&mut total.cost_usd, &call.cost_usd),
    ] {
        *counter = sum(counter.take(), more.clone());
    }
    let parts = [&total.input_tokens, &total.output_tokens, &total.tool_use_input_tokens];
    let parts = parts.into_iter().cloned().fold(None, sum);
    if let (Some(parts), Some(stated)) = (parts, &total.total_tokens)
        && parts.as_f64() != stated.as_f64()
    {
        total.total_tokens_raw = total.total_tokens.replace(parts);
    }
}

/// The sum of whichever are present. Whole numbers saturate.
pub(crate) fn sum(a: Option<Number>, b: Option<Number>) -> Option<Number> {
    let (Some(x), Some(y)) = (&a, &b) else { return a.or(b) };
    match (x.as_u64(), y.as_u64()) {
        (Some(x), Some(y)) => Some(x.saturating_add(y).into()),
        _ => Number::from_f64(x.as_f64()? + y.as_f64()?),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::add_usage;

    #[test]
    fn a_stated_total_that_differs_from_its_parts_is_kept_apart() {
        let mut total = None;
        for stated in [20, 19] {
            let call = json!({"inputTokens": 12, "outputTokens": 7, "totalTokens": stated});
            add_usage(&mut total, &from_value(call).unwrap());
        }
        let sums =
            json!({"inputTokens": 24, "outputTokens": 14, "totalTokens": 38, "totalTokensRaw": 39});
        assert_eq!(to_value(total).unwrap(), sums);
    }
}
