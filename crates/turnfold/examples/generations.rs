//! A host that reports an agent's generations and declarations.
//!
//! The first process gets stuck and exits. A second one takes the assignment over and finishes it.

use turnfold::lifecycle::{Declaration, DeclaredState, GenerationUpdate};
use turnfold::{Body, Event, Reducer};

fn main() -> Result<(), serde_json::Error> {
    let blocked = Declaration {
        reason: Some("There is no tide table for Wick.".into()),
        ..Declaration::new(DeclaredState::Blocked, "2026-08-20T09:05:00Z")
    };
    let history: [Body; 5] = [
        GenerationUpdate::started("first", "2026-08-20T09:00:00Z").into(),
        blocked.into(),
        GenerationUpdate::ended("first", "2026-08-20T09:30:00Z").into(),
        GenerationUpdate::started("second", "2026-08-20T11:00:00Z").into(),
        Declaration::new(DeclaredState::Done, "2026-08-20T11:02:00Z").into(),
    ];

    let mut reducer = Reducer::new();
    for (seq, body) in (0..).zip(history) {
        let event = Event::new(seq, body);
        println!("{}", serde_json::to_string(&event)?);
        reducer.push(event);
    }

    let session = reducer.session();
    eprintln!("session: {}", session.state);
    for generation in &session.generations {
        let since = generation.task_state_updated_at.as_deref().unwrap_or("its start");
        eprintln!("{}: {generation} since {since}", generation.generation_id);
    }
    Ok(())
}
