//! A native body, with what the manifest says of it.

use std::borrow::Cow;
use std::path::{Component, Path};
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use turnfold::Facts;
use turnfold::json::{self, Value};
use turnfold::wire::{Event, Profile};

use super::{Fact, Vector, VectorOutcome, each_fact};
use crate::adapter::{Level, NormalizeRequest};
use crate::{Difference, Error};

/// One line of a `manifest.jsonl`. Other members are allowed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ManifestRow {
    /// The body's path below the manifest's folder.
    pub file: String,
    /// Its native format.
    pub format: String,
    /// How it came to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// What it was recorded from, or the document or report that it follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// How far it strays from what the provider documents.
    #[serde(default)]
    pub tier: Tier,
    /// What it shows, in one sentence.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
    /// The shared scenario that it plays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The ids of the rules that it tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The host's word on how the run ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    /// The facts that it must give. The finish `stop_or_tool_call` is met by either, and only the
    /// counters named in `usage` count.
    pub expect: Facts,
}

/// How a body came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Real software sent it.
    Recorded,
    /// It was written after a document or report.
    Written,
}

/// How far a body strays from what its provider documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// What the provider documents: MUST.
    #[default]
    Core,
    /// What compatible servers send: SHOULD, unless the level is `strict`.
    Dialect,
    /// Beyond the standards: SHOULD, unless the level is `strict`.
    Hardening,
}

impl fmt::Display for Tier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// The host's word on how a framework's run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum End {
    /// It returned normally.
    Returned,
    /// It threw.
    Threw,
}

/// A native body, with what is expected of it.
#[derive(Clone, Debug)]
pub struct Golden {
    /// Its path without the extension, such as `anthropic/scenario-text`.
    pub name: String,
    /// Its line of the manifest.
    pub row: ManifestRow,
    /// The exact bytes.
    pub body: Cow<'static, [u8]>,
    /// The content of `<name>.events.jsonl` and `<name>.fold.json`, where both exist.
    pub(crate) events_and_fold: Option<[Cow<'static, [u8]>; 2]>,
}

impl Golden {
    /// The manifest's file name.
    pub const MANIFEST: &str = "manifest.jsonl";
    /// The `threadId` with which every golden is normalized.
    pub const THREAD_ID: &str = "thread";
    /// The `invokeId` with which every golden is normalized.
    pub const INVOKE_ID: &str = "g";

    /// Reads a folder with a manifest.
    ///
    /// # Errors
    /// If the manifest or a body cannot be read, naming the file and the line.
    pub fn read_folder(folder: &Path) -> Result<Vec<Self>, Error> {
        read_all(folder, &|file| std::fs::read(folder.join(file)).map(Cow::Owned))
    }

    /// The request to normalize these chunks as this golden.
    pub fn request(&self, chunks: Vec<Vec<u8>>) -> NormalizeRequest {
        let (thread_id, invoke_id) = (Self::THREAD_ID.into(), Self::INVOKE_ID.into());
        NormalizeRequest {
            format: self.row.format.clone(),
            chunks,
            thread_id,
            invoke_id,
            end: self.row.end,
        }
    }

    /// Where these facts depart from the expected ones.
    pub fn differences(&self, actual: &Facts) -> Vec<Difference> {
        let actual = serde_json::json!(actual);
        each_fact(&self.row.expect)
            .iter()
            .filter_map(|(fact, expected)| fact.difference(expected, actual.get(fact.name())))
            .collect()
    }

    /// Whether the body fails or is cut, so that a throw is a fair answer.
    pub(crate) fn allows_a_throw(&self) -> bool {
        let expect = &self.row.expect;
        matches!(expect.finish.as_deref(), Some("error" | "truncated"))
            || expect.last_outcome.as_deref() == Some("error")
    }

    pub(crate) fn has_events(&self) -> bool {
        self.events_and_fold.is_some()
    }

    /// Its events and their fold, as a case for reducers.
    pub(crate) fn vector(&self) -> Vector {
        let text = |index: usize| {
            self.events_and_fold
                .as_ref()
                .map_or("".into(), |files| String::from_utf8_lossy(&files[index]))
        };
        let lines: Vec<String> =
            text(0).lines().filter(|line| !line.trim().is_empty()).map(Into::into).collect();
        let mut stored: Value =
            json::parse(&text(1), json::MAX_STORED_DEPTH + 1).unwrap_or_default();
        let mut take = |member| stored.get_mut(member).map(Value::take);
        let expect = VectorOutcome {
            result: take("result").unwrap_or_else(|| {
                format!("{}.fold.json is not a fold's report", self.name).into()
            }),
            needs_resync: take("needsResync") == Some(true.into()),
            session: take("session"),
            ..VectorOutcome::default()
        };
        Vector {
            name: self.name.clone(),
            why: self.row.why.clone(),
            rules: Vec::new(),
            level: if has_big_integer(&expect.result) { Level::Strict } else { Level::Base },
            profile: widest_profile(&lines),
            lifecycle: false,
            events: None,
            lines: Some(lines),
            expect,
        }
    }
}

/// The smallest profile that holds all of these events.
pub(crate) fn widest_profile(lines: &[String]) -> Profile {
    lines
        .iter()
        .filter_map(|line| Some(Event::parse(line).ok()?.body.profile()))
        .max()
        .unwrap_or(Profile::Core)
}

/// A reducer that reads numbers as doubles would round it.
fn has_big_integer(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_i128().is_some_and(|integer| integer.abs() > 1 << 53),
        Value::Array(items) => items.iter().any(has_big_integer),
        Value::Object(members) => members.values().any(has_big_integer),
        _ => false,
    }
}

type Read<'a> = &'a dyn Fn(&str) -> io::Result<Cow<'static, [u8]>>;

pub(super) fn read_all(folder: &Path, read: Read) -> Result<Vec<Golden>, Error> {
    let path = folder.join(Golden::MANIFEST);
    let manifest =
        read(Golden::MANIFEST).map_err(|cause| Error::File { path: path.clone(), cause })?;
    let manifest = String::from_utf8_lossy(&manifest);
    let rows = manifest
        .trim_start_matches('\u{feff}')
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty());
    rows.map(|(index, line)| {
        read_one(line, read)
            .map_err(|cause| Error::invalid(format!("{}:{}", path.display(), index + 1), cause))
    })
    .collect()
}

fn read_one(line: &str, read: Read) -> Result<Golden, String> {
    let row: ManifestRow =
        json::parse(line, json::MAX_STORED_DEPTH).map_err(|error| error.to_string())?;
    let path = Path::new(&row.file);
    if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(format!(
            "`file` must be a path below the manifest's folder, not {:?}",
            row.file
        ));
    }
    // A misspelt fact would go unchecked in silence.
    let members: Value = json::parse(line, json::MAX_STORED_DEPTH).unwrap_or_default();
    let mut names = members["expect"].as_object().into_iter().flat_map(|facts| facts.keys());
    if let Some(name) =
        names.find(|name| *name != "note" && Fact::ALL.iter().all(|fact| fact.name() != *name))
    {
        return Err(format!("`expect` has the unknown fact {name:?}"));
    }
    if each_fact(&row.expect).is_empty() {
        return Err("`expect` names no fact".into());
    }
    let name = path.with_extension("").to_string_lossy().trim_start_matches("./").to_owned();
    let body = read(&row.file).map_err(|error| format!("{:?}: {error}", row.file))?;
    let [events, fold] =
        ["events.jsonl", "fold.json"].map(|suffix| read(&format!("{name}.{suffix}")).ok());
    Ok(Golden { name, row, body, events_and_fold: events.zip(fold).map(Into::into) })
}
