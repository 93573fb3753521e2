//! What a client must send back or show survives in every single body, not only in some.

use libtest_mimic::Failed;
use serde_json::json;
use turnfold_normalize::Format;
use wildmatch::WildMatch;

use crate::frames::{self, Output, each_member};
use crate::{ADDED, OWN, goldens_of, none_of};

/// Member paths, as the census spells them.
const KEPT: &[&str] = &[
    // Signatures and encrypted blobs.
    "*signature",
    "*Signature",
    "*.encrypted_*",
    "*.reasoning_opaque",
    "*(redacted_thinking).data",
    "*(reasoning.encrypted).data",
    // Where citations point.
    "*.url",
    "*.uri",
    "*.retrievedUrl",
    "*.citations[]",
    // The results of a provider's own tools.
    "*_tool_result).content*",
    "*.codeExecutionResult.output",
    "*.toolResponse.response*",
    "*.executed_tools[]*.output",
    "(response.output_item.done).item(*_call).result*",
    "(response.output_item.done).item(*_call).output*",
    "(response.output_item.done).item(*_output).output*",
];

/// Tags become the wire's own, and a response's `tools` only echo the request.
const NOT_CONTENT: &[&str] = &["*.type", "*.response.tools[]*"];

pub fn what_a_client_must_send_back_is_in_the_fold(format: Format) -> Result<(), Failed> {
    let [kept, not_content] = [KEPT, NOT_CONTENT]
        .map(|paths| paths.iter().map(|it| WildMatch::new(it)).collect::<Vec<_>>());
    let is_any = |patterns: &[WildMatch], path: &str| patterns.iter().any(|it| it.matches(path));
    let (mut faults, mut found) = (Vec::new(), 0);
    for golden in goldens_of(&OWN, format).chain(goldens_of(&ADDED, format)) {
        let fold = Output::of(format.name(), &golden.body).fold().result;
        let held = frames::strings(json!(fold)).join("\n");
        each_member(&mut frames::split(&golden.body), |path, value| match value.as_str() {
            Some(text) if is_any(&kept, path) && !is_any(&not_content, path) => {
                found += 1;
                // A data URL becomes a media type and its data.
                if !held.contains(text.rsplit(";base64,").next().unwrap_or(text)) {
                    faults.push(format!("{}: the fold lacks {path}", golden.name));
                }
            }
            _ => {}
        });
    }
    // Ollama has no signatures, citations or tools of its own.
    assert_eq!(found == 0, format == Format::Ollama, "{found} members were looked for");
    faults.dedup();
    none_of(faults)
}
