//! The adapter's end of the protocol.

use std::io::{self, BufRead, Write};

use serde_json::value::RawValue;

use super::{PROTOCOL, Reply, Request};
use crate::{Fault, Implementation, Normalized};

/// Answers requests for `implementation` until the input ends. A bad request gets an `error` reply.
///
/// # Errors
/// If the input cannot be read or the output cannot be written.
pub fn serve(
    implementation: &dyn Implementation,
    input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    for line in input.split(b'\n') {
        let line = line?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let reply = answer(implementation, &line)
            .unwrap_or_else(|fault| Reply::Error { error: fault.into_message() });
        let mut text = serde_json::to_vec(&reply)?;
        text.push(b'\n');
        output.write_all(&text)?;
        output.flush()?;
    }
    Ok(())
}

fn answer(implementation: &dyn Implementation, line: &[u8]) -> Result<Reply, Fault> {
    match serde_json::from_slice(line)
        .map_err(|error| Fault::Threw(format!("not a request: {error}")))?
    {
        Request::Hello { protocol: PROTOCOL } => implementation.hello().map(Reply::Hello),
        Request::Hello { protocol } => {
            Err(Fault::Threw(format!("this adapter speaks protocol {PROTOCOL}, not {protocol}")))
        }
        Request::Fold { lines } => implementation.fold(&lines).map(Reply::Fold),
        Request::Normalize(request) => Ok(match implementation.normalize(&request)? {
            Normalized::Facts(facts) => Reply::Facts { facts },
            Normalized::Events(events) => {
                // A line break in JSON text is only white space, and would end the reply early.
                let events = events
                    .iter()
                    .map(|event| RawValue::from_string(event.replace(['\n', '\r'], " ")));
                Reply::Events { events: events.collect::<Result<_, _>>()? }
            }
        }),
    }
}
