//! The rules of the spec, read from its own text, and the streams that break the producer rules.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use turnfold::Level;
use turnfold::wire::Profile;

use crate::cases::Embedded;

static SPEC: Embedded = include!(concat!(env!("OUT_DIR"), "/spec.rs"));
static STREAMS: Embedded = include!(concat!(env!("OUT_DIR"), "/streams.rs"));

/// Whom a rule binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Whatever emits events.
    Producer,
    /// Whatever folds them.
    Reducer,
    /// Whatever reads stored records or inputs.
    Reader,
    /// The application around them.
    Host,
}

impl Role {
    /// The role as the spec spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Producer => "producer",
            Self::Reducer => "reducer",
            Self::Reader => "reader",
            Self::Host => "host",
        }
    }

    fn parse(name: &str) -> Option<Self> {
        [Self::Producer, Self::Reducer, Self::Reader, Self::Host]
            .into_iter()
            .find(|role| role.as_str() == name)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A rule as the spec states it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Statement {
    /// Its permanent id, which is also its anchor in the chapter.
    pub id: String,
    /// Whom it binds.
    pub role: Role,
    /// How strongly.
    pub level: Level,
    /// Its one sentence, in Markdown, on one line.
    pub sentence: String,
    /// The path of its chapter inside `spec/`.
    pub chapter: String,
    /// The line of the chapter on which it begins, counted from 1.
    pub line: usize,
    /// The paragraph of prose that follows it, if one does.
    pub remark: Option<String>,
    /// Why no case cites it, if the spec says.
    #[serde(skip)]
    pub exemption: Option<Exemption>,
}

/// What the spec offers for a rule in place of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exemption {
    /// `<!-- no-case: … -->`: the reason why none can exist.
    NoCase(String),
    /// `<!-- tested-by: … -->`: a test, as `path::name`.
    TestedBy(String),
}

impl Statement {
    /// The sentence without Markdown's links and emphasis.
    pub fn plain_sentence(&self) -> String {
        plain(&self.sentence)
    }
}

/// A paragraph that begins like a rule and does not have its form.
#[derive(Debug, thiserror::Error)]
#[error("spec/{chapter}:{line}: a rule reads `> <a id=\"ID\"></a>**ID** (ROLE, LEVEL): Sentence.`")]
pub struct Malformed {
    chapter: String,
    line: usize,
}

/// Reads the rules of one chapter, in order.
pub fn parse(chapter: &str, text: &str) -> Vec<Result<Statement, Malformed>> {
    const OPENING: &str = "> <a id=\"";
    let lines: Vec<&str> = text.lines().collect();
    let mut is_fenced = false;
    let mut rules = Vec::new();
    for (index, first) in lines.iter().enumerate() {
        is_fenced ^= first.starts_with("```");
        let Some(first) = first.strip_prefix(OPENING).filter(|_| !is_fenced) else { continue };
        let rest = &lines[index + 1..];
        let wrapped = rest.iter().take_while(|it| it.starts_with("> ") && !it.starts_with(OPENING));
        let (wrapped, after) = rest.split_at(wrapped.count());
        let paragraph = wrapped.iter().fold(first.to_owned(), |all, line| all + &line[1..]);
        let (chapter, line) = (chapter.to_owned(), index + 1);
        rules.push(match parse_head(&paragraph) {
            Some((id, role, level, sentence)) => Ok(Statement {
                id: id.into(),
                role,
                level,
                sentence: sentence.into(),
                chapter,
                line,
                remark: remark(after),
                exemption: exemption(after),
            }),
            None => Err(Malformed { chapter, line }),
        });
    }
    rules
}

fn parse_head(paragraph: &str) -> Option<(&str, Role, Level, &str)> {
    let (id, rest) = paragraph.split_once("\"></a>**")?;
    let (binding, sentence) = rest.strip_prefix(id)?.strip_prefix("** (")?.split_once("): ")?;
    let (role, level) = binding.split_once(", ")?;
    Some((id, Role::parse(role)?, Level::parse(level)?, sentence.trim()))
}

fn exemption(after: &[&str]) -> Option<Exemption> {
    let next = after.iter().find(|line| !line.is_empty())?;
    let (key, value) = next.strip_prefix("<!-- ")?.strip_suffix(" -->")?.split_once(": ")?;
    match key {
        "no-case" => Some(Exemption::NoCase(value.into())),
        "tested-by" => Some(Exemption::TestedBy(value.into())),
        _ => None,
    }
}

fn remark(after: &[&str]) -> Option<String> {
    let lines = after.iter().skip_while(|line| line.is_empty() || line.starts_with("<!--"));
    let paragraph =
        lines.take_while(|line| !line.is_empty()).copied().collect::<Vec<_>>().join(" ");
    // A paragraph that ends in a colon only introduces a list or an example.
    let is_prose = !paragraph.starts_with(['#', '>', '|', '-']) && paragraph.ends_with('.');
    is_prose.then(|| plain(&paragraph))
}

fn plain(markdown: &str) -> String {
    let mut text = String::new();
    let mut rest = markdown;
    while let Some((before, target)) = rest.split_once("](") {
        let (before, label) = before.rsplit_once('[').unwrap_or((before, ""));
        text.extend([before, label]);
        rest = target.split_once(')').map_or(target, |(_, after)| after);
    }
    // Odd pieces are code, where a star is only a star.
    let text = text + rest;
    let pieces = text.split('`').enumerate();
    let plain =
        pieces.map(|(index, it)| if index % 2 == 0 { it.replace('*', "") } else { it.into() });
    plain.collect::<Vec<_>>().join("`")
}

/// The chapters of the spec that this build carries: each one's path inside `spec/`, and its text.
pub fn chapters() -> impl Iterator<Item = (&'static str, &'static str)> {
    let pages = SPEC.iter().filter(|(path, _)| path.ends_with(".md"));
    pages.filter_map(|(path, bytes)| Some((*path, str::from_utf8(bytes).ok()?)))
}

/// Every rule of the spec, chapter by chapter.
pub fn all() -> &'static [Statement] {
    static ALL: LazyLock<Vec<Statement>> =
        LazyLock::new(|| chapters().flat_map(|(path, text)| parse(path, text)).flatten().collect());
    &ALL
}

/// The rule with this id.
pub fn find(id: &str) -> Option<&'static Statement> {
    all().iter().find(|rule| rule.id == id)
}

/// The rules that `word` may have been meant for, the likeliest first.
pub fn near(word: &str) -> Vec<&'static Statement> {
    const LEAST_LIKENESS: f64 = 0.6;
    let word = word.to_lowercase().replace(['_', ' ', '.'], "-");
    let score = |rule: &Statement| {
        let likeness = strsim::normalized_damerau_levenshtein(&word, &rule.id);
        if rule.id.contains(&word) { likeness.max(LEAST_LIKENESS) } else { likeness }
    };
    let mut rules: Vec<_> = all().iter().map(|rule| (score(rule), rule)).collect();
    rules.retain(|(score, _)| *score >= LEAST_LIKENESS);
    rules.sort_by(|a, b| b.0.total_cmp(&a.0));
    rules.into_iter().map(|(_, rule)| rule).collect()
}

/// A case of `conformance/streams`: a stream that keeps a rule, and one that breaks it.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct StreamCase {
    /// A kebab-case name that no other case has.
    pub name: String,
    /// What is wrong with `bad`, in one sentence.
    pub why: String,
    /// The id of the rule that the case is about.
    pub rule: String,
    /// The profile that the producer has declared outside the stream.
    pub profile: Option<Profile>,
    /// Events that break no rule.
    pub good: Vec<Box<RawValue>>,
    /// Events that break `rule`.
    pub bad: Vec<Box<RawValue>>,
    /// All that a checker reports on `bad`, by line.
    pub findings: Vec<StreamFinding>,
}

/// A broken rule and its place. Lines count the events of the stream from 1.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct StreamFinding {
    /// The id of the rule.
    pub rule: String,
    /// The event at fault.
    pub line: usize,
    /// The earlier event that it conflicts with.
    pub earlier: Option<usize>,
}

/// The cases of `conformance/streams` that this build carries.
pub fn streams() -> serde_json::Result<Vec<StreamCase>> {
    let mut cases = Vec::new();
    for (_, bytes) in STREAMS.iter().filter(|(path, _)| path.ends_with(".json")) {
        cases.extend(serde_json::from_slice::<Vec<StreamCase>>(bytes)?);
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_may_wrap_and_be_followed_by_an_exemption_and_a_remark() {
        let text = "# Title\n\n> <a id=\"a-b\"></a>**a-b** (host, SHOULD): Keep `x[0]` in\n\
                    > [a **list**](list.md#top).\n<!-- no-case: it is private -->\n\nIt helps.\n";
        let rule = parse("c.md", text).remove(0).unwrap();
        assert_eq!((&*rule.id, rule.role, rule.level), ("a-b", Role::Host, Level::Should));
        assert_eq!((rule.plain_sentence().as_str(), rule.line), ("Keep `x[0]` in a list.", 3));
        assert_eq!(rule.exemption, Some(Exemption::NoCase("it is private".into())));
        assert_eq!(rule.remark.as_deref(), Some("It helps."));
    }

    #[test]
    fn an_anchor_that_differs_from_the_id_is_malformed() {
        let rules = parse("c.md", "\n> <a id=\"a\"></a>**b** (host, MUST): Do.\n");
        assert!(rules[0].as_ref().unwrap_err().to_string().starts_with("spec/c.md:2: "));
    }

    #[test]
    fn every_rule_of_the_spec_is_well_formed() {
        for rule in chapters().flat_map(|(path, text)| parse(path, text)) {
            rule.unwrap();
        }
        assert_eq!(find("seq-gap").unwrap().role, Role::Reducer);
    }

    #[test]
    fn a_near_miss_finds_its_rule() {
        assert_eq!(near("SEQ_GAP")[0].id, "seq-gap");
        assert_eq!(near("one-termnial")[0].id, "one-terminal");
        assert!(near("zzzzzz").is_empty());
    }
}
