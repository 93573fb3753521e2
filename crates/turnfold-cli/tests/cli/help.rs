//! Help, completions and colour.

use std::process::{Command, Stdio};

use crate::common::{TURNFOLD, run};

/// The commands that the help of `line` lists.
fn commands(line: &str) -> Vec<String> {
    let help = run(&format!("{line}--help"), "").out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    names.map(|name| format!("{line}{name} ")).collect()
}

#[test]
fn every_command_has_an_example_of_itself() {
    let all = [vec![String::new()], commands(""), commands("golden ")].concat();
    assert!(all.contains(&"golden add ".to_owned()));
    for command in all {
        let help = run(&format!("{command}--help"), "").out;
        let examples = help.split_once("\nExample").map_or("", |(_, rest)| rest);
        assert!(examples.contains(format!("turnfold {command}").trim()), "{help}");
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(run(&format!("completions {shell}"), "").out.contains("catch-up"), "{shell}");
    }
    assert_eq!(run("completions csh", "").status, 2);
}

#[test]
fn no_color_goes_before_a_wish_for_colour() {
    let body = concat!(env!("CARGO_MANIFEST_DIR"), "/../../goldens/ollama/scenario-text.ndjson");
    for args in [&["fold", "missing.jsonl"][..], &["fold", "--output=text", "--from=ollama", body]]
    {
        for (no_color, is_coloured) in [("", true), ("1", false)] {
            let mut command = Command::new(TURNFOLD);
            command.args(args).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
            let output = command.stdin(Stdio::null()).output().unwrap();
            assert_eq!([output.stdout, output.stderr].concat().contains(&0x1b), is_coloured);
        }
    }
}
