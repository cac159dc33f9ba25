//! The log as a whole: whether it is intact, and what it lacks.

mod anchor;
mod erased;
mod upkeep;

use std::collections::BTreeSet;
use std::io;

use knigge_policy::Timestamp;
use knigge_policy::log::{Digest, Event as Logged, PublicKey, Replayed, is_site};
use serde::Serialize;

use crate::output::Findings;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};
use crate::source::Filter;
use crate::verify::{Fault, Seen};
use crate::wording::Lang;
pub use anchor::Anchor;
use erased::Blanks;

/// The most faults of a kind, and sites whose replay differs, that are listed.
const MAX_FAULTS: usize = 20;

#[derive(Default, Serialize)]
pub struct Log {
    pub intact: bool,
    /// Whether it holds every site.
    pub complete: bool,
    pub public_key: Option<PublicKey>,
    /// Whether that is the key which was given with `--key`.
    pub key_confirmed: bool,
    /// Who vouches for the entries: the operator alone, an earlier export or a timestamp authority.
    pub rests_on: Vec<Anchor>,
    pub first_entry: Option<Timestamp>,
    pub signed: Option<Timestamp>,
    pub checkpoint: Option<Digest>,
    pub entries: u64,
    /// Erased entries that may lie within the selection.
    pub erased: u64,
    /// Those of them that went with single pages, and not after an opt-out.
    pub erased_with_pages: u64,
    /// Erased entries of other hosts that share a domain with the selection.
    pub erased_beside: u64,
    /// The time before which entries of the selection were dropped under `erasure.log`, if that
    /// reaches into the period.
    pub expired_before: Option<Timestamp>,
    /// Entries of the selection that a restore has lost.
    pub lost: u64,
    /// Entries of the selected sites that older rules decided differently.
    pub older_rules: u64,
    /// Entries that a later release wrote, and that this report could not read.
    pub later: u64,
    /// The latest comes first.
    pub upkeep: Table<upkeep::Row>,
    /// In English, as `verify` gives them.
    pub faults: Table<String>,
    pub back_dated: Table<String>,
    pub stamp_faults: Table<String>,
    pub replay_differences: Table<String>,
    /// Timestamp tokens that nobody asked to have checked.
    #[serde(skip)]
    pub unchecked_stamps: u64,
    #[serde(skip)]
    chain: Chain,
    /// Whether it was compared with an earlier export.
    #[serde(skip)]
    pub is_compared: bool,
    /// Whether it has the chain of a selected host.
    #[serde(skip)]
    has_site: bool,
    /// The selected chains in which the replay differs.
    #[serde(skip)]
    differing_sites: BTreeSet<String>,
}

/// Only its end tells whether a chain is selected, so its counts wait here.
#[derive(Default)]
struct Chain {
    blanks: Blanks,
    differences: u64,
    older_rules: u64,
    lost: u64,
}

impl Chain {
    fn see(&mut self, seen: &Seen<'_>, filter: &Filter) {
        let Some(record) = seen.record else { return self.blanks.add_blank(seen.seq) };
        self.differences += u64::from(matches!(seen.replayed, Replayed::Differs(_)));
        self.older_rules += u64::from(matches!(seen.replayed, Replayed::OlderRules(_)));
        self.blanks.add_record(record, filter);
        if let Logged::Recovered(recovery) = record.event()
            && is_site(seen.site)
            && filter.overlaps(recovery.lost_since.unwrap_or_default(), recovery.signed)
        {
            self.lost = self.lost.saturating_add(recovery.lost);
        }
    }
}

impl Log {
    /// The time for which it has every request to the selection.
    pub fn covered(&self) -> Option<(Timestamp, Timestamp)> {
        let is_whole =
            self.erased + self.lost + self.later == 0 && (self.complete || self.has_site);
        self.first_entry.max(self.expired_before).zip(self.signed).filter(|_| is_whole)
    }
}

impl Section for Log {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        match fact {
            Fact::Entry(seen) => self.chain.see(seen, &request.filter),
            Fact::ChainEnd { is_selected: false, .. } => self.chain = Chain::default(),
            Fact::ChainEnd { site, .. } => {
                let Chain { blanks, differences, older_rules, lost } =
                    std::mem::take(&mut self.chain);
                let [erased, with_pages, beside] = blanks.finish(&request.filter);
                self.erased_with_pages = self.erased_with_pages.saturating_add(with_pages);
                self.erased = self.erased.saturating_add(erased);
                self.erased_beside = self.erased_beside.saturating_add(beside);
                self.lost = self.lost.saturating_add(lost);
                self.older_rules += older_rules;
                self.has_site = true;
                self.replay_differences.count += differences;
                self.differing_sites.extend((differences > 0).then(|| site.into()));
            }
            _ => {}
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        let (End { request, audit, .. }, integrity) = (end, &end.audit.integrity);
        let messages = |faults: &Findings<Fault>| {
            let first = faults.listed.iter().take(MAX_FAULTS);
            Table::first_of(faults.count, first.map(|fault| fault.message.clone()).collect())
        };
        let upkeep = audit
            .upkeep
            .iter()
            .rev()
            .map(|upkeep| upkeep::row(upkeep, &request.calendar))
            .collect();
        // A report on one site neither names another nor depends on its replay.
        let ours = audit
            .replay
            .differences
            .listed
            .iter()
            .filter(|difference| self.differing_sites.contains(&difference.place.site));
        let ours = ours.map(|difference| {
            format!("{} #{}: {}", difference.place.site, difference.place.seq, difference.message)
        });
        self.replay_differences.listed = ours.take(MAX_FAULTS).collect();
        let expired =
            audit.expired.iter().filter(|it| is_site(&it.site) && request.takes_site(&it.site));
        let expired_before = expired.map(|it| it.expiry.before()).max();
        *self = Self {
            expired_before: expired_before.filter(|it| request.filter.since < Some(*it)),
            stamp_faults: messages(&integrity.stamps.faults),
            unchecked_stamps: if integrity.stamps.checked { 0 } else { integrity.stamps.tokens },
            intact: integrity.is_intact(),
            complete: integrity.complete,
            public_key: integrity.key,
            key_confirmed: integrity.pinned,
            rests_on: Anchor::all(integrity),
            is_compared: integrity.compared.is_some(),
            first_entry: audit.period.map(|period| period.0),
            signed: integrity.signed,
            checkpoint: integrity.checkpoint,
            entries: audit.entries,
            later: audit.later,
            upkeep: Table::new(upkeep, request.max_rows()),
            faults: messages(&integrity.faults),
            back_dated: messages(&integrity.back_dated),
            ..std::mem::take(self)
        };
        // These name the sites at which a check has failed, which may be other publishers'.
        let (is_case, is_site) = (request.case.is_some(), request.filter.host.is_some());
        let compared = is_site && self.is_compared;
        let tables = [
            (compared, &mut self.faults),
            (compared, &mut self.back_dated),
            (is_site, &mut self.stamp_faults),
            (false, &mut self.replay_differences),
        ];
        for (_, table) in tables.into_iter().filter(|it| it.0 || is_case) {
            let hint = "`knigge-audit verify` with the same options has the details";
            table.listed = Vec::from_iter((table.count > 0).then(|| hint.into()));
        }
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        row! { sheet, "log",
            result = if self.intact { "intact" } else { "damaged" }, count = self.entries,
            name = if self.complete { "complete" } else { "extract" }, time_utc = self.first_entry,
            until_utc = self.signed, quotes = self.checkpoint,
        }
        row! { sheet, "key",
            result = if self.key_confirmed { "confirmed" } else { "unconfirmed" },
            quotes = self.public_key,
        }
        row!(sheet, "erased", count = self.erased);
        for fault in sheet.listed("faults", &self.faults)? {
            row!(sheet, "fault", text = fault);
        }
        for fault in sheet.listed("back_dated", &self.back_dated)? {
            row!(sheet, "back_dated", text = fault);
        }
        for fault in sheet.listed("stamp_faults", &self.stamp_faults)? {
            row!(sheet, "stamp_fault", text = fault);
        }
        if let Some(before) = self.expired_before {
            row!(sheet, "expired", until_utc = before);
        }
        for upkeep in sheet.listed("upkeep", &self.upkeep)? {
            row!(sheet, "upkeep", time_utc = upkeep.upkeep.at, text = upkeep.text);
        }
        for difference in sheet.listed("replay_differences", &self.replay_differences)? {
            row!(sheet, "replay_difference", text = difference);
        }
        Ok(())
    }

    template!(Template for Log, "report/sections/log/log.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("log", lang.pick("The log", "Protokoll")))
    }
}
