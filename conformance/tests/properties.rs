//! What holds for every stream, split and cut. The runs are seeded, so a failure repeats.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use turnfold::wire::Profile;
use turnfold::{Event, Facts, Reducer, Report, Step};
use turnfold_kit::adapter::{Level, NormalizeRequest};
use turnfold_kit::generate::{Shape, stream};
use turnfold_kit::{Fault, Golden, Reference, Suite};

static GOLDENS: LazyLock<Vec<Golden>> =
    LazyLock::new(|| Suite::embedded().unwrap().goldens().cloned().collect());

/// For each provider, what a body must hold before it can be whole, written without spaces.
const ENDS: [(&str, &[&str]); 5] = [
    ("anthropic", &[r#""stop_reason":""#, "message_stop"]),
    ("openai-chat", &[r#""finish_reason":""#, "[DONE]"]),
    (
        "openai-responses",
        &[
            "response.completed",
            "response.incomplete",
            "response.done",
            r#""status":"completed""#,
            r#""status":"incomplete""#,
            "[DONE]",
        ],
    ),
    ("gemini", &["finishReason", "finish_reason", "blockReason", "block_reason", "[DONE]"]),
    ("ollama", &[r#""done":true"#]),
];

fn lines(seed: u64, fault_percent: u8) -> Vec<String> {
    stream(seed, &Shape { fault_percent, ..Shape::default() })
        .iter()
        .map(Value::to_string)
        .collect()
}

fn normalize(golden: &Golden, chunks: Vec<Vec<u8>>) -> Result<Vec<String>, Fault> {
    Reference::events(&NormalizeRequest { end: None, ..golden.request(chunks) })
}

/// Too little may be left to tell the format. The property fails if that happens often.
fn no_stream(fault: Fault) -> TestCaseError {
    TestCaseError::reject(fault.to_string())
}

/// Folds a normalizer's events, which must lose nothing and leave no turn open.
fn fold_cleanly(name: &str, events: &[String]) -> Result<Report, TestCaseError> {
    let mut reducer = Reducer::new();
    for event in events {
        reducer.push_json(event)?;
    }
    let report = reducer.into_report();
    prop_assert!(report.is_complete(), "{name}: {:?} {:?}", report.resync, report.dropped);
    prop_assert!(
        report.result.turns.iter().all(|turn| turn.outcome.is_some()),
        "{name}: a turn is left open"
    );
    Ok(report)
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_global_rejects: cases / 10,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn an_event_that_does_not_fold_leaves_the_fold_as_it_was(seed: u64, fault_percent in 5..40_u8) {
        let mut reducer = Reducer::new();
        for line in lines(seed, fault_percent) {
            let before = reducer.fold().to_fold();
            // A state snapshot that is out of sequence parks, and still sets the state.
            let sets_state = line.starts_with(r#"{"type":"state.snapshot""#);
            if !matches!(reducer.push_json(&line)?, Step::Changed(_)) {
                let mut after = reducer.fold().to_fold();
                if sets_state {
                    after.state.clone_from(&before.state);
                }
                prop_assert_eq!(after, before, "{}", line);
            }
        }
    }

    #[test]
    fn no_order_of_events_panics(seed: u64, picks in vec(any::<Index>(), 0..120)) {
        let events = stream(seed, &Shape { fault_percent: 20, ..Shape::default() });
        let mut reducer = Reducer::new();
        for (seq, pick) in picks.iter().enumerate() {
            let mut event = pick.get(&events).clone();
            event["seq"] = seq.into();
            // A park would shield the reducer from the rest, so the event gives way to one that
            // does nothing.
            let before = reducer.clone();
            if matches!(reducer.push_json(&event.to_string())?, Step::Parked(_)) {
                reducer = before;
                reducer.push_json(&format!(r#"{{"type":"ext.example.nothing","seq":{seq}}}"#))?;
            }
        }
        let report = reducer.into_report();
        prop_assert!(!report.needs_resync);
        prop_assert_eq!(
            serde_json::from_str::<turnfold::Fold>(&serde_json::to_string(&report.result)?)?,
            report.result
        );
    }

    #[test]
    fn damaged_text_is_refused_or_folded_but_never_panics(
        seed: u64,
        damage in vec((any::<Index>(), any::<Index>(), "[\\]\\[{}\",:\\\\0-9eu.-]{0,3}"), 1..20),
    ) {
        let mut lines = lines(seed, 5);
        for (line, place, text) in damage {
            let line = line.get_mut(&mut lines);
            let (start, old) = line.char_indices().nth(place.index(line.chars().count())).unwrap();
            line.replace_range(start..start + old.len_utf8(), &text);
        }
        let mut reducer = Reducer::new();
        for line in lines {
            prop_assert_eq!(
                reducer.push_json(&line).is_ok(),
                serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok(),
                "{}",
                line
            );
        }
    }

    #[test]
    fn a_generated_stream_with_no_faults_is_valid_and_keeps_to_its_profile(
        seed: u64,
        profile in 0..3_usize,
        strict: bool,
    ) {
        let profile = [Profile::Core, Profile::Extended, Profile::Advanced][profile];
        let level = if strict { Level::Strict } else { Level::Base };
        let mut reducer = Reducer::new();
        let shape = Shape { profile, level, fault_percent: 0, ..Shape::default() };
        for line in stream(seed, &shape).iter().map(Value::to_string) {
            let event = Event::parse(&line)?;
            prop_assert!(event.body.profile() <= profile);
            let step = reducer.push(event);
            prop_assert!(matches!(step, Step::Changed(_) | Step::Unchanged), "{line}: {step:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_split_gives_the_same_events(golden: Index, ends in vec(any::<Index>(), 1..40)) {
        let golden = golden.get(&GOLDENS);
        let ends = ends.iter().map(|end| end.index(golden.body.len() + 1));
        let mut ends: Vec<_> = ends.chain([0, golden.body.len()]).collect();
        ends.sort_unstable();
        let chunks = ends.windows(2).map(|pair| golden.body[pair[0]..pair[1]].to_vec()).collect();
        prop_assert_eq!(
            normalize(golden, chunks),
            normalize(golden, vec![golden.body.to_vec()]),
            "{}",
            golden.name
        );
    }

    #[test]
    fn a_cut_closes_every_turn_and_is_no_success_before_the_body_is_whole(
        golden: Index,
        length: Index,
    ) {
        let golden = golden.get(&GOLDENS);
        let cut = &golden.body[..length.index(golden.body.len() + 1)];
        let events = normalize(golden, vec![cut.to_vec()]).map_err(no_stream)?;
        let facts = Facts::of(&fold_cleanly(&golden.name, &events)?.result);
        if let Some((_, ends)) = ENDS.iter().find(|(format, _)| *format == golden.row.format) {
            let text = String::from_utf8_lossy(cut).replace([' ', '\0'], "");
            let may_be_whole = ends.iter().any(|end| text.contains(end));
            prop_assert!(
                may_be_whole || facts.last_outcome.as_deref() != Some("success"),
                "{} cut at {}",
                golden.name,
                cut.len()
            );
        }
    }

    #[test]
    fn frames_in_any_order_give_events_that_fold(
        golden: Index,
        picks in vec(any::<Index>(), 1..30),
    ) {
        let golden = golden.get(&GOLDENS);
        let lines = golden.body.split(|byte| *byte == b'\n');
        let frames: Vec<_> = lines.filter(|line| line.contains(&b'{')).collect();
        prop_assume!(!frames.is_empty());
        let chunks = picks.iter().map(|pick| [pick.get(&frames), &b"\n\n"[..]].concat()).collect();
        fold_cleanly(&golden.name, &normalize(golden, chunks).map_err(no_stream)?)?;
    }
}

fn parks_reached(level: Level) -> BTreeSet<&'static str> {
    let mut reached = BTreeSet::new();
    for seed in 0..150 {
        let mut reducer = Reducer::new();
        for event in stream(seed, &Shape { level, fault_percent: 20, ..Shape::default() }) {
            if let Step::Parked(cause) = reducer.push_json(&event.to_string()).unwrap() {
                reached.insert(cause.rule.id);
            }
        }
    }
    reached
}

#[test]
fn faults_at_the_base_level_park_only_where_draft_5_does() {
    let shared = [
        "memory-patch",
        "message-shut",
        "one-terminal",
        "seq-gap",
        "seq-repeat",
        "state-patch",
        "turn-closed",
    ];
    assert_eq!(parks_reached(Level::Base), shared.into());
}

/// The properties above prove little unless the generator reaches the reducer's refusals.
#[test]
fn generated_faults_reach_each_kind_of_park() {
    let reached = parks_reached(Level::Strict);
    let parks = "seq-gap seq-repeat owner-unresolved message-not-open message-shut turn-closed \
        message-id-reused block-id-reused block-unknown one-terminal result-after-final \
        state-patch memory-patch";
    let missed: Vec<_> = parks.split(' ').filter(|rule| !reached.contains(rule)).collect();
    assert!(missed.is_empty(), "never reached: {missed:?}");
}
