//! A native body as JSON values, and what the normalizers make of a body.

use serde_json::Value;
use turnfold::{Event, Reducer, Report};
use turnfold_kit::Golden;
use turnfold_normalize::framing::Splitter;
use turnfold_normalize::{Deviation, End, Normalizer, Options, Sink};

/// One frame of a body.
#[derive(Clone)]
pub struct NativeFrame {
    /// The name of its SSE event, or nothing.
    name: String,
    /// Its payload, unless that is `[DONE]`.
    pub json: Option<Value>,
}

/// The frames of a body, without those that cannot be read.
pub fn split(body: &[u8]) -> Vec<NativeFrame> {
    let (mut splitter, mut frames) = (Splitter::default(), Vec::new());
    splitter.feed(body);
    splitter.close();
    while let Ok(Some(frame)) = splitter.next_frame() {
        let json = frame.parse().ok();
        if json.is_some() || frame.is_done_marker() {
            frames.push(NativeFrame { name: frame.event.into(), json });
        }
    }
    frames
}

/// The frames as SSE, which every format reads.
pub fn join(frames: &[NativeFrame]) -> Vec<u8> {
    let event = |NativeFrame { name, json }: &NativeFrame| {
        let data = json.as_ref().map_or("[DONE]".into(), Value::to_string);
        format!("event: {name}\ndata: {data}\n\n")
    };
    frames.iter().map(event).collect::<String>().into()
}

/// All that a normalizer emits.
#[derive(Default)]
pub struct Output {
    pub events: Vec<Event<'static>>,
    pub deviations: Vec<Deviation>,
}

impl Sink for Output {
    fn event(&mut self, event: Event<'_>) {
        self.events.event(event);
    }

    fn deviation(&mut self, deviation: Deviation) {
        self.deviations.push(deviation);
    }
}

impl Output {
    pub fn of(format: &str, body: &[u8]) -> Self {
        Self::with(format, body, Options::with_ids(Golden::THREAD_ID, Golden::INVOKE_ID))
    }

    pub fn with(format: &str, body: &[u8], options: Options) -> Self {
        let mut normalizer = Normalizer::new(format.parse().expect(format), options);
        let mut output = Self::default();
        normalizer.push(body, &mut output);
        normalizer.finish(End::Input, &mut output);
        output
    }

    pub fn fold(self) -> Report {
        let mut reducer = Reducer::new();
        self.events.into_iter().for_each(|event| reducer.event(event));
        reducer.into_report()
    }
}

/// Calls `visit` with each string, number and boolean in `value`, and the path to it.
///
/// A path is made of `.member` and `[]`. An object that says what it is adds that in parentheses:
/// `(content_block_delta).delta(text_delta).text`.
pub fn each_leaf(value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    const TAGS: [&str; 4] = ["type", "subtype", "method", "kind"];
    fn walk(value: &mut Value, path: &mut String, visit: &mut impl FnMut(&str, &mut Value)) {
        let length = path.len();
        match value {
            Value::Null => {}
            Value::Array(items) => {
                path.push_str("[]");
                items.iter_mut().for_each(|item| walk(item, path, visit));
            }
            Value::Object(members) => {
                for tag in TAGS.iter().filter_map(|tag| members.get(*tag)?.as_str()) {
                    path.extend(["(", tag, ")"]);
                }
                let tagged = path.len();
                for (name, member) in members {
                    path.extend([".", name]);
                    walk(member, path, visit);
                    path.truncate(tagged);
                }
            }
            leaf => visit(path, leaf),
        }
        path.truncate(length);
    }
    walk(value, &mut String::new(), visit);
}

/// [`each_leaf`] of each frame.
pub fn each_member(frames: &mut [NativeFrame], mut visit: impl FnMut(&str, &mut Value)) {
    frames.iter_mut().flat_map(|frame| &mut frame.json).for_each(|it| each_leaf(it, &mut visit));
}

/// Every string in `value`, and in any JSON text that it holds.
pub fn strings(mut value: Value) -> Vec<String> {
    let mut all = Vec::new();
    each_leaf(&mut value, &mut |_, leaf| {
        if let Value::String(text) = leaf.take() {
            all.extend(serde_json::from_str(&text).map(strings).unwrap_or_default());
            all.push(text);
        }
    });
    all
}
