//! Writing out what a state holds.

mod anchors;
mod backlog;
mod cases;
mod find;
mod log;
mod status;
mod warc;

pub use backlog::Backlog;
pub(crate) use backlog::backlog;
pub use cases::{OpenCase, OpenItem, Pending};
pub use find::Searched;
pub(crate) use find::find;
pub(crate) use log::log;
pub(crate) use status::status;
pub use status::{Status, Waiting};
pub(crate) use warc::warc;

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};
use std::io::Write;

use knigge_policy::erasure::Coverage;
use knigge_policy::{Page, Timestamp, Url, host};

use crate::commit::State;
use crate::commit::{host_cipher, original_of, read_page, sites_under, standing_opt_out};
use crate::error::{Error, Result};
use crate::keys::{Cipher, Keyring};
use crate::store::tasks::{self, Choice, Id, Phase, Row};
use crate::store::{Db, Mode, erasures, host_keys, orders, pages, removals};
use crate::upgrade;

/// A page names no more of its copies, of which a trap makes thousands.
const MAX_COPIES: usize = 1000;
/// How many tasks are in memory at once.
const BATCH: u64 = 1000;

/// Which part of a state to export. The default is all of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// A hostname, typed as [`host::parse_hostname`] reads it, with the hosts under it.
    pub host: Option<String>,
    /// The first instant to include.
    pub since: Option<Timestamp>,
    /// The last instant to include.
    pub until: Option<Timestamp>,
}

/// A [`Filter`] that has been checked.
struct Selection {
    hostname: Option<String>,
    since: Timestamp,
    until: Timestamp,
}

impl Selection {
    fn new(filter: &Filter) -> Result<Self> {
        let (since, until) =
            (filter.since.unwrap_or(Timestamp::MIN), filter.until.unwrap_or(Timestamp::MAX));
        if since > until {
            return Err(Error::invalid(format!(
                "the period ends ({until:.0}) before it starts ({since:.0})"
            )));
        }
        Ok(Self {
            hostname: filter.host.as_deref().map(host::parse_hostname).transpose()?,
            since,
            until,
        })
    }

    /// The sites to look in. `None` stands for all.
    fn sites(&self, db: &mut Db) -> Result<Option<BTreeSet<String>>> {
        self.hostname.as_deref().map(|hostname| sites_of(db, hostname)).transpose()
    }

    fn has(&self, hostname: &str) -> bool {
        self.hostname.as_deref().is_none_or(|parent| host::is_within(hostname, parent))
    }
}

/// The sites that hold anything of a hostname or of those under it, under whichever suffix list
/// they got it.
fn sites_of(db: &mut Db, hostname: &str) -> Result<BTreeSet<String>> {
    let (mut sites, own) = (sites_under(db, hostname, true)?, host::site(hostname));
    // Once a host is erased, only its opt-out tells where it was.
    let erasures = erasures::all(db)?;
    let below =
        erasures.iter().filter(|erasure| host::is_within(erasure.opt_out().hostname(), hostname));
    sites.extend(below.map(|erasure| erasure.site().into()));
    let above = erasures
        .iter()
        .filter(|it| it.opt_out().covers(hostname) && host::is_within(hostname, it.site()));
    sites.extend(above.map(|erasure| erasure.site()).max_by_key(|site| site.len()).map(Into::into));
    sites.insert(own.into());
    Ok(sites)
}

fn write_line(out: &mut impl Write, line: &str) -> Result<()> {
    writeln!(out, "{line}").map_err(Error::output)
}

pub(crate) fn pages(state: &mut State, filter: &Filter, mut out: impl Write) -> Result<u64> {
    each_page(state, filter, |line| write_line(&mut out, line))
}

pub(crate) fn removals(state: &mut State, filter: &Filter, mut out: impl Write) -> Result<u64> {
    let (selection, mut count) = (Selection::new(filter)?, 0);
    upgrade::catch_up_if_possible(state)?;
    let period = (selection.since, selection.until);
    let mut write = |notice: removals::Row| write_line(&mut out, &notice.line).map(|()| count += 1);
    state.db.transaction(Mode::Read, |db| {
        let Some(sites) = selection.sites(db)? else {
            return removals::each(db, None, period, write);
        };
        let mut chosen = Vec::new();
        for site in sites {
            chosen
                .extend(removals::choose(db, &site, period, |notice| selection.has(&notice.host))?);
        }
        chosen.sort_by(|a, b| (a.at, &a.line).cmp(&(b.at, &b.line)));
        chosen.into_iter().try_for_each(&mut write)
    })?;
    Ok(count)
}

/// Visits the line of each selected page that may be passed on.
fn each_page(
    state: &mut State,
    filter: &Filter,
    mut visit: impl FnMut(&str) -> Result<()>,
) -> Result<u64> {
    let mut withheld = 0;
    let stored = each_stored(state, filter, |line, is_restricted| {
        withheld += u64::from(is_restricted);
        if is_restricted { Ok(()) } else { visit(line) }
    })?;
    Ok(stored - withheld)
}

/// Visits the line of each selected page, with whether it is restricted.
fn each_stored(
    state: &mut State,
    filter: &Filter,
    mut visit: impl FnMut(&str, bool) -> Result<()>,
) -> Result<u64> {
    let (selection, mut count) = (Selection::new(filter)?, 0);
    state.unlock()?;
    upgrade::catch_up_if_possible(state)?;
    let (db, keyring) = state.unlock()?;
    db.transaction(Mode::Read, |db| {
        let mut restricted = HashMap::<String, Coverage>::new();
        for orders::Row { site, saved } in orders::unfinished(db)? {
            restricted.entry(site).or_default().add(&saved);
        }
        for site in selection
            .sites(db)?
            .map_or_else(|| host_keys::sites(db), |sites| Ok(Vec::from_iter(sites)))?
        {
            let (listed, mut ciphers) =
                (pages::list(db, &site, selection.since, selection.until)?, HashMap::new());
            let mut copies = if listed.is_empty() { HashMap::new() } else { copies(db, &site)? };
            for page in listed.iter().filter(|page| selection.has(&page.host)) {
                let cipher = match ciphers.entry(&page.host) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(cipher_unless_blocked(db, keyring, &site, &page.host)?)
                    }
                };
                let Some(cipher) = cipher else { continue };
                if let Some(saved) = read_page(db, cipher, &site, page.id)? {
                    let copies = copies.remove(&page.id).unwrap_or_default();
                    let is_restricted = match restricted.get(&site) {
                        Some(coverage) => !coverage.of(Page::load(&saved)?.url()).is_empty(),
                        None => false,
                    };
                    visit(&Page::export(&saved, &Vec::from_iter(copies))?, is_restricted)?;
                    count += 1;
                }
            }
        }
        Ok(count)
    })
}

/// The addresses for which each stored page of a site stands.
fn copies(db: &mut Db, site: &str) -> Result<HashMap<Id, BTreeSet<Url>>> {
    let (mut copies, mut last) = (HashMap::<Id, BTreeSet<Url>>::new(), None);
    while let rows @ [.., end] = &tasks::after(db, site, Choice::Copies, last, BATCH)?[..] {
        for Row { task, .. } in rows.iter().filter(|row| row.phase != Phase::Refused) {
            let Some(original) = original_of(db, site, task)? else { continue };
            let known = copies.entry(original.id).or_default();
            if known.len() < MAX_COPIES && standing_opt_out(db, task.hostname())?.is_none() {
                known.insert(task.url().clone());
            }
        }
        last = Some(end.id);
    }
    Ok(copies)
}

/// A host that has opted out may have pages left: an erasure can be under way, or wait for an
/// upgrade.
fn cipher_unless_blocked(
    db: &mut Db,
    keyring: &Keyring,
    site: &str,
    hostname: &str,
) -> Result<Option<Cipher>> {
    if standing_opt_out(db, hostname)?.is_some() {
        return Ok(None);
    }
    let cipher = host_cipher(db, keyring, site, hostname)?;
    cipher.map(Some).ok_or_else(|| Error::damaged(format!("the key of {hostname} is missing")))
}
