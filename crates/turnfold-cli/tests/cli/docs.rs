//! The commands that the docs show give the output that the docs show.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::common::{TURNFOLD, run, scratch};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

/// Runs a shell line among the sample files. Returns its success, and both streams as one.
fn shell(folder: &Path, line: &str) -> (bool, String) {
    let binaries = Path::new(TURNFOLD).parent().unwrap().display();
    let line = line.replace("cargo run -q -p turnfold-cli --", "turnfold");
    let script = format!("PATH='{binaries}':$PATH; exec 2>&1; {line}");
    let output = Command::new("sh").args(["-c", &script]).current_dir(folder).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// In a `console` block, a line of `...` stands for any lines. In a `sh` block, each line that
/// runs `turnfold` on a golden must succeed.
#[test]
fn each_command_shown_runs_as_shown() {
    let (folder, mut ran) = (scratch("docs"), 0);
    for file in files("docs/samples").chain([root().join("goldens")]) {
        std::os::unix::fs::symlink(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
    let pages = files("docs").chain([root().join("README.md")]);
    for path in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let page = fs::read_to_string(&path).unwrap();
        for block in blocks(&page, "console") {
            for shown in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, expected) = shown.split_once('\n').unwrap_or((shown, ""));
                let output = shell(&folder, line).1;
                let pattern = format!("{}\n", expected.trim_end());
                let mut parts = pattern.split("...\n");
                let rest = output.strip_prefix(parts.next().unwrap());
                let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
                let fits = rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with("...\n"));
                assert!(fits, "{}: `{line}` printed:\n{output}", path.display());
                ran += 1;
            }
        }
        let lines = blocks(&page, "sh").into_iter().flat_map(str::lines);
        for line in lines.filter(|line| line.starts_with("turnfold ") && line.contains(" goldens/"))
        {
            let (succeeded, output) = shell(&folder, line);
            assert!(succeeded, "{}: `{line}` printed:\n{output}", path.display());
            ran += 1;
        }
    }
    assert!(ran >= 6, "only {ran} commands were found");
}

#[test]
fn the_command_reference_is_the_help() {
    fn section(command: &str, page: &mut String) {
        let help = run(format!("{command} --help").trim(), "").out;
        let help: String = help.lines().map(|line| format!("{}\n", line.trim_end())).collect();
        *page += &format!("\n## {}\n\n```text\n{help}```\n", format!("turnfold {command}").trim());
        let listed = help.split("Commands:\n").nth(1).unwrap_or_default().split("\n\n").next();
        let names =
            listed.unwrap().lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        for name in names.filter(|name| !["", "help"].contains(name)) {
            section(format!("{command} {name}").trim(), page);
        }
    }
    let mut page = String::from(
        "# Commands\n\nThis page is generated from `--help`. `FILE` defaults to standard input. Data goes to standard \
         output and\ndiagnostics to standard error. Lines and rows count from 1.\n",
    );
    section("", &mut page);
    let path = root().join("docs/commands.md");
    if env::var_os("TURNFOLD_BLESS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale; see TURNFOLD_BLESS"
    );
}
