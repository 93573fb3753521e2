use std::io;

use anyhow::Result;
use turnfold_kit::{Reference, adapter};

use crate::Verdict;

/// Answer the kit's requests with turnfold's own normalizers and reducer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  turnfold test -- turnfold adapter
  echo '{\"op\":\"hello\",\"protocol\":1}' | turnfold adapter")]
pub struct Adapter {}

impl Adapter {
    pub fn run(self) -> Result<Verdict> {
        adapter::serve(&Reference, io::stdin().lock(), io::stdout().lock())?;
        Ok(Verdict::Good)
    }
}
