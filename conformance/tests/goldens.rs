//! Our own normalizers against each golden: its facts, and the events and fold stored beside it.
//!
//! `TURNFOLD_GOLDENS=DIR` adds a folder with a manifest; only its facts are asserted.
//! `TURNFOLD_BLESS=1` rewrites the stored events and folds.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use turnfold::{Event, Facts, Reducer, json};
use turnfold_normalize::{End, Failure, Normalizer, Options};

fn main() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../goldens");
    let added = env::var_os("TURNFOLD_GOLDENS").map(|dir| (PathBuf::from(dir), false));
    let mut trials = Vec::new();
    for (dir, is_own) in [(own, true)].into_iter().chain(added) {
        let manifest = fs::read_to_string(dir.join("manifest.jsonl")).expect("a manifest");
        for row in manifest.lines().map(|line| serde_json::from_str::<Value>(line).expect(line)) {
            for (replay, chunk) in [("whole", usize::MAX), ("bytewise", 1)] {
                let file = row["file"].as_str().expect("a file");
                let (path, row) = (dir.join(file), row.clone());
                let name = format!("{}{file}/{replay}", if is_own { "" } else { "added/" });
                trials.push(Trial::test(name, move || replay_golden(&path, &row, chunk, is_own)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn replay_golden(path: &Path, row: &Value, chunk: usize, is_own: bool) -> Result<(), Failed> {
    let format = row["format"].as_str().ok_or("no format")?.parse()?;
    let mut normalizer = Normalizer::new(format, Options::with_ids("thread", "g"));
    let mut lines = String::new();
    let mut sink = |event: Event<'_>| lines += &(serde_json::to_string(&event).unwrap() + "\n");
    fs::read(path)?.chunks(chunk).for_each(|bytes| normalizer.push(bytes, &mut sink));
    let end = match row["end"].as_str() {
        Some("returned") => End::Returned,
        Some("threw") => End::Threw(Failure::new("the run threw an error")),
        _ => End::Input,
    };
    normalizer.finish(end, &mut sink).problem.map_or(Ok(()), Err)?;

    let mut reducer = Reducer::new();
    lines.lines().try_for_each(|line| reducer.push_json(line).map(drop))?;
    let report = reducer.into_report();
    if let Some(notice) = report.resync.iter().chain(&report.dropped).chain(&report.ignored).next()
    {
        return Err(notice.into());
    }
    assert_facts("", &row["expect"], &serde_json::to_value(Facts::of(&report.result))?)?;
    if is_own {
        let fold = serde_json::to_string_pretty(&report)? + "\n";
        let bless = env::var_os("TURNFOLD_BLESS").is_some();
        for (extension, made) in [("events.jsonl", lines), ("fold.json", fold)] {
            let stored = path.with_extension(extension);
            if bless && chunk > 1 {
                fs::write(stored, made)?;
            } else if !bless && fs::read_to_string(&stored).ok() != Some(made) {
                return Err(format!("{} differs; see TURNFOLD_BLESS", stored.display()).into());
            }
        }
    }
    Ok(())
}

fn assert_facts(prefix: &str, expected: &Value, actual: &Value) -> Result<(), Failed> {
    for (name, expected) in expected.as_object().ok_or("no facts")? {
        let actual = &actual[name];
        let either = expected == "stop_or_tool_call" && (actual == "stop" || actual == "tool_call");
        if name == "usage" {
            assert_facts("usage.", expected, actual)?;
        } else if !either && !json::equal(expected, actual) {
            return Err(format!("{prefix}{name}: expected {expected}, got {actual}").into());
        }
    }
    Ok(())
}
