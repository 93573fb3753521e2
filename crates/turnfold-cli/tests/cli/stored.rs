//! `turnfold validate` and `turnfold upgrade`.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::common::{run, run_in, scratch};

const OLD: &str = r#"{"turnId":"t","threadId":"th","usage":{"inputTokens":4,"cacheReadTokens":6,"costUsd":0.10,"cumulative":true}}"#;
const NEW: &str = r#"{"turnId":"t","threadId":"th","usage":{"inputTokens":10,"cacheReadTokens":6,"costUsd":0.10,"cumulative":false,"costScope":"query"}}"#;

#[test]
fn each_bad_row_is_named_and_the_rest_are_still_read() {
    let rows = [
        NEW,
        "",
        r#"{"turnId":"t","#,
        r#"{"turnId":"t","threadId":"th","outcome":{"type":"fine\u001b"}}"#,
        OLD,
    ];
    assert_snapshot!(run("validate --kind turn", rows.join("\n")));
    let fault = run("validate --kind turn --json", OLD);
    assert_eq!(
        (fault.status, &fault.json()["pointer"], &fault.json()["row"]),
        (0, &json!("/usage"), &json!(1))
    );
}

#[test]
fn a_folder_is_searched_and_a_file_that_cannot_be_read_fails_the_run() {
    let folder = scratch("validate");
    fs::create_dir_all(folder.join("rows/2027")).unwrap();
    fs::write(
        folder.join("rows/2027/a.json"),
        r#"{"messages":[],"artifacts":[],"memory":[],"turns":[]}"#,
    )
    .unwrap();
    fs::write(folder.join("rows/notes.txt"), "not a fold").unwrap();
    let ran = run_in(&folder, "validate rows", "");
    assert_eq!(
        (ran.status, &*ran.err),
        (0, "validated: 1 row in 1 file: 0 bad, 0 errors, 0 warnings\n")
    );
    assert_eq!(run_in(&folder, "validate missing.json rows", "").status, 2);
    assert_eq!(run("validate", "").status, 2);
}

#[test]
fn upgrade_prints_every_row_in_the_shape_that_it_came_in() {
    let doubtful = r#"{"turnId":"u","usage":{"costUsd":1}}"#;
    assert_snapshot!(run(
        "upgrade --kind turn",
        [OLD, "id,fold", doubtful, r#"{"turnId":"cut"#].join("\n")
    ));
    let array = run("upgrade --kind turn", format!("[{OLD},{NEW}]"));
    assert_eq!((array.status, array.out), (0, format!("[{NEW},\n{NEW}]\n")));
}
