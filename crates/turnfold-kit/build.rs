//! Lists the spec and the cases for `include_bytes!`, so that an installed binary carries them.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let (package, out) = (env::var("CARGO_MANIFEST_DIR")?, env::var("OUT_DIR")?);
    for folder in ["goldens", "spec", "streams", "vectors"] {
        println!("cargo::rerun-if-changed={folder}");
        let root = Path::new(&package).join(folder);
        if !root.is_dir() {
            return Err(format!(
                "{} must be a link to a folder: check out with core.symlinks on",
                root.display()
            )
            .into());
        }
        let mut table = String::from("&[\n");
        for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
                writeln!(table, "({name:?}, include_bytes!({:?})),", entry.path())?;
            }
        }
        fs::write(Path::new(&out).join(format!("{folder}.rs")), table + "]")?;
    }
    Ok(())
}
