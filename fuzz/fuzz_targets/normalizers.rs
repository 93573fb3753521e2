//! Any body gives events that keep every MUST. The first byte picks the format and the end.
#![no_main]

use turnfold::check::{self, check_json};
use turnfold::{Event, Level};
use turnfold_normalize::{End, Format, Normalizer, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, body)) = bytes.split_first() else { return };
    let format = Format::ALL[usize::from(choice & 0x7f) % Format::ALL.len()];
    let mut lines = Vec::new();
    let mut sink = |event: Event<'_>| lines.push(serde_json::to_string(&event).unwrap());
    let mut normalizer = Normalizer::new(format, Options::with_ids("thread", "invoke"));
    normalizer.push(body, &mut sink);
    normalizer.finish(if choice < 0x80 { End::Input } else { End::Returned }, &mut sink);

    for finding in check_json(&lines, check::Options::default()) {
        // Counters that contradict each other are the provider's, and are passed on as they are.
        let is_ours = finding.rule.level == Level::Must && !finding.rule.id.starts_with("usage-");
        assert!(!is_ours, "{format}: {finding}\n{}", lines.join("\n"));
    }
});
