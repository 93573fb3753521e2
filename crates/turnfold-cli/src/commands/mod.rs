//! One module for each command.

mod fold;
mod normalize;

use anyhow::Result;

use crate::Verdict;

#[derive(clap::Subcommand)]
pub enum Command {
    Normalize(normalize::Normalize),
    Fold(fold::Fold),
}

impl Command {
    pub fn run(self) -> Result<Verdict> {
        match self {
            Self::Normalize(command) => command.run(),
            Self::Fold(command) => command.run(),
        }
    }
}
