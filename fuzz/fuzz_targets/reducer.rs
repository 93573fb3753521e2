//! Any lines fold without a panic, to a fold that reads back, and a park changes nothing.
#![no_main]

use turnfold::check::{Options, check_json};
use turnfold::{Fold, Reducer, Step};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut reducer = Reducer::new();
    for line in text.lines() {
        let before = reducer.fold().to_fold();
        if let Ok(Step::Parked(_) | Step::Discarded) = reducer.push_json(line) {
            // A `state.snapshot` out of sequence is the one event that both folds and parks.
            let after = Fold { state: before.state.clone(), ..reducer.fold().to_fold() };
            assert_eq!(after, before);
            assert!(reducer.fold().state() == before.state.as_ref() || line.contains("snapshot"));
        }
    }
    let stored = serde_json::to_string(&reducer.fold()).unwrap();
    assert_eq!(Fold::from_stored(&stored).unwrap(), reducer.into_fold());
    check_json(text.lines(), Options::default());
});
