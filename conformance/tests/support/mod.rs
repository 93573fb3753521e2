//! What the tests of generated files share.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Fails unless the committed file is `generated`. `TURNFOLD_BLESS=1` rewrites it instead.
pub fn assert_current(path: &str, generated: &str) {
    let file = in_repository(path);
    if fs::read_to_string(&file).is_ok_and(|stored| stored == generated) {
        return;
    }
    let may_rewrite = env::var_os("TURNFOLD_BLESS").is_some();
    assert!(may_rewrite, "{path} is out of date; TURNFOLD_BLESS=1 rewrites it");
    fs::write(file, generated).expect(path);
}
