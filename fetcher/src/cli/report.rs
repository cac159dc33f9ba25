//! The program's two outputs: results on stdout, and its own log on stderr.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::policy::{printable, printable_json};
use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub const BAD_INPUT: u8 = 2;

/// The progress bar, once there is one.
pub static BAR: OnceLock<ProgressBar> = OnceLock::new();

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    /// Also log each answer and refusal of a crawl
    #[arg(long, short, global = true)]
    verbose: bool,
    /// How to write log lines and errors to stderr
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        let level = if self.verbose { Level::INFO } else { Level::WARN };
        let logger = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(|| AboveBar)
            .log_internal_errors(false);
        match self.log_format {
            Format::Text => logger.event_format(Plain).init(),
            Format::Json => logger.json().flatten_event(true).with_target(false).init(),
        }
    }
}

/// Writes to stderr while the progress bar is out of the way.
struct AboveBar;

impl Write for AboveBar {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let write = || io::stderr().write_all(line).map(|()| line.len());
        BAR.get().map_or_else(write, |bar| bar.suspend(write))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line a message, safe for a terminal.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Plain
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = String::from("knigge:");
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => line += &format!(" {value:?}"),
            name => line += &format!(" {name}={value:?}"),
        });
        writeln!(writer, "{}", printable(&line))
    }
}

/// A closed pipe is no failure: the reader has what it wanted.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    tracing::error!("{error:#}");
    ExitCode::from(BAD_INPUT)
}

/// Writes to stdout. A closed pipe does not end the command, so that its exit status still tells
/// the result.
pub fn print(text: &str) -> Result<ExitCode> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Writes one line of JSON, with the version of its format.
pub fn print_json(value: &impl Serialize) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        value: T,
    }
    print(&(printable_json(serde_json::to_string(&Versioned { format: 1, value })?) + "\n"))
}

/// A number with its noun, such as `1 page` or `2 pages`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
