use anyhow::Result;
use turnfold::stored::{Kind, Upgrader};

use super::validate::kind_parser;
use crate::Verdict;
use crate::input::Input;
use crate::output::{Stdout, counted, diagnose};

/// Repair the usage of stored Claude turns from before draft.5, and print all rows
#[derive(clap::Args)]
#[command(after_help = "Example:\n  turnfold upgrade --kind turn turns.ndjson > repaired.ndjson")]
pub struct Upgrade {
    /// What each row is
    #[arg(long, default_value = "fold", value_parser = kind_parser(&[Kind::Fold, Kind::Turn]))]
    kind: Kind,
    /// Take every record that has a cost for Claude's, with or without `cumulative: true`
    #[arg(long)]
    assume_claude: bool,
    #[command(flatten)]
    input: Input,
}

impl Upgrade {
    pub fn run(self) -> Result<Verdict> {
        let upgrader = Upgrader { assume_claude: self.assume_claude };
        let upgrade = if self.kind == Kind::Turn { Upgrader::turn } else { Upgrader::fold };
        let (mut out, name) = (Stdout::lock(), self.input.name());
        let (mut rows, mut repaired, mut doubtful, mut unread) = (0, 0, 0, 0);
        // What ends the previous row. Rows that came in an array go out in one.
        let mut was_in_array = None;
        let read = self.input.read_values(|frame| {
            rows += 1;
            out.verbatim(separator(was_in_array.replace(frame.in_array), Some(frame.in_array)));
            let at = format_args!("{name}:{}: row {rows}", frame.place.line);
            match upgrade(upgrader, frame.text()) {
                Ok(upgraded) => {
                    out.verbatim(&upgraded.text);
                    repaired += upgraded.repaired;
                    doubtful += upgraded.doubts.len();
                    for doubt in upgraded.doubts {
                        let (pointer, why) = (doubt.pointer, doubt.message);
                        diagnose(
                            "warning",
                            format_args!("{at}: {pointer} is left as it is: {why}"),
                        );
                    }
                }
                Err(error) => {
                    out.verbatim(frame.text());
                    unread += 1;
                    let kind = self.kind;
                    diagnose("error", format_args!("{at}: passed through, not a {kind}: {error}"));
                }
            }
            out.check()
        });
        out.verbatim(separator(was_in_array, None));
        read.and(out.flush())?;
        let (rows, repaired) = (counted(rows, "row"), counted(repaired, "turn"));
        diagnose(
            "upgraded",
            format_args!("{rows}: {repaired} repaired, {doubtful} doubtful, {unread} unread"),
        );
        Ok(Verdict::good_if(unread == 0))
    }
}

/// What goes between two rows, given whether each is in an array. `None` is no row.
fn separator(before: Option<bool>, after: Option<bool>) -> &'static str {
    match (before, after) {
        (None, Some(true)) => "[",
        (None, _) => "",
        (Some(true), Some(true)) => ",\n",
        (Some(true), _) => "]\n",
        (Some(false), Some(true)) => "\n[",
        (Some(false), _) => "\n",
    }
}
