//! The little of Markdown that the spec's tests read.

/// A fenced block.
pub struct Fence {
    /// What follows the opening backticks, such as `json event`.
    pub label: &'static str,
    /// The line of the opening backticks, counted from 1.
    pub line: usize,
    pub lines: Vec<&'static str>,
}

/// A chapter, taken apart.
#[derive(Default)]
pub struct Page {
    pub fences: Vec<Fence>,
    /// The lines outside them, each with its number.
    pub prose: Vec<(usize, &'static str)>,
}

impl Page {
    pub fn of(text: &'static str) -> Self {
        let (mut page, mut lines) = (Self::default(), (1..).zip(text.lines()));
        while let Some((line, text)) = lines.next() {
            match text.trim_start().strip_prefix("```") {
                Some(label) => {
                    let inside = lines.by_ref().map(|(_, text)| text);
                    let lines = inside.take_while(|text| text.trim() != "```").collect();
                    page.fences.push(Fence { label, line, lines });
                }
                None => page.prose.push((line, text)),
            }
        }
        page
    }

    /// What a link may name after `#`: the headings as GitHub and mdBook spell them, and the anchors.
    pub fn anchors(&self) -> Vec<String> {
        let mut anchors = Vec::new();
        for (_, line) in &self.prose {
            if line.starts_with('#') {
                let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                anchors
                    .push(title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
            }
            anchors.extend(between(line, "<a id=\"", '"').map(Into::into));
        }
        anchors
    }
}

/// Each piece of `text` that follows `opening`, up to the next `closing`.
pub fn between<'a>(text: &'a str, opening: &str, closing: char) -> impl Iterator<Item = &'a str> {
    text.split(opening).skip(1).filter_map(move |rest| Some(rest.split_once(closing)?.0))
}
