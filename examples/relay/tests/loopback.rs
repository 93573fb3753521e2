//! The relay between the kit's replay server and several subscribers, over real sockets.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use turnfold::{Facts, Reducer};
use turnfold_kit::Suite;
use turnfold_kit::serve::{Delivery, Server};

struct Relay {
    process: Child,
    url: String,
}

impl Relay {
    fn of(path: &str) -> Self {
        let goldens = Suite::embedded().unwrap().goldens().cloned().collect();
        let provider = Server::bind(0, goldens, Delivery::default()).unwrap();
        let source = format!("http://{}/{path}", provider.address().unwrap());
        std::thread::spawn(move || provider.run());

        let mut command = Command::new(env!("CARGO_BIN_EXE_relay"));
        let mut process =
            command.args(["anthropic", &source]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url }
    }

    async fn subscribe(&self) -> Facts {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client.get(format!("{}/events", self.url)).send().await.unwrap();
        let mut reducer = Reducer::new();
        for line in response.text().await.unwrap().lines() {
            line.strip_prefix("data: ").inspect(|json| _ = reducer.push_json(json).unwrap());
        }
        let report = reducer.into_report();
        assert!(report.is_complete() && report.session.drained);
        Facts::of(&report.result)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[tokio::test]
async fn every_subscriber_gets_the_whole_answer() {
    let relay = Relay::of("delay=10/chunk=37/anthropic/scenario-text");
    let (first, second) = tokio::join!(relay.subscribe(), relay.subscribe());
    for facts in [first, second, relay.subscribe().await] {
        assert_eq!(facts.text.unwrap(), "Tide is at 6 — café 🌊");
        assert_eq!(facts.finish.as_deref(), Some("stop"));
    }
}

#[tokio::test]
async fn a_dropped_connection_reaches_subscribers_as_a_cut_turn() {
    let relay = Relay::of("delay=10/drop=400/anthropic/scenario-text");
    assert_eq!(relay.subscribe().await.finish.as_deref(), Some("truncated"));
}
