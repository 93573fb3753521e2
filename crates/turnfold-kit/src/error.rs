//! Why the kit could not run.

use std::fmt::Display;
use std::path::PathBuf;

use crate::Fault;

/// A problem with the kit's own input. What an implementation gets wrong is a finding instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A manifest, vector, list or body is not what it should be.
    #[error("{place}: {cause}")]
    Invalid {
        /// The file, with the line if there is one.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The implementation did not say what it implements.
    #[error("no answer to `hello`: the adapter {}", crate::text::printable_lines(&.0.to_string(), "  "))]
    Hello(Fault),
    /// The implementation and the selected cases have nothing in common.
    #[error("no case applies: {}", crate::text::printable(.0))]
    NothingApplies(String),
}

impl Error {
    pub(crate) fn invalid(place: impl Display, cause: impl Display) -> Self {
        Self::Invalid { place: place.to_string(), cause: cause.to_string() }
    }
}
