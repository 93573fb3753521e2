//! One running adapter process. Each pipe has its own thread, so none of them can block the kit.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::text::{head, tail};
use crate::{Fault, lock};

/// The longest reply to a small request. A large one may get `REPLY_GROWTH` times its own size.
const REPLY_LIMIT: u64 = 16 << 20;
const REPLY_GROWTH: u64 = 32;
/// How much of the end of standard error is kept to explain a crash.
const STDERR_KEPT: usize = 4096;
/// How long a child gets to exit by itself once its pipes have closed.
const GRACE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(2);
/// How often a waiting request looks whether the child still lives.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub(super) type Group = Mutex<Box<dyn ChildWrapper>>;

/// What all children of one adapter do with their standard error.
#[derive(Default)]
pub(super) struct Stderr {
    pub bytes: AtomicU64,
    pub pass_on: bool,
}

enum Output {
    Line(Vec<u8>),
    Endless(u64),
}

pub(super) struct Child {
    group: Arc<Group>,
    /// Dropping it closes the child's standard input.
    requests: Option<Sender<Vec<u8>>>,
    replies: Receiver<Output>,
    reply_limit: Arc<AtomicU64>,
    last_words: Arc<Mutex<Vec<u8>>>,
    stderr_reader: thread::JoinHandle<()>,
}

impl Child {
    /// Starts the program in a process group of its own, so that its descendants can be ended with
    /// it.
    pub fn spawn(program: &str, arguments: &[String], stderr: Arc<Stderr>) -> io::Result<Self> {
        let mut command = CommandWrap::with_new(program, |command| {
            command
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
        });
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        let mut group = command.spawn()?;
        let (Some(mut input), Some(output), Some(errors)) =
            (group.stdin().take(), group.stdout().take(), group.stderr().take())
        else {
            return Err(io::Error::other("its pipes could not be opened"));
        };

        let (requests, outbox) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || outbox.iter().try_for_each(|line| input.write_all(&line)));
        let (inbox, replies) = mpsc::sync_channel(1);
        let reply_limit = Arc::new(AtomicU64::new(REPLY_LIMIT));
        let limit = Arc::clone(&reply_limit);
        thread::spawn(move || read_lines(output, &limit, &inbox));
        let last_words = Arc::<Mutex<Vec<u8>>>::default();
        let kept = Arc::clone(&last_words);
        let stderr_reader = thread::spawn(move || drain(errors, &kept, &stderr));
        Ok(Self {
            group: Arc::new(Mutex::new(group)),
            requests: Some(requests),
            replies,
            reply_limit,
            last_words,
            stderr_reader,
        })
    }

    pub fn group(&self) -> Weak<Group> {
        Arc::downgrade(&self.group)
    }

    /// Sends one line and waits for one line. After a fault the child is of no more use.
    pub fn exchange(&mut self, request: Vec<u8>, timeout: Duration) -> Result<Vec<u8>, Fault> {
        if let Ok(Output::Line(line)) = self.replies.try_recv() {
            return Err(garbled("wrote a line that no request asked for", &line));
        }
        self.reply_limit.store(
            REPLY_LIMIT.max(REPLY_GROWTH.saturating_mul(request.len() as u64)),
            Ordering::Relaxed,
        );
        lock(&self.last_words).clear();
        if let Some(requests) = &self.requests {
            // A closed pipe shows below, as the end of the replies.
            let _ = requests.send(request);
        }
        let started = Instant::now();
        // A descendant may keep the pipe open after the child has died, so the pipe alone cannot
        // tell.
        let mut exited = false;
        loop {
            match self
                .replies
                .recv_timeout(timeout.saturating_sub(started.elapsed()).min(HEARTBEAT))
            {
                Ok(Output::Line(line)) => return Ok(line),
                Ok(Output::Endless(limit)) => {
                    return Err(Fault::Garbled(format!(
                        "wrote more than {} MiB without ending the line",
                        limit >> 20
                    )));
                }
                Err(RecvTimeoutError::Timeout) if !exited && started.elapsed() < timeout => {
                    exited = self.status().is_some()
                }
                Err(RecvTimeoutError::Timeout) if !exited => {
                    let hint = "a reply must end with a newline and be flushed";
                    return Err(Fault::TimedOut(format!(
                        "gave no reply in {timeout:?} ({hint}){}",
                        self.last_words()
                    )));
                }
                Err(_) => return Err(self.crash()),
            }
        }
    }

    /// Closes the child's input, which asks it to exit.
    pub fn close_input(&mut self) {
        self.requests = None;
    }

    /// Gives the child a moment to exit by itself.
    pub fn await_exit(&self) -> Option<String> {
        within_grace(|| self.status())
    }

    fn status(&self) -> Option<String> {
        match lock(&self.group).inner_mut().try_wait() {
            Ok(status) => status.map(|status| status.to_string()),
            Err(error) => Some(error.to_string()),
        }
    }

    fn crash(&self) -> Fault {
        let what = self
            .await_exit()
            .map_or("closed its standard output".into(), |status| format!("ended ({status})"));
        end(&self.group);
        within_grace(|| self.stderr_reader.is_finished().then_some(()));
        Fault::Crashed(format!("{what} before it replied{}", self.last_words()))
    }

    fn last_words(&self) -> String {
        match String::from_utf8_lossy(&lock(&self.last_words)).trim() {
            "" => String::new(),
            words => format!("; its standard error ends with:\n{}", tail(words, 1200)),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        end(&self.group);
    }
}

/// Ends a child and its descendants. An error only means that they are gone already.
pub(super) fn end(group: &Group) {
    let mut group = lock(group);
    let _ = group.start_kill();
    let _ = group.wait();
}

pub(super) fn garbled(what: &str, line: &[u8]) -> Fault {
    let start = String::from_utf8_lossy(&line[..line.len().min(800)]);
    Fault::Garbled(format!(
        "{what}: `{}` (standard output is for replies; log to standard error)",
        head(start.trim(), 160)
    ))
}

fn within_grace<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || started.elapsed() > GRACE {
            return found;
        }
        thread::sleep(POLL);
    }
}

fn read_lines(output: impl Read, limit: &AtomicU64, inbox: &SyncSender<Output>) {
    let mut output = BufReader::with_capacity(64 << 10, output);
    let mut line = Vec::new();
    // The limit follows the request, which may be sent while this thread already waits: read in
    // steps.
    while output.by_ref().take(1 << 20).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        let limit = limit.load(Ordering::Relaxed);
        if line.len() as u64 > limit {
            let _ = inbox.send(Output::Endless(limit));
            return;
        }
        if line.ends_with(b"\n") {
            let line = std::mem::take(&mut line);
            if !line.trim_ascii().is_empty() && inbox.send(Output::Line(line)).is_err() {
                return;
            }
        }
    }
}

fn drain(mut errors: impl Read, kept: &Mutex<Vec<u8>>, stderr: &Stderr) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(read @ 1..) = errors.read(&mut buffer) {
        stderr.bytes.fetch_add(read as u64, Ordering::Relaxed);
        if stderr.pass_on {
            let _ = io::stderr().write_all(&buffer[..read]);
        }
        let mut kept = lock(kept);
        kept.extend_from_slice(&buffer[read.saturating_sub(STDERR_KEPT)..read]);
        let excess = kept.len().saturating_sub(STDERR_KEPT);
        kept.drain(..excess);
    }
}
