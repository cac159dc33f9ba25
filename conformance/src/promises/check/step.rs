//! The start or the end of a request, as the checker sees it from any source.

use knigge_policy::log::{Digest, Record};
use knigge_policy::profile::Conduct;
use knigge_policy::{Code, Kind, Profile, Revision, Task, Timestamp, Url};

use crate::source::{Files, first_code, has_reason};

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub url: &'a Url,
    pub hostname: &'a str,
    pub kind: Kind,
    /// The origin whose control file redirected here.
    pub owner: Option<&'a str>,
    /// Where a source leaves room, the latest start or the earliest end.
    pub at: Timestamp,
    /// The earliest that it can have been.
    pub earliest: Timestamp,
    pub profile: &'a Profile,
    /// That of the profile.
    pub digest: Digest,
    pub conduct: &'a Conduct,
    pub files: &'a Files,
    /// The crawler's own word on it, which only its log has.
    pub record: Option<&'a Record>,
}

impl<'a> Step<'a> {
    pub fn logged(
        record: &'a Record,
        task: &'a Task,
        profile: &'a Profile,
        files: &'a Files,
    ) -> Self {
        Self {
            url: task.url(),
            hostname: task.hostname(),
            kind: task.kind(),
            owner: task.owner(),
            at: record.at(),
            earliest: record.at(),
            profile,
            digest: record.profile(),
            conduct: profile.conduct(task.hostname()),
            files,
            record: Some(record),
        }
    }

    pub fn task(&self) -> Option<&'a Task> {
        self.record?.task()
    }

    pub fn revision(&self) -> Revision {
        self.record.map_or_else(Revision::current, Record::revision)
    }

    pub fn has_reason(&self, code: Code) -> bool {
        self.record.is_some_and(|record| has_reason(record, code))
    }

    pub fn first_code(&self) -> Option<Code> {
        first_code(self.record?)
    }
}
