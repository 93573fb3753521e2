//! Reading a file or standard input: as bytes, as frames, or through a normalizer.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use turnfold_normalize::framing::{MAX_FRAME_BYTES, Splitter};
use turnfold_normalize::{End, Failure, Format, Frame, Ids, Normalizer, Options, Sink};

use crate::detect;
use crate::output::diagnose;

const READ_BYTES: usize = 64 << 10;

/// The word for `--from` that has the format told from the first frames.
pub const AUTO: &str = "auto";

/// A file, or standard input.
#[derive(Args)]
pub struct Input {
    /// The file to read [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub limit: Limit,
    /// After a peek: the bytes that it took, and then the rest.
    #[arg(skip)]
    opened: Cell<Option<Box<dyn Read>>>,
}

#[derive(Args, Clone, Copy)]
pub struct Limit {
    /// Refuse a frame or line of more than this many bytes
    #[arg(long, value_name = "BYTES", default_value_t = MAX_FRAME_BYTES)]
    max_frame: usize,
}

impl Input {
    pub fn file(path: &Path, limit: Limit) -> Self {
        Self { file: Some(path.to_owned()), limit, opened: Cell::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// What diagnostics call it.
    pub fn name(&self) -> String {
        self.path().map_or("standard input".into(), |path| path.display().to_string())
    }

    fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name())
    }

    fn open(&self) -> Result<Box<dyn Read>> {
        Ok(match (self.opened.take(), self.path()) {
            (Some(source), _) => source,
            (None, Some(path)) => Box::new(File::open(path).with_context(|| self.cannot_read())?),
            (None, None) => Box::new(io::stdin()),
        })
    }

    /// Shows `look` the first frames, and `None` whenever the next must be waited for, until it
    /// has seen enough. The next read starts from the beginning, and reports any fault of framing.
    pub fn peek(&self, mut look: impl FnMut(Option<&Frame<'_>>) -> ControlFlow<()>) -> Result<()> {
        let mut reader = BufReader::with_capacity(READ_BYTES, self.open()?);
        let mut splitter = Splitter::with_limit(self.limit.max_frame);
        let (mut taken, mut has_ended) = (Vec::new(), false);
        // Keep-alive comments are no frames, and could go on for ever.
        while !has_ended && taken.len() / 2 <= self.limit.max_frame.max(READ_BYTES) {
            let bytes = reader.fill_buf().with_context(|| self.cannot_read())?;
            let length = bytes.len();
            has_ended = length == 0;
            if has_ended {
                splitter.close()
            } else {
                splitter.feed(bytes)
            }
            taken.extend_from_slice(bytes);
            reader.consume(length);
            let flow = loop {
                match splitter.next_frame() {
                    Ok(Some(frame)) if look(Some(&frame)).is_continue() => {}
                    Ok(None) => break look(None),
                    _ => break ControlFlow::Break(()),
                }
            };
            if flow.is_break() {
                break;
            }
        }
        // A terminal would wait for a second end of input.
        let rest = if has_ended { Box::new(io::empty()) } else { reader.into_inner() };
        self.opened.set(Some(Box::new(Cursor::new(taken).chain(rest))));
        Ok(())
    }

    /// Passes on the bytes as they arrive, until they end or `take` has had enough.
    pub fn read_bytes(&self, mut take: impl FnMut(&[u8]) -> Result<ControlFlow<()>>) -> Result<()> {
        let mut reader = BufReader::with_capacity(READ_BYTES, self.open()?);
        loop {
            let bytes = reader.fill_buf().with_context(|| self.cannot_read())?;
            let length = bytes.len();
            if length == 0 || take(bytes)?.is_break() {
                return Ok(());
            }
            reader.consume(length);
        }
    }

    /// Passes on each JSON value: NDJSON, pretty-printed values, one array, or SSE. An error names
    /// the file and the line.
    pub fn read_values(&self, mut take: impl FnMut(&Frame<'_>) -> Result<()>) -> Result<()> {
        let at = |line: u64| format!("{}:{line}", self.name());
        let mut splitter = Splitter::with_limit(self.limit.max_frame).yielding_cut_values();
        let mut drain = |splitter: &mut Splitter| loop {
            match splitter.next_frame() {
                Ok(Some(frame)) if frame.is_done_marker() => {}
                Ok(Some(frame)) => take(&frame).with_context(|| at(frame.place.line))?,
                Ok(None) => return Ok(ControlFlow::Continue(())),
                Err(error) => return Err(error).context(at(error.place().line)),
            }
        };
        self.read_bytes(|bytes| {
            splitter.feed(bytes);
            drain(&mut splitter)
        })?;
        splitter.close();
        let _ = drain(&mut splitter)?;
        match splitter.cut_at() {
            Some(place) => bail!("{}: the input ends inside this JSON value", at(place.line)),
            None if splitter.is_inside_array() => {
                bail!("{}: the input ends inside its JSON array", at(splitter.place().line))
            }
            None => Ok(()),
        }
    }
}

/// How to read a native stream.
#[derive(Args)]
pub struct Native {
    /// The native format of the input; `auto` tells it from the first frames
    #[arg(long, value_name = "FORMAT", value_parser = format_parser())]
    from: Option<Source>,
    /// The thread that the events belong to [default: random]
    #[arg(long, value_name = "ID", requires = "from")]
    thread_id: Option<String>,
    /// The stem of turn and message ids, unique in the thread [default: random]
    #[arg(long, value_name = "ID", requires = "from")]
    invoke_id: Option<String>,
    /// Feed the normalizer N bytes at a time
    #[arg(long, value_name = "N", requires = "from")]
    chunk: Option<NonZeroUsize>,
    /// How the run ended, for a framework that has no end marker
    #[arg(long, requires = "from")]
    end: Option<HostEnd>,
}

#[derive(Clone, Copy)]
enum Source {
    Auto,
    Named(Format),
}

#[derive(Clone, Copy, ValueEnum)]
enum HostEnd {
    /// It returned normally
    Returned,
    /// It threw an error
    Threw,
}

fn format_parser() -> impl TypedValueParser<Value = Source> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name()).chain([AUTO])).try_map(
        |name| if name == AUTO { Ok(Source::Auto) } else { name.parse().map(Source::Named) },
    )
}

impl Native {
    /// The format to read `input` as, or `None` for events. A native stream with no `--from` is
    /// an error.
    pub fn format(&self, input: &Input) -> Result<Option<Format>> {
        match self.from {
            Some(Source::Named(format)) => Ok(Some(format)),
            Some(Source::Auto) => detect::format_of(input),
            None => detect::refuse_native(input).map(|()| None),
        }
    }

    /// Normalizes `input` into `sink`, calling `after_read` each time that it has caught up with
    /// the input. Every turn is closed, even if this fails.
    pub fn normalize<S: Sink>(
        &self,
        format: Format,
        input: &Input,
        sink: &mut S,
        mut after_read: impl FnMut(&mut S) -> Result<()>,
    ) -> Result<()> {
        let random = Ids::default();
        let ids = Ids {
            thread_id: self.thread_id.clone().unwrap_or(random.thread_id),
            invoke_id: self.invoke_id.clone().unwrap_or(random.invoke_id),
        };
        let mut normalizer =
            Normalizer::new(format, Options { ids, max_frame_bytes: input.limit.max_frame });
        let mut has_read = false;
        let read = input.read_bytes(|bytes| {
            has_read = true;
            let size = self.chunk.map_or(usize::MAX, NonZeroUsize::get);
            bytes.chunks(size).for_each(|chunk| normalizer.push(chunk, sink));
            after_read(sink)?;
            // A connection may stay open after its last frame. A file is read on, to warn of more.
            let is_done = normalizer.is_done() && input.path().is_none();
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        let end = match self.end {
            _ if read.is_err() && !has_read => return read,
            _ if read.is_err() => End::Cut,
            None => End::Input,
            Some(HostEnd::Returned) => End::Returned,
            Some(HostEnd::Threw) => End::Threw(Failure::new("the run threw an error")),
        };
        let summary = normalizer.finish(end, sink);
        read.and(after_read(sink))?;
        if let Some(place) = summary.unread_from {
            let (name, line) = (input.name(), place.line);
            diagnose("warning", format_args!("{name}:{line}: not read: the stream had ended"));
        }
        let as_format = || format!("cannot read {} as {format}", input.name());
        summary.problem.map_or(Ok(()), Err).with_context(as_format)
    }
}
