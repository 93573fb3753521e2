//! `async-openai FILE`: what that crate does to a Chat Completions body, without the network.
//!
//! Its client splits the body with `eventsource-stream` and parses each chunk into its own types.
//! It has no accumulator, so this joins the text and the arguments as its examples do.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Read};

use async_openai::types::chat::CreateChatCompletionStreamResponse;
use eventsource_stream::Eventsource;
use futures_lite::stream;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: async-openai FILE")?;
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    // Its splitter copies what is left after each line, so larger reads would slow it down.
    let reads = std::iter::from_fn(|| {
        let mut bytes = vec![0; 1024];
        let read = file.read(&mut bytes).map(|length| bytes.truncate(length));
        (!bytes.is_empty()).then(|| read.map(|()| bytes))
    });
    let mut joined = String::new();
    for event in stream::block_on(stream::iter(reads).eventsource()) {
        let data = event?.data;
        if data == "[DONE]" {
            break;
        }
        for choice in serde_json::from_str::<CreateChatCompletionStreamResponse>(&data)?.choices {
            joined.extend(choice.delta.content);
            let calls = choice.delta.tool_calls.into_iter().flatten();
            joined.extend(calls.filter_map(|call| call.function?.arguments));
        }
    }
    println!("{}", joined.len());
    Ok(())
}
