//! No sequence of calls makes the assembler break a producer rule or lose text.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use turnfold::check::{self, Options};
use turnfold::wire::{
    Ask, AskKind, Block, FinishReason, Opaque, OpaqueKind, ReasoningStart, Role, TextStart,
    ToolDone, ToolStart, Usage,
};
use turnfold::{Event, Level};
use turnfold_normalize::{Assembler, Emitter, End, Ending, Failure, Speaker};

/// Makes the calls that `script` picks. Returns each piece of text that was given.
fn perform(script: &[(u8, Index, Index)], out: &mut Emitter<'_>) -> Vec<String> {
    let mut turns = vec![out.open_turn(None)];
    let mut messages = vec![out.open_message(turns[0], Speaker::assistant(None))];
    let mut streams = vec![out.text_run(messages[0])];
    let mut calls = vec![out.open_call(messages[0], ToolStart::new("a", "tool"))];
    let mut said = Vec::new();
    for (step, (action, target, choice)) in script.iter().enumerate() {
        let (turn, message) = (*target.get(&turns), *target.get(&messages));
        let (stream, call) = (*target.get(&streams), *target.get(&calls));
        let (id, flag) = (*choice.get(&["a", "b", ""]), choice.index(2) == 0);
        let mut words = || said.push_mut(format!("<{step}>")).clone();
        let usage = flag.then(|| Box::new(Usage::new()));
        let done =
            || ToolDone { more: Some(choice.index(5) == 0), ..ToolDone::new(id, Vec::new()) };
        match action {
            0 => turns.push(out.open_turn(None)),
            1 => turns.push(out.open_nested(turn, None, None)),
            2 => {
                let speaker = Speaker { candidate: flag.into(), ..Speaker::new(Role::Assistant) };
                messages.push(out.open_message(turn, speaker));
            }
            3 => streams.extend(out.say(message, words())),
            4 => streams.extend(out.think(message, words())),
            5 => streams.push(out.open_text(message, TextStart::new(""), None)),
            6 => streams.push(out.open_reasoning(message, ReasoningStart::new(""), None)),
            7 => out.append(stream, words()),
            8 => out.opaque(stream, Opaque::new(OpaqueKind::Signature, words()), None),
            9 => out.end_stream(stream),
            10 => calls.push(out.open_call(message, ToolStart::new(id, "tool"))),
            11 => out.arguments(call, words()),
            12 => out.assemble(call),
            13 => out.cut_call(call),
            14 => {
                out.result(turn, ToolDone { content: vec![Block::text(words())], ..done() }, None)
            }
            15 => out.result_in(message, done(), None),
            16 => out.block(message, Block::text(words())),
            17 => out.end_message(message, usage),
            18 => out.metadata(message, json!({"k": 1}).as_object().unwrap().clone()),
            19 => out.ask(turn, Ask::new(words(), AskKind::Text)),
            20 => *out.usage_mut(turn) = usage,
            21 => out.close(turn, Ending::success(FinishReason::Stop)),
            22 => out.close(turn, Failure::new("failed")),
            _ => out.remove_message(message),
        }
    }
    said
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(1500) })]

    #[test]
    fn any_calls_give_a_conforming_stream(
        script in prop::collection::vec((0u8..24, any::<Index>(), any::<Index>()), 0..30),
        end in prop::sample::select(vec![End::Input, End::Cut, End::Returned, End::Threw(Failure::new("threw"))]),
    ) {
        let (mut assembler, mut events) = (Assembler::default(), Vec::<Event<'_>>::new());
        let mut out = assembler.to(&mut events);
        let said = perform(&script, &mut out);
        out.close_all(&end);

        let lines: Vec<_> = events.iter().map(|event| serde_json::to_string(event).unwrap()).collect();
        let stream = lines.join("\n");
        let findings = check::check_json(&lines, Options::default());
        let error = findings.iter().find(|finding| finding.rule.level == Level::Must);
        prop_assert!(error.is_none(), "{}\n{stream}", error.unwrap());
        prop_assert_eq!(said.iter().find(|words| !stream.contains(*words)), None, "{}", stream);
    }
}
