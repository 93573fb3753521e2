//! Every JSON example is valid, and every example stream folds as shown.

use std::error::Error;

use serde_json::{Value, json};
use turnfold::stored::{Kind, validate};
use turnfold::wire::{Block, Usage};
use turnfold::{Level, Reducer, schema};
use turnfold_kit::{Difference, VectorOutcome, rules};

use crate::assert_none;
use crate::markdown::{Fence, Page};

type Outcome = Result<(), Box<dyn Error>>;

const STREAM: &str = "jsonl stream";
const FOLDS_TO: &str = "json folds-to";

#[test]
fn every_example_holds() {
    let faults: Vec<_> = rules::chapters().flat_map(|(path, text)| faults(path, text)).collect();
    assert_none(&faults);
}

#[test]
fn a_wrong_example_is_found() {
    const START: &str = r#"{"type":"turn.start","seq":0,"turnId":"t","threadId":"th"}"#;
    let stream = format!("```{STREAM}\n{START}\n```\n");
    for page in [
        format!("```json\n{START}\n```"),
        "```json event\n{\"type\":\"turn.start\",\"seq\":0}\n```".into(),
        "```json block\n{\"type\":\"text\"}\n```".into(),
        format!("{stream}```{FOLDS_TO}\n{{\"result\":{{}},\"needsResync\":false}}\n```"),
        stream,
    ] {
        let page = page.leak();
        assert_eq!(faults("page.md", page).len(), 1, "{page}");
    }
}

fn faults(chapter: &str, text: &'static str) -> Vec<String> {
    let mut fences = Page::of(text).fences.into_iter().peekable();
    let mut faults = Vec::new();
    while let Some(fence) = fences.next() {
        let outcome = match fence.label {
            STREAM => match fences.next_if(|next| next.label == FOLDS_TO) {
                Some(shown) => folds_to(&fence, &shown),
                None => Err(format!("no `{FOLDS_TO}` follows the stream").into()),
            },
            label if label.starts_with("json") => is_valid(label, &fence.lines.join("\n")),
            _ => Ok(()),
        };
        faults.extend(outcome.err().map(|error| format!("spec/{chapter}:{}: {error}", fence.line)));
    }
    faults
}

fn is_valid(label: &str, text: &str) -> Outcome {
    let fits = |schema: Value| -> Outcome {
        let value = serde_json::from_str(text)?;
        Ok(jsonschema::validate(&schema, &value).map_err(|error| error.to_string())?)
    };
    match label.trim_start_matches("json ") {
        "block" => fits(schema::of::<Block>()),
        "usage" => fits(schema::of::<Usage>()),
        name => {
            let kind = Kind::ALL.into_iter().find(|kind| kind.as_str() == name);
            let faults = validate(kind.ok_or("the fence names no kind of value")?, text);
            match faults.iter().find(|fault| fault.level == Level::Must) {
                Some(fault) => Err(format!("{}: {}", fault.pointer, fault.message).into()),
                None => Ok(()),
            }
        }
    }
}

/// An invalid or unknown event in the stream must be among the losses that are shown.
fn folds_to(stream: &Fence, shown: &Fence) -> Outcome {
    let mut shown: VectorOutcome = serde_json::from_str(&shown.lines.join("\n"))?;
    let lists = shown.result.as_object_mut().ok_or("`result` is no object")?;
    for list in ["messages", "artifacts", "memory", "turns"] {
        lists.entry(list).or_insert(json!([]));
    }

    let mut reducer = Reducer::new();
    stream.lines.iter().try_for_each(|line| reducer.push_json(line).map(drop))?;
    let mut report = reducer.into_report();
    report.unsettled = None;
    let mut folded: VectorOutcome = serde_json::from_value(json!(report))?;
    folded.session.take_if(|_| shown.session.is_none());
    match Difference::find("", &json!(shown), &json!(folded)) {
        Some(it) => Err(format!("{} is {}, not {}", it.path, it.actual, it.expected).into()),
        None => Ok(()),
    }
}
