//! Verifying an exported log in one streaming pass: that it is intact, that it replays, and that it
//! kept the promises.

mod against;
mod dating;
mod earlier;
mod integrity;
mod outcome;
mod promised;
mod render;
mod render_settings;
mod retention;
#[cfg(test)]
#[path = "../../tests/simulator/mod.rs"]
pub(crate) mod simulator;
mod stamps;
mod upkeep;
mod versions;
mod weaker;

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

use anyhow::Context;
use knigge_policy::log::{
    Digest, Entry, Event, Item, PROFILE_CHAIN, PublicKey, Reader, Record, Replay, Replayed, is_site,
};
use knigge_policy::{Profile, Revision, printable};

pub use crate::output::Findings;
pub use crate::promises::{Amount, Case, Conduct, Counters, Erasure, Measure, Ordered, Promise};
use crate::promises::{Checker, OptOuts, Timeline};
use crate::source::{self, Chain, Line};
pub use crate::source::{Files, Filter, Place};
use against::Earlier;
pub use integrity::{EarlierExport, Fault, Integrity};
pub use outcome::{Audit, Difference, Expired, Replays, Used};
pub use promised::Promised;
use promised::Standards;
pub(crate) use render::{json, text};
use stamps::StampCheck;
pub use stamps::{Authority, Stamps};
pub use upkeep::{Change, Upkeep};
use versions::Versions;
pub use weaker::{InForce, Settings, Weaker};

/// What to verify a log with.
#[derive(Default)]
pub struct Options {
    /// The operator's key. Without it, the log is only checked against the key that it names
    /// itself.
    pub key: Option<PublicKey>,
    /// An earlier export, of which nothing may have been rewritten.
    pub against: Option<Box<dyn Read>>,
    /// The timestamp authority whose tokens the log must hold. Without it, none is checked.
    pub authority: Option<Authority>,
    /// The profile by which conduct is judged, in place of the logged ones.
    pub promised: Option<Promised>,
    /// The part of the log whose conduct is judged. Integrity and replay always cover all of it.
    pub filter: Filter,
    /// Whether an entry that older rules decided differently is a finding.
    pub strict: bool,
}

/// One entry, as [`audit`] passes it by. Entries come chain by chain, and in order within each.
#[derive(Debug)]
pub struct Seen<'a> {
    /// The name of its chain.
    pub site: &'a str,
    /// Its number in the chain.
    pub seq: u64,
    /// What it says, unless it was erased.
    pub record: Option<&'a Record>,
    /// The profile in force, unless the entry was erased or the log lacks it.
    pub profile: Option<&'a Arc<Profile>>,
    /// What the checker measured at it, whatever the filter.
    pub measures: &'a [Measure],
    /// The control files of its chain, by digest.
    pub files: &'a Files,
    /// What its replay came to.
    pub replayed: &'a Replayed,
}

/// Reads an exported log once, shows each entry to `visit`, and gives the three results.
///
/// # Errors
/// If a file cannot be read, is no log, has a later format or exceeds a limit. Damage is a finding,
/// not an error.
pub fn audit(
    log: impl Read,
    options: Options,
    mut visit: impl FnMut(&Seen<'_>) + Send,
) -> anyhow::Result<Audit> {
    let earlier = options.against.map(Earlier::read).transpose().context("the earlier log")?;
    let mut pass = Pass { earlier, filter: options.filter, ..Pass::default() };
    pass.stamps = StampCheck::new(options.authority);
    pass.audit.replay.strict = options.strict;
    pass.standards.promised = options.promised;
    let mut replay = Replay::default();
    let judge = |line: &Line, reader: &Mutex<Reader>| pass.take(line, reader, &mut visit);
    let reader = source::read(log, |item| replay.step(item), judge)?;
    pass.finish(reader, options.key)
}

#[derive(Default)]
struct Pass {
    filter: Filter,
    earlier: Option<Earlier>,
    stamps: StampCheck,
    profiles: BTreeMap<Digest, Arc<Profile>>,
    standards: Standards,
    versions: Versions,
    chain: Chain,
    /// Whether the chain has had a difference.
    has_differed: bool,
    has_differed_by_older_rules: bool,
    timeline: Timeline,
    checker: Checker,
    expiries: retention::Expiries,
    opt_outs: OptOuts,
    audit: Audit,
}

impl Pass {
    fn take(
        &mut self,
        Line { item, faults, replayed }: &Line,
        reader: &Mutex<Reader>,
        visit: &mut impl FnMut(&Seen<'_>),
    ) -> anyhow::Result<()> {
        self.note_faults(faults);
        self.stamps.take(item, reader, &self.audit.upkeep);
        match item {
            Item::Profile(digest, profile) => {
                drop(self.profiles.insert(*digest, profile.clone().into()))
            }
            Item::Site(name) => {
                self.close_chain(&source::locked(reader));
                self.audit.sites += u64::from(is_site(name));
                if let Some(earlier) = &mut self.earlier {
                    earlier.open(name)?;
                }
                self.chain = Chain::new(name.clone());
            }
            &Item::Expired(expiry) => {
                self.earlier.iter_mut().for_each(|earlier| earlier.expire(expiry));
                self.checker.expire(expiry);
                self.audit.expired.push(Expired { site: self.chain.site.clone(), expiry });
            }
            Item::File(digest, bytes) => self.chain.add_file(*digest, bytes.clone())?,
            Item::Entry(entry) => self.take_entry(entry, replayed, visit),
            Item::Later(entry) => {
                (self.audit.entries, self.audit.later) =
                    (self.audit.entries + 1, self.audit.later + 1);
                self.earlier.iter_mut().for_each(|earlier| earlier.compare_bytes(entry));
                self.checker.lose_sight();
            }
            _ => {}
        }
        Ok(())
    }

    fn take_entry(
        &mut self,
        entry: &Entry,
        replayed: &Replayed,
        visit: &mut impl FnMut(&Seen<'_>),
    ) {
        let (site, seq, files, audit) =
            (self.chain.site.as_str(), entry.seq(), &self.chain.files, &mut self.audit);
        audit.entries += 1;
        if let Some(earlier) = &mut self.earlier {
            earlier.compare(entry);
        }
        let Some(record) = entry.record() else {
            audit.erased += 1;
            return visit(&Seen {
                site,
                seq,
                record: None,
                profile: None,
                measures: &[],
                files,
                replayed,
            });
        };
        let place = || Place::of(site, seq, record);
        // Once the states differ, so do most later entries, and only the first shows the cause.
        let differ = |findings: &mut Findings<Difference>, has_differed: &mut bool, how: &str| {
            if std::mem::replace(has_differed, true) {
                findings.count += 1;
            } else {
                findings.add(|| Difference {
                    place: place(),
                    message: printable(&source::shortened(how)).into(),
                });
            }
        };
        match replayed {
            Replayed::Same => audit.replay.same += 1,
            Replayed::Unknown => audit.replay.unknown += 1,
            Replayed::Differs(how) => {
                differ(&mut audit.replay.differences, &mut self.has_differed, how)
            }
            Replayed::OlderRules(how) => {
                differ(&mut audit.replay.older_rules, &mut self.has_differed_by_older_rules, how)
            }
            _ => {}
        }
        let profile = self.profiles.get(&record.profile());
        audit.note(record, profile);
        if let Some(fault) = profile.and_then(|profile| self.expiries.fault(record, profile)) {
            audit.integrity.fault(format!("entry {seq} of {site} {fault}"));
        }
        if site == PROFILE_CHAIN {
            audit.upkeep.extend(Upkeep::of(record));
            if matches!(record.event(), Event::Upgraded { from, .. } if *from == Revision::FIRST) {
                self.timeline.first_rules_until = record.at();
            }
        }
        let (measures, hides_source) = profile.map_or((&[][..], None), |logged| {
            let standard = self.standards.of(site, record.profile(), logged);
            if self.versions.see(site, record, logged, &self.filter) && site != PROFILE_CHAIN {
                audit.conduct.note_promises(standard, source::hostname_or(site, record));
            }
            let (ours, theirs) = (logged.identity(), standard.identity());
            self.checker.names_other_agent =
                ours != theirs && ours.signature_agent() != theirs.signature_agent();
            self.checker.step(site, seq, record, standard, files);
            (self.checker.measures(), self.checker.hides_source)
        });
        if self.filter.takes(source::hostname_or(site, record), record.at()) {
            audit.conduct.requests += u64::from(source::is_permission(record));
            measures.iter().for_each(|measure| audit.conduct.add(*measure, place));
            if let Some(needs) = hides_source {
                audit.conduct.leave_open(Promise::Address, needs);
            }
        }
        visit(&Seen { site, seq, record: Some(record), profile, measures, files, replayed });
    }

    fn close_chain(&mut self, reader: &Reader) {
        self.versions.close_chain(&self.chain.site, self.standards.promised.as_ref());
        if self.timeline.signed.is_empty() {
            self.timeline.signed =
                reader.checkpoints().iter().map(|checkpoint| checkpoint.at()).collect();
        }
        let signed = reader.checkpoints().last().map(|last| last.at()).unwrap_or_default();
        std::mem::replace(&mut self.checker, Checker::new(self.timeline.clone()))
            .finish(signed, &mut self.opt_outs);
        (self.has_differed, self.has_differed_by_older_rules, self.expiries) = Default::default();
    }

    fn note_faults(&mut self, faults: &[knigge_policy::Error]) {
        for fault in faults {
            self.audit
                .integrity
                .faults
                .add(|| Fault { line: fault.line(), message: fault.to_string() });
        }
    }

    fn finish(mut self, mut reader: Reader, pinned: Option<PublicKey>) -> anyhow::Result<Audit> {
        self.note_faults(&reader.take_faults());
        self.close_chain(&reader);
        let integrity = &mut self.audit.integrity;
        let last = reader.checkpoints().last();
        integrity.stamps = self.stamps.finish(&reader, &self.audit.upkeep);
        integrity.key = reader.public_key();
        integrity.pinned = pinned.is_some() && pinned == integrity.key;
        integrity.complete = reader.is_complete();
        integrity.checkpoints = reader.checkpoints().len() as u64;
        integrity.last_number = last.map_or(0, |last| last.number());
        (integrity.signed, integrity.checkpoint) =
            last.map(|last| (last.at(), last.digest())).unzip();
        if let Some(pinned) = pinned.filter(|_| !integrity.pinned) {
            integrity.fault(format!("the log is not signed with the given key, {pinned}"));
        }
        let added = self.earlier.map(|earlier| earlier.finish(&reader, integrity));
        let added = added.transpose()?.unwrap_or_default();
        dating::judge(&mut self.audit, reader.checkpoints(), &added);
        self.opt_outs.judge(&self.filter, &mut self.audit.conduct);
        let last_profile = self.audit.profiles.iter().max_by_key(|used| used.last);
        if let Some(used) = last_profile {
            let standard =
                self.standards.promised.as_ref().map_or(&*used.profile, Promised::profile);
            self.audit.conduct.state_limits(self.filter.conduct(standard));
        }
        self.audit.settings = self.versions.finish(self.standards.promised);
        Ok(self.audit)
    }
}
