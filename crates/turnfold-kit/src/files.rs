//! File access whose errors name the file.

use std::fs;
use std::path::Path;

use crate::Error;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::File { path: path.into(), cause })
}

/// Writes a file, and makes its folder if need be.
///
/// # Errors
/// If either cannot be done, naming the file.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.map_err(|cause| Error::File { path: path.into(), cause })
}
