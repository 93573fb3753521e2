//! The rows of what lies beside the turns: artifacts, memory, state and the session.

use turnfold::Fold;
use turnfold::lifecycle::{Session, TaskStatus};

use super::{Kind, Row, Subject, Tone, blocks, json};

pub fn rows(fold: &Fold) -> Vec<Row> {
    let artifacts = fold.artifacts.iter().flat_map(|artifact| {
        let name = Row::new(Kind::Speaker, artifact.name.as_ref().unwrap_or(&artifact.artifact_id));
        let parts = artifact.parts.iter().map(blocks::block);
        let rows = std::iter::once(name.tags(&artifact.description)).chain(parts);
        rows.map(|row| row.about(Subject::Artifact(artifact.artifact_id.clone())))
    });
    let memory = fold.memory.iter().map(|record| {
        let subject = Subject::Memory(record.scope.as_str(), record.key.clone());
        let row = Row::item(record.scope.as_str()).tags(&record.key);
        row.lines([json(&record.value)]).about(subject)
    });
    let state = fold.state.iter().map(|it| Row::item("").lines([json(it)]).about(Subject::State));
    [section("artifacts", artifacts), section("memory", memory), section("state", state)].concat()
}

/// Whether the agent is working, and what became of its commands, tasks and generations.
pub fn session_rows(session: &Session) -> Vec<Row> {
    let state = Row::new(Kind::Heading, "session")
        .tags([session.state])
        .tags([if session.drained { "drained" } else { "not drained" }])
        .tags(session.stale.is_some().then_some("stale"));
    let commands = session.commands.iter().map(|command| {
        let tone = if command.state.is_outstanding() { Tone::Wary } else { Tone::Plain };
        let row = Row::item(command.state.as_str()).tone(tone).tags([&command.command_id]);
        row.tags(&command.turn_id).about(Subject::Command(command.command_id.clone()))
    });
    let tasks = session.tasks.iter().map(|task| {
        let tone = match task.status {
            Some(TaskStatus::Completed) => Tone::Good,
            Some(TaskStatus::Failed | TaskStatus::Stopped) => Tone::Bad,
            _ => Tone::Wary,
        };
        let row = Row::item(task.description.as_ref().unwrap_or(&task.task_id)).tone(tone);
        let row = row.tags(task.status).tags(task.task_type).tags(&task.tool_call_id);
        row.lines(task.report.as_ref().map(json)).about(Subject::Task(task.task_id.clone()))
    });
    let generations = session.generations.iter().map(|generation| {
        let row = Row::item(&generation.generation_id).tags(generation.ended.then_some("ended"));
        row.tags([generation]).tags(&generation.task_state_updated_at)
    });
    let outcomes = session.outcomes.iter().map(|(turn_id, outcome)| {
        let row = Row::item(turn_id).tags([&outcome.class]).tags([&outcome.reason]);
        row.tags(&outcome.detail).lines([&outcome.message])
    });
    [
        vec![state],
        section("commands", commands),
        section("tasks", tasks),
        section("generations", generations),
        section("outcomes", outcomes),
    ]
    .concat()
}

/// The rows under a heading, or nothing if there are none.
fn section(title: &str, rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut rows = rows.peekable();
    rows.peek().map(|_| Row::new(Kind::Heading, title)).into_iter().chain(rows).collect()
}
