//! The crawler's part of the summary of training content under Article 53(1)(d) AI Act: sections
//! 2.3 and 3.1 of the Commission's template.
//!
//! In the one pass that verifies the log, `pages` works out what is stored and `conducts` notes the
//! profiles in force. `answers` and `caveats` put both into words.

mod answers;
mod caveats;
mod conducts;
mod forms;
mod pages;
mod tally;
#[cfg(test)]
mod tests;

use std::io::Read;

use knigge_policy::Timestamp;
use knigge_policy::log::{Digest, PublicKey};
use serde::Serialize;

use crate::output::Table;
use crate::report::Calendar;
use crate::source::{Filter, Period};
use crate::verify;
use crate::wording::Lang;
use answers::{Answer, Writer};
use caveats::Caveat;
use conducts::Conducts;
pub(crate) use forms::Format;
use pages::Pages;
use tally::{Amount, Share};

/// The version of the JSON and the CSV.
const FORMAT: u32 = 1;
/// The most domains in the HTML.
const MAX_ROWS: usize = 5000;

pub(crate) struct Request {
    pub filter: Filter,
    pub key: Option<PublicKey>,
    pub calendar: Calendar,
    pub is_sme: bool,
    pub format: Format,
}

#[derive(Serialize)]
pub(crate) struct Summary {
    format: u32,
    lang: Lang,
    crawlers: Vec<String>,
    /// Whether a profile in force declared AI training.
    trains: bool,
    /// Whether the log passed all three checks.
    verified: bool,
    checkpoint: Option<Digest>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// When the first and the last of the counted pages were collected.
    period: Period,
    pub caveats: Vec<Caveat>,
    answers: Vec<Answer>,
    total: Amount,
    /// How many domains have a page that counts.
    all_domains: u64,
    /// The list to publish. In the CSV, it is the rows whose `section` is `domain`.
    domains: Table<Share>,
    languages: Vec<Share>,
    media_types: Vec<Share>,
}

impl Summary {
    pub fn read(log: impl Read, request: &Request) -> anyhow::Result<Self> {
        let Request { filter, key, calendar, .. } = request;
        let (mut pages, mut conducts) = (Pages::new(filter), Conducts::default());
        let options = verify::Options { key: *key, filter: filter.clone(), ..Default::default() };
        let audit = verify::audit(log, options, |seen| {
            pages.take(seen);
            conducts.take(seen, filter);
        })?;
        let stock = pages.finish(conducts.trains());
        let all_domains = stock.counted.domains.len();
        let top = tally::top(all_domains, request.is_sme);
        let writer = Writer { request, audit: &audit, conducts: &conducts, stock: &stock, top };
        let mut domains = tally::ranked(&stock.counted.domains);
        domains.truncate(top);
        Ok(Self {
            format: FORMAT,
            lang: calendar.lang,
            crawlers: conducts.tokens.iter().cloned().collect(),
            trains: conducts.trains(),
            verified: audit.passed(),
            checkpoint: audit.integrity.checkpoint,
            since: filter.since,
            until: filter.until,
            period: stock.counted.period,
            caveats: writer.caveats(),
            answers: writer.answers(),
            total: stock.counted.total,
            all_domains: all_domains as u64,
            domains: Table::new(
                domains,
                if request.format == Format::Html { MAX_ROWS } else { top },
            ),
            languages: tally::ranked(&stock.counted.languages),
            media_types: tally::ranked(&stock.counted.media_types),
        })
    }
}
