use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use turnfold_kit::serve::{Delivery, Server};

use crate::Verdict;
use crate::kit::GoldenArgs;

/// Replay goldens over HTTP on loopback, for SDKs that can only be pointed at a base URL
#[derive(clap::Args)]
#[command(after_help = "Examples:
  turnfold serve --chunk 1 anthropic/scenario-text
  turnfold serve --port 8700 &
  curl -N http://127.0.0.1:8700/delay=200/drop=400/openai-chat/scenario-text/chat/completions

It prints its URL. A golden is at /<name> and at every path below; GET / lists the names.
Path segments such as chunk=1, delay=200, drop=400 and cut=400 override the options for one request.")]
pub struct Serve {
    /// Serve only this golden, at every path
    golden: Option<String>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, short, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Send this many bytes at a time [default: a frame]
    #[arg(long, value_name = "N")]
    chunk: Option<NonZeroUsize>,
    /// Wait this long before each chunk
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 0)]
    delay: u64,
    /// Drop the connection after this many bytes of the body
    #[arg(long, value_name = "BYTES")]
    drop_after: Option<usize>,
    /// End the response properly after this many bytes of the body
    #[arg(long, value_name = "BYTES")]
    cut_after: Option<usize>,
    #[command(flatten)]
    source: GoldenArgs,
}

impl Serve {
    pub fn run(self) -> Result<Verdict> {
        let suite = self.source.suite()?;
        let wanted = self.golden.as_deref().map(|name| name.trim_start_matches("normalize/"));
        let goldens: Vec<_> = suite
            .goldens()
            .filter(|golden| {
                wanted.is_none_or(|name| name == golden.name || name == golden.row.file)
            })
            .cloned()
            .collect();
        anyhow::ensure!(
            !goldens.is_empty(),
            "no such golden; `turnfold test --list --filter normalize` lists them"
        );
        let delivery = Delivery {
            chunk: self.chunk,
            delay: Duration::from_millis(self.delay),
            drop_after: self.drop_after,
            cut_after: self.cut_after,
        };
        let server = Server::bind(self.port, goldens, delivery)
            .map_err(|error| anyhow::anyhow!("cannot listen on port {}: {error}", self.port))?;
        writeln!(io::stdout(), "http://{}", server.address()?)?;
        server.run();
        Ok(Verdict::Good)
    }
}
