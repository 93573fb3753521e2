//! Says where a value departs from a schema, in one precise message for each fault.

use std::collections::BTreeSet;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind};
use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::json;

use crate::json::{self, Value};
use crate::schema::{DEFINED_EVENT, referent};

/// One place where a value departs from its schema.
#[derive(Clone, Debug)]
pub(super) struct Misfit {
    pub pointer: String,
    pub message: String,
    /// It is a string outside a closed set, as a newer sender would write.
    pub is_unknown_value: bool,
}

pub(super) struct Explainer(jsonschema::Validator);

impl Explainer {
    pub fn new(published: Value) -> Self {
        let mut schema = Schema::try_from(published.clone()).expect("a generated schema");
        RecursiveTransform(|union: &mut Schema| branch(union, &published["$defs"]))
            .transform(&mut schema);
        Self(jsonschema::validator_for(schema.as_value()).expect("a generated schema"))
    }

    pub fn misfits(&self, value: &Value) -> Vec<Misfit> {
        let mut places = BTreeSet::new();
        json::with_stack_for(json::depth_of(value), || {
            let misfits = self.0.iter_errors(value).map(|error| describe(&error));
            misfits.filter(|misfit| places.insert(misfit.pointer.clone())).collect()
        })
    }
}

/// Rewrites a union so that the value's tag, or else its JSON type, picks the one variant to
/// hold it against. A plain `oneOf` can only say that all sixteen failed.
fn branch(union: &mut Schema, definitions: &Value) {
    let Some(variants) = union.get("oneOf").or(union.get("anyOf")).and_then(Value::as_array) else {
        return;
    };
    let variants: Vec<_> = variants.iter().flat_map(|it| spread(it, definitions)).collect();
    let selectors: Vec<_> = variants.iter().map(|it| Selector::of(it, definitions)).collect();
    let branches = |condition: &dyn Fn(&Selector<'_>) -> Value| {
        let branch = |(selector, variant)| json!({"if": condition(selector), "then": variant});
        selectors.iter().zip(&variants).map(branch).collect::<Vec<_>>()
    };
    let types: BTreeSet<_> = selectors.iter().filter_map(|it| it.shape["type"].as_str()).collect();
    let replacement = if let Some(tag) =
        common_tag(&selectors).filter(|_| union.get("oneOf").is_some())
    {
        let tags = selectors.iter().map(|it| &it.shape["properties"][tag]);
        let (named, patterned): (Vec<_>, Vec<_>) = tags.partition(|it| it["const"].is_string());
        let mut known = json!({"enum": named.iter().map(|it| &it["const"]).collect::<Vec<_>>()});
        if let Some(pattern) = patterned.first() {
            known = json!({"if": pattern, "else": known});
        }
        let has_tag = |it: &Selector<'_>| json!({"type": "object", "required": [tag], "properties": {tag: it.shape["properties"][tag]}});
        let head = json!({"type": "object", "required": [tag], "properties": {tag: known}});
        [vec![head], branches(&has_tag)].concat()
    } else if types.len() == variants.len() {
        [vec![json!({"type": types})], branches(&|it| json!({"type": it.shape["type"]}))].concat()
    } else {
        return;
    };
    union.ensure_object().retain(|key, _| !matches!(key.as_str(), "oneOf" | "anyOf"));
    union.insert("allOf".into(), replacement.into());
}

/// The defined events in place of their union, since one tag tells them and an extension apart.
fn spread<'s>(variant: &'s Value, definitions: &'s Value) -> &'s [Value] {
    match definitions[DEFINED_EVENT]["oneOf"].as_array() {
        Some(events) if referent(variant) == Some(DEFINED_EVENT) => events,
        _ => std::slice::from_ref(variant),
    }
}

/// What tells a variant from its siblings: its own schema or, if it is a union, its first variant's.
struct Selector<'s> {
    shape: &'s Value,
}

impl<'s> Selector<'s> {
    fn of(variant: &'s Value, definitions: &'s Value) -> Self {
        let resolved = referent(variant).map_or(variant, |name| &definitions[name]);
        match resolved["oneOf"].get(0) {
            Some(first) => Self::of(first, definitions),
            None => Self { shape: resolved },
        }
    }
}

/// The member that every variant has, each with another constant value.
fn common_tag<'s>(selectors: &[Selector<'s>]) -> Option<&'s str> {
    let members = selectors.first()?.shape["properties"].as_object()?;
    let tells_apart = |tag: &&String| {
        let tags = selectors.iter().filter_map(|it| it.shape["properties"].get(*tag));
        let distinct: BTreeSet<_> = tags.map(Value::to_string).collect();
        members[*tag]["const"].is_string() && distinct.len() == selectors.len()
    };
    // An outer union's tag comes first, and its own last.
    members.keys().rev().find(tells_apart).map(String::as_str)
}

fn describe(error: &ValidationError<'_>) -> Misfit {
    let (mut pointer, found) = (error.instance_path().to_string(), &**error.instance());
    let is_closed_set = matches!(error.kind(), ValidationErrorKind::Enum { .. });
    let expected = |what: String| format!("expected {what}, found {}", sketch(found));
    let message = match error.kind() {
        ValidationErrorKind::Required { property } => {
            pointer = format!("{pointer}/{}", property.as_str().unwrap_or_default());
            format!("expected the member {property}, which is missing")
        }
        ValidationErrorKind::Type { kind: TypeKind::Single(kind) } => expected(with_article(kind)),
        ValidationErrorKind::Type { kind: TypeKind::Multiple(kinds) } => {
            expected(kinds.iter().map(with_article).collect::<Vec<_>>().join(" or "))
        }
        ValidationErrorKind::Enum { options } => {
            let options = options.as_array().into_iter().flatten().map(Value::to_string);
            match options.collect::<Vec<_>>() {
                many if many.len() > 16 => expected("a type that the spec defines".into()),
                few => expected(format!("one of {}", few.join(", "))),
            }
        }
        ValidationErrorKind::Constant { expected_value } => expected(expected_value.to_string()),
        ValidationErrorKind::FalseSchema => "expected no such member beside the others".into(),
        ValidationErrorKind::AnyOf { .. } => {
            expected("media, a document, or an object with a string \"url\"".into())
        }
        _ => error.masked_with(sketch(found)).to_string(),
    };
    Misfit { pointer, message, is_unknown_value: is_closed_set && found.is_string() }
}

fn with_article(kind: impl ToString) -> String {
    let kind = kind.to_string();
    format!("{} {kind}", if kind.starts_with(['a', 'i', 'o']) { "an" } else { "a" })
}

/// A value in a few words.
fn sketch(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) if text.len() > 60 => {
            format!("{}…", json!(&text[..text.floor_char_boundary(60)]))
        }
        _ => value.to_string(),
    }
}
