//! One module for each command.

mod adapter;
mod catch_up;
mod check;
mod completions;
mod explain;
mod fold;
mod fuzz;
mod golden;
mod normalize;
mod serve;
mod test;
mod upgrade;
mod validate;
mod view;

use anyhow::Result;

use crate::Verdict;

#[derive(clap::Subcommand)]
pub enum Command {
    Normalize(normalize::Normalize),
    Fold(fold::Fold),
    Check(check::Check),
    View(view::View),
    Explain(explain::Explain),
    CatchUp(catch_up::CatchUp),
    Validate(validate::Validate),
    Upgrade(upgrade::Upgrade),
    Test(test::Test),
    Adapter(adapter::Adapter),
    Fuzz(fuzz::Fuzz),
    Golden(golden::Golden),
    Serve(serve::Serve),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result<Verdict> {
        match self {
            Self::Normalize(command) => command.run(),
            Self::Fold(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::View(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::CatchUp(command) => command.run(),
            Self::Validate(command) => command.run(),
            Self::Upgrade(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Adapter(command) => command.run(),
            Self::Fuzz(command) => command.run(),
            Self::Golden(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
