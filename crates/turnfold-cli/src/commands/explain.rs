use std::fmt::Write;

use anyhow::{Result, bail};
use turnfold::Level;
use turnfold::check::{self, Options};
use turnfold_kit::rules::{self, Exemption, Statement, StreamCase};
use turnfold_kit::{Golden, Suite, Vector};

use crate::Verdict;
use crate::output::{Stdout, inert};

/// Print a rule of the spec with its examples, or list the rules
#[derive(clap::Args)]
#[command(after_help = "Example:\n  turnfold explain one-terminal")]
pub struct Explain {
    /// The id that a diagnostic or report gave [default: list every rule]
    rule: Option<String>,
}

const WIDTH: usize = 100;

/// An example of more bytes than this would bury the rule, so it is only named.
const LONGEST_EXAMPLE: usize = 2500;

impl Explain {
    pub fn run(self) -> Result<Verdict> {
        let text = match self.rule {
            Some(id) => explain(find(&id)?)?,
            None => list()?,
        };
        let mut out = Stdout::lock();
        out.line(inert(text.trim_end()));
        out.flush().map(|()| Verdict::Good)
    }
}

fn find(id: &str) -> Result<&'static Statement> {
    if let Some(rule) = rules::find(id) {
        return Ok(rule);
    }
    let near: Vec<_> =
        rules::near(id).iter().take(4).map(|rule| format!("`{}`", rule.id)).collect();
    match &*near {
        [] => bail!("no rule has the id {id:?}; `turnfold explain` lists them all"),
        _ => bail!("no rule has the id {id:?}; did you mean {}?", near.join(" or ")),
    }
}

fn list() -> Result<String> {
    let width = rules::all().iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let mut text = String::new();
    for chapter in rules::all().chunk_by(|a, b| a.chapter == b.chapter) {
        writeln!(text, "spec/{}", chapter[0].chapter)?;
        for rule in chapter {
            let (role, level, sentence) = (rule.role, rule.level.as_str(), rule.plain_sentence());
            writeln!(text, "  {:width$}  {role:8}  {level:6}  {sentence}", rule.id)?;
        }
        text.push('\n');
    }
    Ok(text)
}

fn explain(rule: &Statement) -> Result<String> {
    let Statement { id, role, level, chapter, .. } = rule;
    let mut text = format!("{id} ({role}, {level})  spec/{chapter}#{id}\n\n");
    for paragraph in [rule.plain_sentence()].iter().chain(&rule.remark) {
        writeln!(text, "{}\n", textwrap::fill(paragraph, WIDTH))?;
    }
    if let Some(case) = rules::streams()?.iter().find(|case| case.rule == *id) {
        show_streams(&mut text, case)?;
        return Ok(text);
    }
    let suite = Suite::embedded()?;
    let size = |vector: &&Vector| vector.to_lines().concat().len();
    let vectors = suite.vectors().map(|(_, vector)| vector).filter(|it| it.rules.contains(id));
    let (good, bad): (Vec<_>, Vec<_>) = vectors
        .filter(|vector| (1..LONGEST_EXAMPLE).contains(&size(vector)))
        .partition(|vector| losses(vector).is_empty());
    for (heading, vectors) in [("Good", good), ("Bad", bad)] {
        // The vectors that begin with the rule are about it; the others only pass through it.
        if let Some(vector) = vectors.iter().min_by_key(|vector| vector.rules[0] != *id) {
            show_vector(&mut text, heading, vector)?;
        }
    }
    let goldens: Vec<_> = suite.goldens().filter(|it| it.row.rules.contains(id)).collect();
    if let Some(golden) = goldens.iter().min_by_key(|golden| golden.body.len()) {
        show_golden(&mut text, golden)?;
    }
    match &rule.exemption {
        Some(Exemption::NoCase(reason)) => writeln!(text, "No case can show it: {reason}.")?,
        Some(Exemption::TestedBy(test)) => writeln!(text, "It is tested by {test}.")?,
        None => {}
    }
    Ok(text)
}

fn show_streams(text: &mut String, case: &StreamCase) -> Result<()> {
    let under =
        case.profile.map_or(String::new(), |profile| format!(", with `--profile {profile}`"));
    writeln!(text, "Good{under}:")?;
    case.good.iter().try_for_each(|event| writeln!(text, "    {event}"))?;
    writeln!(text, "\nBad{under}. {}", case.why)?;
    let mut options = Options::default();
    options.profile = case.profile;
    let findings = check::check_json(case.bad.iter().map(|event| event.get()), options);
    for (index, event) in case.bad.iter().enumerate() {
        writeln!(text, "    {event}")?;
        for finding in findings.iter().filter(|finding| finding.place.index == index) {
            let severity = if finding.rule.level == Level::Must { "error" } else { "warning" };
            writeln!(text, "    ^ {severity}[{}]: {}", finding.rule, finding.message)?;
        }
    }
    Ok(())
}

/// What a reducer reports on the vector's events.
fn losses(vector: &Vector) -> Vec<String> {
    let expect = &vector.expect;
    let parks = expect.resync.iter().map(|loss| ("parks on", loss));
    let drops = expect.dropped.iter().map(|loss| ("drops", loss));
    let ignores = expect.ignored.iter().map(|loss| ("ignores", loss));
    let say = |(verb, loss): (&str, &turnfold_kit::Loss)| match loss.seq {
        Some(seq) => format!("A reducer {verb} seq {seq}: `{}`.", loss.rule),
        None => format!("A reducer {verb} an input: `{}`.", loss.rule),
    };
    parks.chain(drops).chain(ignores).map(say).collect()
}

fn show_vector(text: &mut String, heading: &str, vector: &Vector) -> Result<()> {
    writeln!(text, "{heading}: {}. {}", vector.name, vector.why)?;
    vector.to_lines().iter().try_for_each(|line| writeln!(text, "    {line}"))?;
    losses(vector).iter().try_for_each(|loss| writeln!(text, "  {loss}"))?;
    writeln!(text, "  It folds to:")?;
    let parts = vector.expect.result.as_object().into_iter().flatten();
    let parts = parts.filter(|(name, part)| *name == "state" || part.get(0).is_some());
    let session = vector.expect.session.iter().map(|session| ("session", session));
    let parts: Vec<_> = parts.map(|(name, part)| (name.as_str(), part)).chain(session).collect();
    if parts.is_empty() {
        writeln!(text, "    nothing")?;
    }
    parts.iter().try_for_each(|(name, part)| writeln!(text, "    {name}: {part}"))?;
    Ok(writeln!(text)?)
}

fn show_golden(text: &mut String, golden: &Golden) -> Result<()> {
    writeln!(text, "Example: goldens/{}. {}", golden.row.file, golden.row.why)?;
    if golden.body.len() < LONGEST_EXAMPLE {
        let body = String::from_utf8_lossy(&golden.body);
        body.trim_end()
            .lines()
            .try_for_each(|line| writeln!(text, "{}", format!("    {line}").trim_end()))?;
    }
    Ok(writeln!(text, "  It must give:\n    {}\n", serde_json::to_string(&golden.row.expect)?)?)
}
