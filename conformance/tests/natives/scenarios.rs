//! The scenarios that every provider plays, asserted once in shared terms.

use libtest_mimic::Failed;
use serde_json::{Value, json};
use turnfold::Facts;
use turnfold_kit::{Golden, ManifestRow};
use turnfold_normalize::Format;

use crate::frames::Output;
use crate::{OWN, goldens_of, none_of};

/// Each scenario with the facts that it gives in this format.
fn scenarios(format: Format) -> Vec<(&'static str, Value)> {
    let facts = |text: &str, finish: &str, ports: &[&str]| {
        let call = |port| json!({"name": "tide_table", "input": {"port": port}});
        let calls: Vec<_> = ports.iter().map(call).collect();
        json!({"text": text, "reasoning": "", "toolCalls": calls, "finish": finish, "rootTurns": 1})
    };
    let mut text = facts("Tide is at 6 — café 🌊", "stop", &[]);
    text["usage"] = json!({"inputTokens": 12, "outputTokens": 7});
    let mut reasoning = facts("Ten past six.", "stop", &[]);
    reasoning["reasoning"] = "Check the table.".into();
    let mut all = vec![
        ("text", text.clone()),
        ("reasoning", reasoning),
        ("tool-call", facts("", "stop_or_tool_call", &["Oban"])),
        ("parallel-calls", facts("", "stop_or_tool_call", &["Oban", "Wick"])),
        ("token-limit", facts("The tide tur", "token_limit", &[])),
        ("error-frame", facts("The tide", "error", &[])),
        ("cut-body", facts("The tide", "truncated", &[])),
        ("unterminated-frame", text),
    ];
    match format {
        // Ollama has no signal for a refusal: the model's words arrive as any other text.
        Format::Ollama => {}
        Format::Gemini => all.push(("refusal", json!({"finish": "safety_blocked"}))),
        _ => all.push(("refusal", json!({"finish": "refusal"}))),
    }
    all
}

pub fn each_is_played_and_gives_the_shared_facts(format: Format) -> Result<(), Failed> {
    let mut played: Vec<_> = goldens_of(&OWN, format).cloned().collect();
    played.retain(|golden| golden.row.scenario.is_some());
    let mut faults = Vec::new();
    for (name, expect) in scenarios(format) {
        let is_it = |golden: &Golden| golden.row.scenario.as_deref() == Some(name);
        let Some(index) = played.iter().position(is_it) else {
            faults.push(format!("no golden plays {name}"));
            continue;
        };
        let mut golden = played.swap_remove(index);
        if name == "unterminated-frame" && golden.body.ends_with(b"\n\n") {
            faults.push(format!("{} ends with a separator", golden.name));
        }
        golden.row = ManifestRow { expect: serde_json::from_value(expect)?, ..golden.row };
        let facts = Facts::of(&Output::of(format.name(), &golden.body).fold().result);
        faults.extend(golden.differences(&facts).iter().map(|it| format!("{name}: {it:?}")));
    }
    faults.extend(played.iter().map(|golden| format!("{} plays no shared scenario", golden.name)));
    none_of(faults)
}
