//! The replay server, read with a bare socket so that its chunks can be seen.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

use turnfold_kit::Suite;
use turnfold_kit::serve::{Delivery, Server};

const GOLDEN: &str = "anthropic/bare-cr-frames";

static SUITE: LazyLock<Suite> = LazyLock::new(|| Suite::embedded().unwrap());
static ADDRESS: LazyLock<SocketAddr> = LazyLock::new(|| {
    let server = Server::bind(0, SUITE.goldens().cloned().collect(), Delivery::default()).unwrap();
    let address = server.address().unwrap();
    std::thread::spawn(move || server.run());
    address
});

fn send(request: &str) -> (String, Vec<u8>) {
    let mut connection = TcpStream::connect(*ADDRESS).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    let mut response = Vec::new();
    connection.read_to_end(&mut response).unwrap();
    let body =
        response.split_off(response.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
    (String::from_utf8(response).unwrap(), body)
}

/// The chunks of the response to a POST. A last, empty one means that it ended properly.
fn chunks(path: &str) -> Vec<Vec<u8>> {
    let (head, body) = send(&format!(
        "POST {path} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\n{{}}\r\n0\r\n\r\n"
    ));
    assert!(head.starts_with("HTTP/1.1 200") && head.contains("text/event-stream"), "{head}");
    let (mut rest, mut chunks) = (&body[..], Vec::new());
    while let Ok(httparse::Status::Complete((start, size))) = httparse::parse_chunk_size(rest) {
        chunks.push(rest[start..][..size as usize].to_vec());
        rest = &rest[start + size as usize + 2..];
    }
    chunks
}

fn body() -> &'static [u8] {
    &SUITE.goldens().find(|golden| golden.name == GOLDEN).unwrap().body
}

#[test]
fn a_golden_comes_a_frame_at_a_time_at_any_path_below_its_name() {
    let chunks = chunks(&format!("/{GOLDEN}/v1/messages?beta=true"));
    assert!(ADDRESS.ip().is_loopback());
    assert_eq!(chunks.concat(), body());
    let (last, frames) = chunks.split_last().unwrap();
    assert!(
        last.is_empty() && frames.len() > 3 && frames.iter().all(|frame| frame.ends_with(b"\r\r"))
    );
}

#[test]
fn a_cut_ends_the_response_and_a_drop_does_not() {
    assert_eq!(chunks(&format!("/chunk=4/cut=6/{GOLDEN}")), [&body()[..4], &body()[4..6], b""]);
    assert_eq!(chunks(&format!("/{GOLDEN}/chunk=4/delay=1/drop=6")), [&body()[..4], &body()[4..6]]);
}

#[test]
fn the_root_lists_and_a_bad_request_is_refused() {
    let get = |path: &str| send(&format!("GET {path} HTTP/1.1\r\n\r\n"));
    assert!(String::from_utf8(get("/").1).unwrap().lines().any(|name| name == GOLDEN));
    assert!(
        get("/../Cargo.toml").0.contains("404") && get(&format!("/{GOLDEN}x")).0.contains("404")
    );
    assert_eq!(get(&format!("/chunk=0/{GOLDEN}")).1, b"`chunk` must be at least 1\n");
    assert!(send("nonsense\r\n\r\n").0.contains("400"));
}
