use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::Stdout;
use crate::{Cli, Verdict};

/// Print the script that completes turnfold's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(turnfold completions bash)
  turnfold completions fish > ~/.config/fish/completions/turnfold.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Verdict> {
        // Through a buffer, because the generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "turnfold", &mut script);
        let mut out = Stdout::lock();
        out.verbatim(&String::from_utf8(script)?);
        out.flush()?;
        Ok(Verdict::Good)
    }
}
