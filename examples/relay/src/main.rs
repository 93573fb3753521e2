//! Relays one provider stream to any number of subscribers, who may come at any time.
//!
//! ```text
//! turnfold serve --port 8700 --delay 1000 anthropic/scenario-text &
//! cargo run -p relay -- anthropic http://127.0.0.1:8700 8701 &
//! curl -sN http://127.0.0.1:8701/events | turnfold fold
//! curl -s http://127.0.0.1:8701/session
//! ```

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::State;
use axum::response::sse::{self, Sse};
use axum::routing::get;
use axum::{Json, Router};
use futures_lite::{Stream, StreamExt};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use turnfold::Reducer;
use turnfold::lifecycle::Session;
use turnfold_normalize::live::{self, EventStream, Limits, RunHandle, Update};
use turnfold_normalize::{Normalizer, Options};

const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_RUN: Duration = Duration::from_secs(600);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (format, url, port) = match &*arguments {
        [format, url] => (format.parse()?, url, 0),
        [format, url, port] => (format.parse()?, url, port.parse().context("not a port")?),
        _ => bail!("usage: relay FORMAT URL [PORT]"),
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.context("cannot listen")?;

    // The body of an HTTP error is read like any other, and becomes a `turn.error`.
    let request = reqwest::Client::builder().no_proxy().build()?.post(url).send();
    let response = timeout(LONGEST_SILENCE, request).await.context("no response")??;
    let normalizer = Normalizer::new(format, Options::default());
    let events = EventStream::new(normalizer, response.bytes_stream())
        .idle_timeout(|| sleep(LONGEST_SILENCE))
        .deadline(sleep(LONGEST_RUN));

    // One response body takes no prompts, so the mailbox is dropped.
    let (publisher, _, run) = live::run(Limits::default());
    tokio::spawn(async move { publisher.forward(events).await });

    println!("http://{}", listener.local_addr()?);
    let routes = Router::new().route("/events", get(subscribe)).route("/session", get(session));
    Ok(axum::serve(listener, routes.with_state(run)).await?)
}

async fn subscribe(
    State(run): State<RunHandle<()>>,
) -> Sse<impl Stream<Item = Result<sse::Event, Infallible>>> {
    Sse::new(run.subscribe().map(|update| match update {
        Update::Event(json) => Ok(sse::Event::default().data(json)),
        // A browser drops an event that has no data.
        Update::StartAfresh => Ok(sse::Event::default().event("start-afresh").data("{}")),
    }))
}

async fn session(State(run): State<RunHandle<()>>) -> Json<Session> {
    Json(run.inspect(Reducer::session))
}
