//! Runs the built command.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

pub const TURNFOLD: &str = env!("CARGO_BIN_EXE_turnfold");

/// How a command came out. It prints as a transcript, for snapshots.
#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// The first JSON value of the output.
    pub fn json(&self) -> serde_json::Value {
        self.values().swap_remove(0)
    }

    /// Each JSON value of the output.
    pub fn values(&self) -> Vec<serde_json::Value> {
        serde_json::Deserializer::from_str(&self.out).into_iter().map(Result::unwrap).collect()
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {}\n--- stdout\n{}--- stderr\n{}", self.status, self.out, self.err)
    }
}

/// Runs `turnfold` with the words of `line`, in which `ADAPTER` stands for our own adapter.
pub fn run(line: &str, input: impl AsRef<[u8]>) -> Ran {
    run_in(Path::new(env!("CARGO_TARGET_TMPDIR")), line, input)
}

pub fn run_in(folder: &Path, line: &str, input: impl AsRef<[u8]>) -> Ran {
    let words = |word| if word == "ADAPTER" { vec![TURNFOLD, "adapter"] } else { vec![word] };
    let mut command = Command::new(TURNFOLD);
    command.args(line.split(' ').flat_map(words)).current_dir(folder).env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // A command that refuses its arguments or its input stops reading.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().expect("no signal ends the command"), out, err }
}

/// An empty folder for one test.
pub fn scratch(test: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A file of the `goldens` folder.
pub fn golden(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../goldens").join(file))
        .unwrap()
}
