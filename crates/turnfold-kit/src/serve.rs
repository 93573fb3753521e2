//! Replays goldens over HTTP on loopback, for SDKs that can only be pointed at a base URL.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use crate::Golden;
use crate::framing::Layout;

const HEAD_LIMIT: u64 = 64 << 10;
/// A client that sends or takes nothing for this long is dropped.
const PATIENCE: Duration = Duration::from_secs(30);

/// How a body is sent. A request changes it with path segments such as
/// `/chunk=1/delay=20/drop=300/`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    /// Bytes in each HTTP chunk. `None` sends a frame at a time.
    pub chunk: Option<NonZeroUsize>,
    /// The wait before each chunk.
    pub delay: Duration,
    /// Drops the connection after this many bytes of the body, which the client sees as a transport
    /// error.
    pub drop_after: Option<usize>,
    /// Ends the response properly after this many bytes of the body, as a proxy that gives up does.
    pub cut_after: Option<usize>,
}

impl Delivery {
    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let number: usize =
            value.parse().map_err(|_| format!("`{name}` needs a whole number, not `{value}`"))?;
        match name {
            "chunk" => {
                self.chunk = Some(NonZeroUsize::new(number).ok_or("`chunk` must be at least 1")?)
            }
            "delay" => self.delay = Duration::from_millis(number as u64),
            "drop" => self.drop_after = Some(number),
            "cut" => self.cut_after = Some(number),
            _ => return Err(format!("`{name}` is none of chunk, delay, drop and cut")),
        }
        Ok(())
    }
}

/// A listening server. A golden is at `/<its name>`, and at any path below that.
pub struct Server {
    listener: TcpListener,
    goldens: Vec<Golden>,
    delivery: Delivery,
}

impl Server {
    /// Listens on `127.0.0.1`; port 0 takes a free one. Given a single golden, it serves that at
    /// every path.
    ///
    /// # Errors
    /// If the port cannot be bound.
    pub fn bind(port: u16, goldens: Vec<Golden>, delivery: Delivery) -> io::Result<Self> {
        Ok(Self { listener: TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, goldens, delivery })
    }

    /// Where it listens.
    ///
    /// # Errors
    /// If the system cannot tell.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until the process ends.
    pub fn run(&self) {
        thread::scope(|scope| {
            for connection in self.listener.incoming().flatten() {
                // A client that goes away is its own business.
                scope.spawn(move || self.respond(&connection).ok());
            }
        });
    }

    fn respond(&self, mut connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        let (status, text) = match read_request(connection) {
            Err(error) => ("400 Bad Request", format!("unreadable request: {error}\n")),
            Ok(target) => match self.route(&target) {
                Ok((Some(golden), delivery)) => return replay(connection, golden, delivery),
                Ok((None, _)) if target == "/" => (
                    "200 OK",
                    self.goldens.iter().map(|golden| format!("{}\n", golden.name)).collect(),
                ),
                Ok((None, _)) => (
                    "404 Not Found",
                    "the path starts with no golden's name; GET / lists them\n".into(),
                ),
                Err(message) => ("400 Bad Request", message + "\n"),
            },
        };
        let headers = "content-type: text/plain; charset=utf-8\r\nx-content-type-options: nosniff\r\n\
            connection: close";
        write!(
            connection,
            "HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {}\r\n\r\n{text}",
            text.len()
        )
    }

    fn route(&self, target: &str) -> Result<(Option<&Golden>, Delivery), String> {
        let mut delivery = self.delivery;
        let mut path = String::new();
        for segment in target
            .split('?')
            .next()
            .unwrap_or_default()
            .split('/')
            .filter(|segment| !segment.is_empty())
        {
            match segment.split_once('=') {
                Some((name, value)) => delivery.set(name, value)?,
                None => path.extend([segment, "/"]),
            }
        }
        let named = |golden: &&Golden| {
            path.strip_prefix(&golden.name).is_some_and(|rest| rest.starts_with('/'))
        };
        Ok((self.goldens.iter().find(|golden| self.goldens.len() == 1 || named(golden)), delivery))
    }
}

/// Returns the request's target. Its body is read and thrown away, since closing on unread data
/// resets the connection.
fn read_request(mut connection: &TcpStream) -> io::Result<String> {
    let mut input = BufReader::new(connection);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
        if input.by_ref().take(HEAD_LIMIT - head.len() as u64).read_until(b'\n', &mut head)? == 0 {
            return Err(io::Error::other("its headers are cut or too long"));
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let header = |name| {
        let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).to_ascii_lowercase())
    };
    if header("expect").is_some_and(|value| value == "100-continue") {
        connection.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    if header("transfer-encoding").is_some_and(|value| value.contains("chunked")) {
        while skip_chunk(&mut input)? > 0 {}
    } else if let Some(length) = header("content-length") {
        io::copy(
            &mut input.take(length.trim().parse().map_err(io::Error::other)?),
            &mut io::sink(),
        )?;
    }
    Ok(request.path.unwrap_or("/").to_owned())
}

fn skip_chunk(input: &mut impl BufRead) -> io::Result<u64> {
    let mut line = Vec::new();
    input.take(HEAD_LIMIT).read_until(b'\n', &mut line)?;
    let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
        return Err(io::Error::other("a chunk has no size"));
    };
    io::copy(&mut input.take(size.saturating_add(2)), &mut io::sink())?;
    Ok(size)
}

fn replay(mut connection: &TcpStream, golden: &Golden, delivery: Delivery) -> io::Result<()> {
    let layout = Layout::of(&golden.body);
    let headers = "cache-control: no-cache\r\nconnection: close\r\ntransfer-encoding: chunked";
    write!(
        connection,
        "HTTP/1.1 200 OK\r\ncontent-type: {}\r\n{headers}\r\n\r\n",
        layout.content_type()
    )?;
    let length = [delivery.drop_after, delivery.cut_after]
        .into_iter()
        .flatten()
        .fold(golden.body.len(), usize::min);
    let body = &golden.body[..length];
    let chunks = match delivery.chunk {
        Some(size) => body.chunks(size.get()).collect(),
        None => crate::framing::split_at(body, &layout.frame_ends(body)),
    };
    for chunk in chunks {
        thread::sleep(delivery.delay);
        connection
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
    }
    if delivery.drop_after.is_some() { Ok(()) } else { connection.write_all(b"0\r\n\r\n") }
}
