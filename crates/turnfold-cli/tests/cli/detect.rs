//! `--from auto`, and the hint for a native stream without `--from`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use turnfold_kit::{Golden, Suite};

use crate::common::{TURNFOLD, golden, run, run_in, scratch};

const FIRST_FRAME: &str =
    "{\"message\":{\"role\":\"assistant\",\"content\":\"Hi\"},\"done\":false}\n";
const EVENT: &str = "{\"type\":\"turn.start\",\"seq\":0,\"turnId\":\"t\",\"threadId\":\"th\"}\n";

/// A command that has had one frame, and whose input stays open.
fn with_open_input(args: &[&str]) -> Child {
    let mut command = Command::new(TURNFOLD);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(FIRST_FRAME.as_bytes()).unwrap();
    child
}

/// A golden that has any content has a frame of its format.
fn has_content(golden: &Golden) -> bool {
    let facts = serde_json::to_value(&golden.row.expect).unwrap();
    let is_said = |fact: &str| facts[fact].as_str().is_some_and(|text| !text.is_empty());
    is_said("text") || is_said("reasoning") || facts["toolCalls"].get(0).is_some()
}

#[test]
fn every_golden_with_content_is_recognized_and_none_is_mistaken() {
    let mut suite = Suite::embedded().unwrap();
    if let Some(folder) = std::env::var_os("TURNFOLD_GOLDENS").filter(|it| !it.is_empty()) {
        suite.add_goldens(Path::new(&folder)).unwrap();
    }
    let wrong = suite.goldens().filter_map(|golden| {
        let said = run("normalize --from auto", &golden.body).err;
        let is_right =
            match said.lines().next().unwrap().split_once("note: reading standard input as ") {
                Some((_, format)) => format == golden.row.format,
                None => !has_content(golden),
            };
        (!is_right).then(|| format!("{}: {said}", golden.name))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn auto_gives_what_the_named_format_gives() {
    // The frame that decides comes after more than one read.
    let body = ": keep-alive\n\n".repeat(10_000) + &golden("anthropic/scenario-text.sse");
    for command in ["normalize", "fold", "check", "catch-up", "view"] {
        let [auto, named] = ["auto", "anthropic"].map(|from| {
            run(&format!("{command} --from {from} --thread-id th --invoke-id i"), &body)
        });
        assert_eq!((auto.status, auto.out), (0, named.out), "{command}");
        assert_eq!(auto.err, format!("note: reading standard input as anthropic\n{}", named.err));
    }
    let added = run_in(&scratch("auto"), "golden add --from auto --name tide", &body);
    assert_eq!(added.json()["format"], "anthropic");
}

#[test]
fn auto_prints_events_while_the_input_is_open() {
    let mut child = with_open_input(&["normalize", "--from", "auto"]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(r#""delta":"Hi""#)));
    assert!(child.wait().unwrap().success());
}

#[test]
fn auto_takes_events_as_events() {
    let ran = run("fold --from auto", EVENT);
    assert_eq!(
        (ran.out, ran.err.as_str()),
        (run("fold", EVENT).out, "note: reading standard input as events\n")
    );
    assert!(run("normalize --from auto", EVENT).err.contains("holds events, not a native stream"));
}

#[test]
fn auto_names_what_it_cannot_tell_apart() {
    for (input, said) in [
        (r#"{"choices":[],"done":false}"#, "could be openai-chat or ollama"),
        (r#"{"error":{"message":"No credit"}}"#, "\"No credit\", so it could be anthropic, "),
        (r#"{"tide":6}"#, "does not look like anthropic, "),
        ("", "no whole frame"),
    ] {
        let ran = run("fold --from auto", input);
        assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains(said), "{ran}");
    }
}

#[test]
fn a_native_stream_without_from_is_refused_at_once() {
    for command in ["fold", "check", "catch-up", "view"] {
        let ran = run(command, golden("gemini/scenario-text.sse"));
        assert_eq!((ran.status, ran.out.as_str(), ran.err.lines().count()), (2, "", 1), "{ran}");
        assert!(ran.err.contains("`--from gemini`"), "{ran}");

        let mut child = with_open_input(&[command]);
        let _still_open = child.stdin.take();
        assert_eq!(child.wait().unwrap().code(), Some(2));
    }
}

#[test]
fn a_stray_native_frame_before_events_is_only_dropped() {
    let ran = run("fold", [FIRST_FRAME, EVENT].concat());
    assert_eq!((ran.status, ran.json()["dropped"][0]["rule"].as_str()), (1, Some("envelope")));
}
