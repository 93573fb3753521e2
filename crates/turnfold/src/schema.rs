//! The JSON Schemas, generated from the wire types. Each is usable on its own.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::json;

use crate::Report;
use crate::json::{Map, Value};
use crate::lifecycle::{LifecycleEvent, Session};
use crate::wire::{Event, Fold, Input, Kind, MemoryRecord, Message, TurnRecord};

/// The union of the events whose `type` is a constant. Generated types can narrow on it, which the
/// pattern of an extension's `type` would prevent.
pub(crate) const DEFINED_EVENT: &str = "DefinedEvent";

/// Each schema of the wire, by the name of its file without `.schema.json`.
pub fn all() -> Vec<(&'static str, Value)> {
    vec![
        ("event", of::<Event<'_>>()),
        ("fold", of::<Fold>()),
        ("fold-output", of::<Report>()),
        ("turn", of::<TurnRecord>()),
        ("message", of::<Message>()),
        ("memory", of::<MemoryRecord>()),
        ("input", of::<Input>()),
        ("session", of::<Session>()),
    ]
}

/// The schema of `T` in JSON Schema 2020-12, in the plain forms that type generators understand.
pub fn of<T: JsonSchema>() -> Value {
    let mut schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T>();
    RecursiveTransform(simplify).transform(&mut schema);
    let mut root = schema.to_value();
    let Some(Value::Object(mut definitions)) = root.get_mut("$defs").map(Value::take) else {
        return root;
    };
    move_tags_into_variants(&mut root, &mut definitions);
    for name in definitions.keys().cloned().collect::<Vec<_>>() {
        let mut union = definitions[&name].clone();
        if move_tags_into_variants(&mut union, &mut definitions) {
            definitions[&name] = union;
        }
    }
    definitions.sort_keys();
    root["$defs"] = definitions.into();
    root
}

/// Takes back the `null` that schemars allows for any `Option`.
pub(crate) fn forbid_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        let only = types.swap_remove(0);
        schema.insert("type".into(), only);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
        if let [only] = &mut values[..] {
            let only = only.take();
            schema.remove("enum");
            schema.insert("const".into(), only);
        }
    }
    if let Some(Value::Object(inner)) = schema.remove("anyOf").map(|mut any| any[0].take()) {
        schema.ensure_object().extend(inner);
    }
}

fn simplify(schema: &mut Schema) {
    // Rust's names for integer widths mean nothing to a validator.
    schema.remove("format");
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.split("\n\n").map(|it| it.replace('\n', " ")).collect::<Vec<_>>().join("\n\n");
    }
    // A closed set becomes an `enum`, with the meaning of each value in the description.
    let options = schema.get("oneOf").and_then(Value::as_array);
    let Some(options) = options.filter(|all| all.iter().all(|it| it["const"].is_string())) else {
        return;
    };
    let text = |of: &Value| of["description"].as_str().unwrap_or_default().replace('\n', " ");
    let meanings =
        options.iter().map(|option| format!("\n- {}: {}", option["const"], text(option)));
    let description = format!("{}\n{}", text(schema.as_value()), meanings.collect::<String>());
    let values: Vec<_> = options.iter().map(|option| option["const"].clone()).collect();
    schema.remove("oneOf");
    schema.insert("description".into(), description.into());
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), values.into());
}

/// The name of the definition that `schema` refers to.
pub(crate) fn referent(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// Schemars writes a variant as a tag beside a `$ref`. This leaves only the `$ref`, and gives the
/// tag to the definition. Returns whether `union` had such variants.
fn move_tags_into_variants(union: &mut Value, definitions: &mut Map) -> bool {
    let mut moved = false;
    for variant in union.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
        let tag = variant["properties"].as_object().and_then(|tags| tags.iter().next());
        if let (Some(name), Some((tag, value))) = (referent(variant), tag) {
            add_tag(name, tag, value, definitions);
            *variant = json!({"$ref": variant["$ref"]});
            moved = true;
        }
    }
    moved
}

fn add_tag(name: &str, tag: &str, value: &Value, definitions: &mut Map) {
    match definitions[name]["oneOf"].as_array().cloned() {
        Some(variants) => {
            variants
                .iter()
                .filter_map(referent)
                .for_each(|it| add_tag(it, tag, value, definitions));
        }
        None => prepend(&mut definitions[name], json!({tag: value}), &[tag]),
    }
}

/// Puts `members` in front of an object schema's own, which win where both have a name.
fn prepend(schema: &mut Value, mut members: Value, required: &[&str]) {
    if let (Value::Object(all), Value::Object(own)) = (&mut members, schema["properties"].take()) {
        all.extend(own);
    }
    let own = schema["required"].as_array().cloned().unwrap_or_default();
    schema["properties"] = members;
    schema["required"] = required.iter().map(|name| json!(name)).chain(own).collect();
}

impl JsonSchema for Event<'_> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Event".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut variants = Vec::new();
        for (kind, name, body) in Kind::schemas(generator) {
            let mut event = with_envelope(body, json!({"const": name}), kind.needs_turn_id());
            constrain(kind, &mut event);
            variants.push((format!("{kind:?}Event"), event));
        }
        let mut lifecycle_types = Vec::new();
        for (name, title, body) in LifecycleEvent::schemas(generator) {
            variants.push((
                format!("{title}Event"),
                with_envelope(body, json!({"const": name}), LifecycleEvent::needs_turn_id(name)),
            ));
            lifecycle_types.push(name);
        }
        let ext = schemars::json_schema!({
            "description": "A vendor's own event. It never changes the result of a fold.",
            "type": "object",
        });
        let ext_type = json!({"pattern": r"^ext\.[^.]+\.[\s\S]", "not": {"enum": lifecycle_types}});

        let reference = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
        let defined = json!({
            "description": "An event of a type that the spec names.",
            "oneOf": variants.iter().map(|(name, _)| reference(name)).collect::<Vec<_>>(),
        });
        variants.push((DEFINED_EVENT.into(), defined));
        variants.push(("ExtEvent".into(), with_envelope(ext, ext_type, false)));
        generator.definitions_mut().extend(variants);
        let either = [DEFINED_EVENT, "ExtEvent"].map(reference);
        schemars::json_schema!({"description": "One event of a stream.", "oneOf": either})
    }
}

fn with_envelope(body: Schema, mut type_schema: Value, needs_turn_id: bool) -> Value {
    type_schema["type"] = "string".into();
    let id = |description: &str| json!({"description": description, "type": "string"});
    let envelope = json!({
        "type": type_schema,
        "seq": {
            "description": "Its place in the invoke, counted from 0 with no gaps.",
            "type": "integer",
            "minimum": 0,
            "maximum": u64::MAX,
        },
        "turnId": id("The turn that it belongs to."),
        "messageId": id("The message that it belongs to."),
        "id": id("An id of the producer's own."),
        "parentId": id("The id of what it belongs to in the native stream."),
        "_meta": {"description": "Side data for the host.", "type": "object"},
    });
    let mut event = body.to_value();
    prepend(&mut event, envelope, &["type", "seq", "turnId"][..2 + usize::from(needs_turn_id)]);
    event
}

/// The constraints that span members.
fn constrain(kind: Kind, event: &mut Value) {
    if kind == Kind::MessageRemove {
        event["if"] = json!({"properties": {"id": {"const": "*"}}, "required": ["id"]});
        event["then"] = json!({"required": ["turnId"]});
    } else if kind == Kind::MemoryWrite {
        event["if"] = json!({"required": ["patch"]});
        event["then"] = json!({"properties": {"value": false}});
        event["else"] = json!({"required": ["value"]});
    }
}
