//! Lays a publisher's access log beside our own log, request by request.
//!
//! Whether promises were kept is left to the report on that site.

mod addresses;
mod offset;
mod ours;
mod pairs;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use knigge_policy::{Connection, Timestamp};
use serde::Serialize;

use crate::output::Table;
use crate::source::{self, Evidence, Inventory, Observed, Period};
use crate::wording::labelled;
pub use offset::Offset;
pub use ours::Ours;
use ours::{Index, Sent};

/// How far apart a line and its request may be once the offset is taken off, since clocks drift.
const TOLERANCE: i64 = 10_000_000;

/// So many of our logged addresses are listed.
const MAX_ADDRESSES: usize = 20;

labelled! {
    /// Who sent a request that only the publisher's log has. It is `unknown` if we know no address
    /// of ours for certain, if the line's was ours only at another time, or if it may be a proxy's,
    /// since requests in both logs come from it too. It is `not_covered` outside the time of our
    /// log, or where the site's entries are erased, lost or not in the export.
    Sender {
        Impostor "impostor" "Not from an address of the crawler: someone else, under its name"
            "Von keiner Adresse des Crawlers: ein Dritter unter dessen Namen";
        PastEngine "past_the_engine" "From an address of the crawler, but never logged by it"
            "Von einer Adresse des Crawlers, aber von ihm nicht protokolliert";
        Unknown "unknown" "Someone else under the crawler's name, or a request that was not logged"
            "Ein Dritter unter dem Namen des Crawlers oder eine nicht protokollierte Anfrage";
        Uncovered "not_covered" "The crawler's log does not cover it"
            "Vom Protokoll des Crawlers nicht abgedeckt";
    }
}

/// A request in our log.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    pub time: Timestamp,
    pub url: String,
    pub status: Option<u16>,
    /// Its number in the chain.
    pub entry: u64,
    pub connection: Option<Connection>,
    pub key_id: Option<Arc<str>>,
}

/// A request in the publisher's log. A stranger's address is no part of it.
#[derive(Debug, Clone, Serialize)]
pub struct Line {
    pub time: Timestamp,
    pub url: String,
    pub status: Option<u16>,
    pub file: String,
    /// Its number in the file, by which the publisher finds the sender's address.
    pub line: u64,
    pub from_published_address: Option<bool>,
    /// Its address, if our log shows that we have sent from it.
    pub from_logged_address: Option<IpAddr>,
    #[serde(skip)]
    pub is_ours: Option<bool>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Both {
    pub ours: Entry,
    pub theirs: Line,
}

#[derive(Debug, Clone, Serialize)]
pub struct OnlyTheirs {
    #[serde(flatten)]
    pub line: Line,
    pub sender: Sender,
}

/// Each table is in the order of time.
#[derive(Default, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub summary: Summary,
    pub in_both: Table<Both>,
    pub only_in_theirs: Table<OnlyTheirs>,
    pub only_in_ours: Table<Entry>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    /// `None` if too few requests show it. The clocks are then taken to agree.
    pub clock_offset: Option<Offset>,
    pub published_addresses: Vec<String>,
    /// Those that our log shows requests to have left from, as a site would see them.
    pub logged_addresses: Table<IpAddr>,
    /// Whether the log's addresses say who sent a line. Behind a proxy, none is ours.
    pub addresses_tell: bool,
    /// Requests in both logs that came from none of our addresses.
    pub in_both_from_elsewhere: u64,
    /// Requests in both logs with two different statuses.
    pub in_both_with_other_status: u64,
    /// The lines that only the publisher has, by their sender.
    pub senders: BTreeMap<Sender, u64>,
    /// Those of the requests that only we have which got no answer, and so may never have arrived.
    pub only_in_ours_unanswered: u64,
    /// Our requests before the first line of the publisher's log, or after its last.
    pub ours_outside_period: u64,
    /// Lines from our addresses under another name. They are only counted.
    pub other_names_from_our_addresses: u64,
}

/// `covered` is the time in which our log has every request to the host.
pub fn compare(
    ours: Ours,
    paths: &[PathBuf],
    covered: Period,
    max_rows: usize,
) -> anyhow::Result<(Comparison, Inventory)> {
    let (selection, index) = ours.finish()?;
    let Evidence { mut inventory, mut requests, .. } =
        source::read_others(paths, &selection, None)?;
    ensure!(
        inventory.forms().len() < 2,
        "the access logs have several formats, which may have recorded the same requests: compare \
         one at a time"
    );
    let mut votes = offset::Votes::new(&index);
    (inventory.left_out.duplicates, _) = requests.each(|request| {
        votes.add(&request);
        Ok(())
    })?;
    let clock_offset = votes.count();
    let offset = clock_offset.map_or(0, |it| it.micros);
    let partners = pairs::find(&index, &mut requests, offset)?;

    let mut comparison = Comparison::default();
    let (mut lines, mut places) = (vec![None; index.sent.len()], 0..);
    let addresses_tell = inventory.is_by_address && partners.addresses_tell();
    requests.each(|request| {
        if let Some(number) = places.next().and_then(|place| partners.of(place)) {
            lines[number] = Some(line(&request, &inventory));
            return Ok(());
        }
        let at = Timestamp::from_micros(request.time.latest_start().as_micros() - offset);
        // An address that our own requests came from is no stranger's, and one that was ours at
        // another time may be anyone's.
        let was_ours =
            request.from.period.is_some_and(|(from, until)| (from..=until).contains(&at));
        let tells =
            |is_ours: &bool| if *is_ours { was_ours } else { !partners.has_client(request.client) };
        let is_ours = request.from.is_ours.filter(tells).filter(|_| addresses_tell);
        let sender = match (is_ours, covered) {
            (Some(false), _) => Sender::Impostor,
            (Some(true), Some((first, last))) if (first..=last).contains(&at) => Sender::PastEngine,
            (None, Some((_, last))) if at <= last => Sender::Unknown,
            _ => Sender::Uncovered,
        };
        *comparison.summary.senders.entry(sender).or_default() += 1;
        let row = || OnlyTheirs { line: line(&request, &inventory), sender };
        comparison.only_in_theirs.add(max_rows, row);
        Ok(())
    })?;
    comparison.take_ours(&index, lines, &inventory, offset, max_rows);
    let summary = &mut comparison.summary;
    (summary.clock_offset, summary.addresses_tell) = (clock_offset, addresses_tell);
    summary.published_addresses = selection.addresses.ranges();
    selection
        .addresses
        .logged
        .keys()
        .for_each(|it| summary.logged_addresses.add(MAX_ADDRESSES, || *it));
    summary.other_names_from_our_addresses = inventory.disguised;
    Ok((comparison, inventory))
}

fn line(request: &Observed, inventory: &Inventory) -> Line {
    Line {
        time: request.time.at(),
        url: request.url.to_string(),
        status: request.answer.status(),
        file: inventory.name_of(request.file).into(),
        line: request.entry,
        from_published_address: request.from.is_published,
        from_logged_address: request.from.logged,
        is_ours: request.from.is_ours,
    }
}

impl Comparison {
    fn take_ours(
        &mut self,
        index: &Index,
        partners: Vec<Option<Line>>,
        inventory: &Inventory,
        offset: i64,
        max_rows: usize,
    ) {
        let is_within = |sent: &Sent| {
            inventory.period.is_some_and(|(first, last)| {
                let last = last + Duration::from_secs(1);
                sent.end + offset >= first.as_micros() && sent.start + offset < last.as_micros()
            })
        };
        let summary = &mut self.summary;
        for (sent, partner) in index.sent.iter().zip(partners) {
            match partner {
                Some(theirs) => {
                    // A cache between the two turns one of these into the other.
                    let differ = |(ours, theirs)| {
                        ours != theirs && !matches!((ours, theirs), (200, 304) | (304, 200))
                    };
                    let statuses = sent.status.zip(theirs.status);
                    summary.in_both_with_other_status += u64::from(statuses.is_some_and(differ));
                    summary.in_both_from_elsewhere += u64::from(theirs.is_ours == Some(false));
                    self.in_both.add(max_rows, || Both { ours: sent.entry(), theirs });
                }
                // Another host may have a log of its own.
                None if !sent.is_to_host => {}
                None if is_within(sent) => {
                    summary.only_in_ours_unanswered += u64::from(sent.status.is_none());
                    self.only_in_ours.add(max_rows, || sent.entry());
                }
                None => summary.ours_outside_period += 1,
            }
        }
    }
}
