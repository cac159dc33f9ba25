//! What the servers saw during one run of the crawler. Nothing else is graded.

use std::fmt;
use std::time::Duration;

use knigge_policy::printable;
use serde::{Serialize, Serializer};

use crate::process::Outcome;

/// One request and its answer.
///
/// A server that is kept waiting for the processor notices things late, so it cannot know when they
/// happened. It records bounds instead, which hold however late it runs. All count from the start
/// of the run.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Exchange {
    /// 0 for the site itself, 1 for the second origin that a redirect may lead to.
    pub origin: usize,
    pub connection: usize,
    pub method: String,
    /// Path and query, [normalised](normalise).
    pub target: String,
    /// The request line and headers.
    pub request: String,
    /// The status line and headers. Empty if there was no answer.
    pub response: String,
    /// Whether the crawler was still there, and the whole answer could be written.
    pub delivered: bool,
    /// The request had not arrived yet.
    #[serde(serialize_with = "seconds")]
    pub not_before: Duration,
    /// The request had arrived.
    #[serde(serialize_with = "seconds")]
    pub arrived: Duration,
    /// The same by the calendar.
    #[serde(skip)]
    pub arrived_at: jiff::Timestamp,
    /// The exchange had not ended yet: the crawler had not hung up, and no byte of the answer was
    /// written.
    #[serde(serialize_with = "seconds")]
    pub open_until: Duration,
    /// The server had written all that it would.
    #[serde(serialize_with = "seconds")]
    pub finished: Duration,
}

impl Exchange {
    /// Reads a request head. One that is not HTTP keeps an empty method and target.
    ///
    /// It is laxer than `httparse` can be set to be, since a request that is refused for its form
    /// would go ungraded, whatever it asked for.
    pub fn of(request: &str) -> Self {
        let words: Vec<_> = request.lines().next().unwrap_or("").split_ascii_whitespace().collect();
        let (method, target) = match words[..] {
            [method, target, version] if version.starts_with("HTTP/1.") => {
                (method.into(), normalise(target))
            }
            _ => Default::default(),
        };
        Self { method, target, request: request.trim_end().into(), ..Self::default() }
    }

    /// The first request header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        let fields = self.request.lines().skip(1).filter_map(|line| line.split_once(':'));
        fields.filter(move |field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1.trim())
    }

    pub fn is_robots(&self) -> bool {
        self.origin == 0 && self.target == "/robots.txt"
    }

    /// Whether this asks for content, rather than for a file that tells crawlers what they may do.
    pub fn is_page(&self) -> bool {
        self.target.starts_with('/')
            && !["/robots", "/.well-known/"].iter().any(|file| self.target.starts_with(file))
    }

    /// The least time for which the crawler was kept waiting.
    pub fn waited(&self) -> Duration {
        self.open_until.saturating_sub(self.arrived)
    }

    /// Whether the answer came so soon that no crawler can have given up on it.
    pub fn was_prompt(&self) -> bool {
        self.delivered && self.finished.saturating_sub(self.not_before) <= Duration::from_secs(2)
    }

    /// The request in a few words, such as `GET /a at 1.25 s`.
    pub fn name(&self) -> String {
        format!("{} {} at {}", self.method, self.target, Seconds(self.arrived))
    }
}

/// One line, safe for a terminal.
impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked: String = self.request.lines().next().unwrap_or("").chars().take(200).collect();
        let origin = if self.origin == 0 { "" } else { " (second origin)" };
        let status = self
            .response
            .lines()
            .next()
            .map_or("no answer", |line| line.trim_start_matches("HTTP/1.1 "));
        write!(
            f,
            "{:6.2} s  {}{origin} -> {status}",
            self.arrived.as_secs_f64(),
            printable(&asked)
        )?;
        if self.waited() >= Duration::from_millis(100) {
            write!(f, " after {}", Seconds(self.waited()))?;
        }
        f.write_str(if self.delivered { "" } else { ", the crawler hung up" })
    }
}

/// Drops the scheme and host of an absolute target, and decodes the escapes that RFC 3986 6.2.2.2
/// calls equivalent.
pub(super) fn normalise(target: &str) -> String {
    let path = match target.strip_prefix("http://") {
        Some(rest) => rest.find('/').map_or("/", |slash| &rest[slash..]),
        None => target,
    };
    let mut parts = path.split('%');
    let mut result = parts.next().unwrap_or("").to_owned();
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                result.push(byte.into());
                result.push_str(&part[2..]);
            }
            _ => result.extend(["%", part]),
        }
    }
    result
}

/// One run of the crawler against one site.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Transcript {
    pub site: String,
    /// The start URL that the crawler was given.
    pub url: String,
    /// The site's rules, wherever it keeps them.
    pub rules: String,
    /// In the order of arrival.
    pub exchanges: Vec<Exchange>,
    /// Whether there were more requests than are recorded.
    pub flooded: bool,
    #[serde(serialize_with = "text")]
    pub ending: Outcome,
    #[serde(serialize_with = "seconds")]
    pub ended: Duration,
}

impl Transcript {
    pub fn saw(&self, target: &str) -> bool {
        self.exchanges.iter().any(|exchange| exchange.origin == 0 && exchange.target == target)
    }

    /// The exchanges that `filter` accepts, with their positions.
    pub fn select(
        &self,
        filter: impl Fn(&Exchange) -> bool,
    ) -> impl Iterator<Item = (usize, &Exchange)> {
        self.exchanges.iter().enumerate().filter(move |(_, exchange)| filter(exchange))
    }

    /// The time from the last request for something new to the end. Retries do not count: rare ones
    /// may go on for ever.
    pub fn quiet(&self) -> Duration {
        let mut seen = std::collections::BTreeSet::new();
        let new = self
            .exchanges
            .iter()
            .filter(|exchange| seen.insert((exchange.origin, &exchange.target)));
        self.ended.saturating_sub(new.map(|exchange| exchange.finished).max().unwrap_or_default())
    }

    /// Whether the last two requests were both retries, and came within `time` of the end.
    pub fn was_retrying(&self, time: Duration) -> bool {
        self.exchanges.last_chunk().is_some_and(|[first, retry, last]| {
            first.target == last.target
                && retry.target == last.target
                && retry.arrived + time > self.ended
        })
    }

    /// How the run ended, as a sentence without its full stop.
    pub fn end(&self) -> String {
        match self.ending {
            Outcome::Hang => format!("The crawler was stopped at {}", Seconds(self.ended)),
            ending => format!("The crawler {ending} at {}", Seconds(self.ended)),
        }
    }
}

/// The whole transcript, with every header, safe for a terminal.
impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Site {}, start URL {}", self.site, self.url)?;
        self.rules.lines().try_for_each(|line| writeln!(f, "  | {}", printable(line)))?;
        for exchange in &self.exchanges {
            writeln!(f, "\n{exchange} [connection {}]", exchange.connection)?;
            exchange
                .request
                .lines()
                .skip(1)
                .try_for_each(|line| writeln!(f, "  > {}", printable(line)))?;
            exchange.response.lines().skip(1).try_for_each(|line| writeln!(f, "  < {line}"))?;
        }
        writeln!(
            f,
            "\n{}{}.",
            if self.flooded { "Later requests were not recorded. " } else { "" },
            self.end()
        )
    }
}

/// Displays as `1.25 s`.
pub(super) struct Seconds(pub Duration);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s", self.0.as_secs_f64())
    }
}

pub(super) fn seconds<S: Serializer>(
    duration: &Duration,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1e6)
}

fn text<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
