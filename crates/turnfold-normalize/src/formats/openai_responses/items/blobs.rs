//! The encrypted members of an item, which the server encrypts anew for each copy that it sends.

use turnfold::json::Value;

use crate::loose::Loose;

/// The blobs of one item. Its block has that of the first finished copy, or else the earliest.
#[derive(Default)]
pub(super) struct Blobs {
    early: Option<String>,
    finished: Vec<String>,
}

fn blob_of(item: &Value) -> Option<String> {
    item.string("encrypted_content").or(item.string("fingerprint"))
}

impl Blobs {
    pub fn new(item: &Value) -> Self {
        Self { early: blob_of(item), finished: Vec::new() }
    }

    /// Notes the blob of a finished copy.
    pub fn add(&mut self, copy: &Value) {
        self.finished.extend(blob_of(copy).filter(|blob| self.finished.last() != Some(blob)));
    }

    /// Those that no block has.
    pub fn into_spare(self) -> impl Iterator<Item = String> {
        let early =
            self.early.filter(|blob| !self.finished.is_empty() && !self.finished.contains(blob));
        early.into_iter().chain(self.finished.into_iter().skip(1))
    }
}
