//! The event schema and the Rust decoder give the same verdict on events with one change each.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use turnfold::lifecycle::LifecycleEvent;
use turnfold::stored::Kind;
use turnfold::{Event, json};
use turnfold_kit::Suite;

use crate::{published, samples};

fn decode(event: &Value) -> Option<Event<'static>> {
    let event = Event::parse(&event.to_string()).ok()?.into_owned();
    (!LifecycleEvent::is_malformed(&event)).then_some(event)
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    for (token, child) in children.into_iter().filter(|(token, _)| !token.contains(['/', '~'])) {
        let pointer = format!("{at}/{token}");
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

/// One valid event of each shape that the samples and vectors have.
fn seeds() -> Vec<Value> {
    let suite = Suite::embedded().unwrap();
    let of_vectors = suite.vectors().flat_map(|(_, it)| it.events.clone().unwrap_or_default());
    let of_samples = samples(Kind::Event).into_iter().map(|mut sample| sample["value"].take());
    let mut shapes = std::collections::HashSet::new();
    let is_new = |event: &Value| {
        let mut shape = vec![event["type"].to_string()];
        pointers(event, "", &mut shape);
        shape.len() < 80 && !event.to_string().contains("__proto__") && shapes.insert(shape)
    };
    of_samples.chain(of_vectors).filter(|event| decode(event).is_some()).filter(is_new).collect()
}

#[test]
fn on_mutated_events() {
    let (schema, seeds) = (published("event"), seeds());
    let values = json!([null, true, false, 0, -1, 1.5, 2.0, "", "*", "text", "url", [], [1], ["a"], {}, {"stop": null}]);
    let values = values.as_array().unwrap();
    let keys = ["id", "parentId", "turnId", "_meta", "usage", "patch", "value", "title", "other"];
    let config = Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::with_cases(12_000)
    };
    let verdicts = [const { std::cell::Cell::new(0) }; 2];
    let outcome = TestRunner::new(config).run(
        &(any::<[Index; 4]>(), 0..4),
        |([seed, place, value, key], change)| {
            let (mut event, mut places) = (seed.get(&seeds).clone(), Vec::new());
            pointers(&event, "", &mut places);
            let (place, value) = (place.get(&places), value.get(values).clone());
            let (parent, name) = place.rsplit_once('/').unwrap();
            match (change, event.pointer_mut(parent).and_then(Value::as_object_mut)) {
                (0, Some(members)) => drop(members.shift_remove(name)),
                (1, Some(members)) => drop(members.insert((*key.get(&keys)).into(), value)),
                (2, _) => event.sort_all_objects(),
                _ => *event.pointer_mut(place).unwrap() = value,
            }
            let decoded = decode(&event);
            prop_assert_eq!(schema.is_valid(&event), decoded.is_some(), "{}", event);
            verdicts[usize::from(decoded.is_some())].update(|count| count + 1);
            if let Some(decoded) = decoded {
                let again = serde_json::to_value(decoded).unwrap();
                prop_assert!(json::equal(&again, &event), "{} came back as {}", event, again);
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(verdicts.iter().all(|count| count.get() > 2000), "{verdicts:?}");
}
