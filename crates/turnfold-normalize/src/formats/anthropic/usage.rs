//! Anthropic's counters, which are running totals and leave the cache out of the input.

use turnfold::json::{Map, Number};
use turnfold::wire::Usage;

use super::members::Members;

/// The latest value of each counter.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counters {
    pub uncached: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub output: Option<u64>,
    pub thinking: Option<u64>,
    pub server_requests: Option<u64>,
    pub cost: Option<Number>,
}

impl Counters {
    /// Takes the counters out of a `usage` object. A breakdown that is only summed stays in it.
    pub fn take(usage: &mut Map) -> Self {
        let member = |key: &str| usage.get(key).and_then(|value| value.as_object());
        let thinking = member("output_tokens_details").and_then(|it| it.get("thinking_tokens"));
        let requests = member("server_tool_use").into_iter().flat_map(Map::values);
        Self {
            thinking: thinking.and_then(|count| count.as_u64()),
            server_requests: requests.filter_map(|n| n.as_u64()).reduce(u64::saturating_add),
            uncached: usage.take_count("input_tokens"),
            cache_read: usage.take_count("cache_read_input_tokens"),
            cache_write: usage.take_count("cache_creation_input_tokens"),
            output: usage.take_count("output_tokens"),
            cost: usage.take_with("cost", |cost| cost.as_number().cloned()),
        }
    }

    /// All input, cached or not.
    fn input(&self) -> Option<u64> {
        let parts = [self.uncached, self.cache_read, self.cache_write];
        parts.into_iter().flatten().reduce(u64::saturating_add)
    }

    /// Replaces each counter that `later` reports. Returns false if it claims that there was no
    /// input after all, which is how gateways say that they do not know.
    pub fn update(&mut self, later: Self) -> bool {
        let is_zeroed = later.input() == Some(0)
            && later.uncached.is_some()
            && self.uncached.is_some_and(|held| held > 0);
        if !is_zeroed {
            self.uncached = later.uncached.or(self.uncached);
            self.cache_read = later.cache_read.or(self.cache_read);
            self.cache_write = later.cache_write.or(self.cache_write);
        }
        self.output = later.output.filter(|count| !is_zeroed || *count > 0).or(self.output);
        self.thinking = later.thinking.or(self.thinking);
        self.server_requests = later.server_requests.or(self.server_requests);
        self.cost = later.cost.or(self.cost.take());
        !is_zeroed
    }

    /// The counters in the wire's terms, unless none was reported.
    pub fn usage(&self) -> Option<Usage> {
        (*self != Self::default()).then(|| Usage {
            input_tokens: self.input().map(Number::from),
            output_tokens: self.output.map(Number::from),
            cache_read_tokens: self.cache_read.map(Number::from),
            cache_write_tokens: self.cache_write.map(Number::from),
            reasoning_tokens: self.thinking.map(Number::from),
            server_tool_requests: self.server_requests.map(Number::from),
            cost_usd: self.cost.clone(),
            ..Usage::new()
        })
    }
}
