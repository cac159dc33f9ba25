//! `knigge gate`.

mod reply;
mod request;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use self::request::{Line, Request};
use super::{ProfileArgs, StateArgs};
use crate::gate::{Gate, Permit, Response, Verdict};
use crate::policy::{host, printable_json};
use crate::{Error, ErrorKind, Result};

/// Room for the largest `fetch.max_body` in Base64.
const LINE_MEBIBYTES: u64 = 96;

/// Beyond this many open permits, those that have lapsed are given up.
const OPEN_PERMITS: usize = 10_000;

/// How long an answer waits for a store that is out of reach.
const PATIENCE: Duration = Duration::from_secs(60);

/// Answer another crawler's questions, as JSON Lines on stdin and stdout
///
/// Each line gets one line back, in order. A bad line gets an error, and the process goes on. At
/// the end of the input it signs the log and exits.
#[derive(clap::Args)]
#[command(after_help = r#"Lines:
  {"op": "ask", "url": "https://example.com/"}
  {"op": "body_limit", "permit": 1, "status": 200, "headers": [["Content-Type", "text/html"]]}
  {"op": "finish", "permit": 1, "url": "…", "status": 200, "headers": […], "base64": "…"}
  {"op": "fail", "permit": 1, "cause": "timed out"}
  {"op": "is_private", "address": "192.0.2.1"}
  {"op": "recheck"}
  {"op": "pending"}"#)]
pub struct Args {
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    state: StateArgs,
    /// Permit requests to private, loopback and link-local addresses too
    #[arg(long)]
    allow_private: bool,
    /// Store no page, for a crawler that has a store of its own
    #[arg(long)]
    discard_pages: bool,
    /// Ignored, since the output is JSON anyway
    #[arg(long = "json")]
    _json: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut options = self.profile.options()?;
        options.discard_pages = self.discard_pages;
        let gate = self.state.open_to_write(options)?.gate().clone();
        gate.dangerous_allow_private(self.allow_private)?;
        let mut session = Session { gate, permits: BTreeMap::new(), issued: 0 };
        let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
        for number in 1.. {
            let mut line = Vec::new();
            let limit = LINE_MEBIBYTES << 20;
            let Line { id, request } =
                match input.by_ref().take(limit).read_until(b'\n', &mut line)? {
                    0 => break,
                    length if length as u64 == limit && !line.ends_with(b"\n") => {
                        input.skip_until(b'\n')?;
                        let message =
                            format!("it is longer than the limit of {LINE_MEBIBYTES} MiB");
                        Line { id: None, request: Err(invalid(message)) }
                    }
                    _ => match Line::read(&line) {
                        Some(line) => line,
                        None => continue,
                    },
                };
            let answer = request.and_then(|request| session.answer(request));
            let mut reply = answer.unwrap_or_else(|error| reply::error(&error, number));
            reply["format"] = request::FORMAT.into();
            if let Some(id) = id {
                reply["id"] = id;
            }
            writeln!(output, "{}", printable_json(reply.to_string()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

struct Session {
    gate: Gate,
    /// Those that are out, by their numbers.
    permits: BTreeMap<u64, Permit>,
    issued: u64,
}

impl Session {
    fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Ask { url } => match self.gate.ask(&url)? {
                Verdict::Go(permit) => self.hand_out(permit),
                Verdict::Wait(wait) => reply::wait(&wait),
                Verdict::No(reasons) => reply::no(&reasons),
            },
            Request::Recheck {} => match self.gate.recheck()? {
                Some(permit) => self.hand_out(permit),
                None => json!({"verdict": "none"}),
            },
            Request::Pending {} => json!({"urls": self.gate.pending()?}),
            Request::IsPrivate { address } => json!({"private": host::is_private(address)}),
            Request::BodyLimit { permit, status, headers } => {
                let permit = self.permits.get(&permit).ok_or_else(|| unknown(permit))?;
                json!({"body_limit": permit.body_limit(status, headers)})
            }
            // A line that cannot be used leaves its permit open.
            Request::Finish(answer) => self.finish(answer.permit, answer.response()?)?,
            Request::Fail { permit, cause, kind, connection } => {
                let response = Response::of_fault(kind.as_deref().unwrap_or("failed"), cause)?;
                self.finish(permit, request::over(response, connection))?
            }
        })
    }

    fn finish(&mut self, number: u64, response: Response) -> Result<Value> {
        let permit = self.permits.remove(&number).ok_or_else(|| unknown(number))?;
        Ok(reply::outcome(&permit.finish_within(response, PATIENCE)?))
    }

    fn hand_out(&mut self, permit: Permit) -> Value {
        while self.permits.len() >= OPEN_PERMITS
            && let Some(oldest) =
                self.permits.first_entry().filter(|it| it.get().timeout().is_zero())
        {
            drop(oldest.remove());
        }
        self.issued += 1;
        let reply = reply::go(self.issued, &permit);
        self.permits.insert(self.issued, permit);
        reply
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

fn unknown(permit: u64) -> Error {
    invalid(format!("permit {permit} is not open"))
}
