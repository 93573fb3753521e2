//! The failing inputs as files.

use std::path::{Path, PathBuf};

use super::Report;
use crate::adapter::Request;
use crate::{Error, files};

impl Report {
    /// Writes each finding's input under `<folder>/<case>/`, and returns how many there were.
    ///
    /// `<check>.request.jsonl` can be piped into the adapter. `<check>.body` or
    /// `<check>.events.jsonl` holds the same input in plain form, and `<check>.txt` the finding.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn dump(&self, folder: &Path) -> Result<usize, Error> {
        let mut count = 0;
        for (case, finding) in self.findings() {
            let (suffix, plain, request) = match &finding.request {
                Some(request @ Request::Normalize(body)) => ("body", body.chunks.concat(), request),
                Some(request @ Request::Fold { lines }) => {
                    ("events.jsonl", (lines.join("\n") + "\n").into_bytes(), request)
                }
                _ => continue,
            };
            let case_folder: PathBuf = case.name.split('/').map(file_name).collect();
            let path = |suffix: &str| {
                folder.join(&case_folder).join(format!("{}.{suffix}", finding.check))
            };
            files::write(&path("request.jsonl"), request.to_line())?;
            files::write(&path(suffix), plain)?;
            files::write(&path("txt"), finding.to_text(case))?;
            count += 1;
        }
        Ok(count)
    }
}

/// A name comes from a manifest, and must not lead out of the folder.
fn file_name(part: &str) -> String {
    let keep = |character: char| {
        character.is_alphanumeric()
            || "-_~".contains(character)
            || (character == '.' && !part.starts_with('.'))
    };
    part.chars().map(|character| if keep(character) { character } else { '_' }).collect()
}
