//! How far one opt-out has come in one site.

use serde::{Deserialize, Serialize};

use super::{OptOut, Revocation};
use crate::base::clock::Marks;
use crate::base::json::is_default;
use crate::base::{Error, Timestamp, json};

/// The version of a saved [`Erasure`].
const FORMAT: u32 = 1;

/// Something that a store must do for an opt-out. The enum is exhaustive, since a wildcard arm
/// would ignore a new duty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Delete the hosts' keys, pages and queue, and put their URLs on the removals feed.
    DeleteContent,
    /// Drop the copies of those rows that can go at no more cost than deleting them had.
    Flush,
    /// Delete the hosts' log entries, control files and URLs.
    DeleteEntries,
    /// Leave no byte of any deleted row in any file, whatever it costs. One rewrite serves every
    /// opt-out.
    Rewrite,
}

impl Duty {
    pub(super) const ALL: [Self; 4] =
        [Self::DeleteContent, Self::Flush, Self::DeleteEntries, Self::Rewrite];
}

/// An opt-out in one site, and what has been done for it there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erasure {
    format: u32,
    site: String,
    opt_out: OptOut,
    pages: u64,
    content_deleted: bool,
    pub(super) content_erased: Option<Timestamp>,
    pub(super) bytes_erased: Option<Timestamp>,
    pub(super) entries_deleted: bool,
    pub(super) log_erased: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) number: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    revocation: Option<Revocation>,
    /// The opt-outs that came in while this one did their work.
    #[serde(default, skip_serializing_if = "is_default")]
    covered: Vec<OptOut>,
}

impl Erasure {
    /// For a site that has just been [blocked](crate::Engine::block).
    pub fn new(site: &str, opt_out: OptOut) -> Self {
        Self {
            format: FORMAT,
            site: site.into(),
            opt_out,
            pages: 0,
            content_deleted: false,
            content_erased: None,
            bytes_erased: None,
            entries_deleted: false,
            log_erased: None,
            number: 0,
            revocation: None,
            covered: Vec::new(),
        }
    }

    /// How many revoked opt-outs of the same hostname and breadth came before it in its site. With
    /// those three, that is its key in a store. See [`Ledger::begin`](super::Ledger::begin).
    pub fn number(&self) -> u64 {
        self.number
    }

    /// What has ended its opt-out, if anything has.
    pub fn revocation(&self) -> Option<&Revocation> {
        self.revocation.as_ref()
    }

    /// Whether it still blocks its hosts.
    pub fn stands(&self) -> bool {
        self.revocation.is_none()
    }

    /// Ends it. Its content must be [deleted](Duty::DeleteContent) by now, and the last bytes of
    /// that keep their deadline. Returns the opt-outs that it has [covered](Self::cover).
    #[must_use = "those opt-outs must now take effect by themselves"]
    pub fn revoke(&mut self, revocation: &Revocation) -> Vec<OptOut> {
        self.revocation = Some(revocation.clone());
        std::mem::take(&mut self.covered)
    }

    /// Notes an opt-out that changes nothing while this one stands, so that it outlasts a
    /// revocation. Returns whether its hostname and breadth are new.
    pub fn cover(&mut self, opt_out: &OptOut) -> bool {
        let known = self.covered.extract_if(.., |it| it.key() == opt_out.key()).count();
        self.covered.push(opt_out.clone());
        known == 0 && opt_out.key() != self.opt_out.key()
    }

    /// Whether all of its hosts' tasks and pages are deleted.
    pub fn has_deleted_content(&self) -> bool {
        self.content_deleted
    }

    /// The site whose rows and chain it erases.
    pub fn site(&self) -> &str {
        &self.site
    }

    /// The hosts and the deadlines.
    pub fn opt_out(&self) -> &OptOut {
        &self.opt_out
    }

    /// How many stored pages it has deleted.
    pub fn pages(&self) -> u64 {
        self.pages
    }

    /// Counts pages that were deleted. A large host may take several transactions.
    pub fn count(&mut self, pages: u64) {
        self.pages = self.pages.saturating_add(pages);
    }

    /// Whether its log entries are deleted.
    pub fn has_deleted_entries(&self) -> bool {
        self.entries_deleted
    }

    /// Whether every duty is done.
    pub fn is_finished(&self) -> bool {
        let keeps_log = !self.stands() && !self.entries_deleted;
        self.bytes_erased.is_some() && (self.log_erased.is_some() || keeps_log)
    }

    /// From when a duty is owed, holds aside. `None` if it is done, or must wait for another.
    pub(super) fn owes(&self, duty: Duty) -> Option<Timestamp> {
        let (at_once, in_time) = (Timestamp::MIN, self.opt_out.purge_from());
        match duty {
            Duty::DeleteContent => (!self.content_deleted).then_some(at_once),
            _ if !self.content_deleted => None,
            Duty::Flush => self.content_erased.is_none().then_some(at_once),
            Duty::DeleteEntries => (!self.entries_deleted && self.stands()).then_some(in_time),
            Duty::Rewrite if self.entries_deleted && self.log_erased.is_none() => Some(at_once),
            Duty::Rewrite => self.bytes_erased.is_none().then_some(in_time),
        }
    }

    /// Notes that a duty was carried out. `before` is this erasure as it stood when the work began:
    /// a flush or a rewrite runs outside any transaction, and misses what another process deletes
    /// meanwhile.
    ///
    /// Returns whether the content has got further, which
    /// [`Engine::content_progress`](crate::Engine::content_progress) records.
    #[must_use = "progress belongs in the site's chain"]
    pub fn done(&mut self, duty: Duty, before: &Self, now: Timestamp) -> bool {
        let content = (self.content_erased, self.bytes_erased);
        match duty {
            Duty::DeleteContent => self.content_deleted = true,
            Duty::DeleteEntries => self.entries_deleted = true,
            _ if !before.content_deleted => {}
            Duty::Flush => self.content_erased = self.content_erased.or(Some(now)),
            Duty::Rewrite => {
                self.content_erased = self.content_erased.or(Some(now));
                self.bytes_erased = self.bytes_erased.or(Some(now));
                self.log_erased = self.log_erased.or(before.entries_deleted.then_some(now));
            }
        }
        content != (self.content_erased, self.bytes_erased)
    }

    pub(crate) fn awaits_rewrite(&self) -> bool {
        self.bytes_erased.is_none()
    }

    /// Takes in the same opt-out once more. A repeat moves no deadline, unless it shows that the
    /// first came earlier. Returns whether it does.
    pub fn repeat(&mut self, opt_out: &OptOut) -> bool {
        let is_earlier = opt_out.received() < self.opt_out.received();
        if is_earlier {
            self.opt_out = opt_out.clone();
        }
        is_earlier
    }

    /// Takes the operator's word that it is `now`. Returns whether that changes its deadlines.
    pub fn set_clock(&mut self, marks: Marks, now: Timestamp) -> bool {
        for done in [&mut self.content_erased, &mut self.bytes_erased, &mut self.log_erased] {
            *done = (*done).min(Some(now));
        }
        self.revocation.iter_mut().for_each(|revocation| revocation.rewind(now));
        self.opt_out.redated(marks, now).map(|redated| self.opt_out = redated).is_some()
    }

    /// As versioned JSON.
    pub fn save(&self) -> String {
        json::write(self)
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later release.
    pub fn load(json: &str) -> Result<Self, Error> {
        let erasure: Self = json::read("erasure", json, FORMAT)?;
        json::check_format("erasure", erasure.format, FORMAT).map(|()| erasure)
    }
}
