//! What to report on, and how much of it to list.

use knigge_policy::erasure::Case;
use knigge_policy::host;
use knigge_policy::log::PublicKey;

use super::calendar::Calendar;
use crate::source::Filter;
use crate::verify::Promised;

/// The most rows of a table in an overview. It lists events only if it can list them all.
pub const OVERVIEW_ROWS: usize = 200;
const OVERVIEW_EVENTS: usize = 200;
/// The most rows of a table in any HTML report, so that a browser can still open and print it.
const HTML_ROWS: usize = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// One file to read and print
    Html,
    /// One table for a spreadsheet
    Csv,
    /// For programs
    Json,
    /// The finding and its grounds, for a terminal
    Text,
}

/// What a report is made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    OwnLog,
    /// One case in it.
    Case,
    /// Archives or access logs.
    Inspection,
    /// Our log beside a publisher's.
    Reconciliation,
}

impl Subject {
    /// Whether all facts come from the crawler's own log.
    pub fn is_own(self) -> bool {
        matches!(self, Self::OwnLog | Self::Case)
    }
}

/// What to report on, and how.
pub(crate) struct Request {
    pub subject: Subject,
    pub filter: Filter,
    pub key: Option<PublicKey>,
    pub promised: Option<Promised>,
    pub case: Option<Case>,
    pub calendar: Calendar,
    pub format: Format,
    /// Whether to list everything although nothing is selected.
    pub all: bool,
    /// Whether to cut the report down to two pages.
    pub brief: bool,
}

impl Request {
    pub fn is_overview(&self) -> bool {
        let Filter { host, since, until } = &self.filter;
        !self.all && self.case.is_none() && host.is_none() && since.is_none() && until.is_none()
    }

    /// Whether the chain of this site is for a selected host. Under another suffix list others may
    /// have been.
    pub fn takes_site(&self, site: &str) -> bool {
        self.filter
            .host
            .as_ref()
            .is_none_or(|selected| host::site(selected) == site || host::is_within(site, selected))
    }

    pub fn max_rows(&self) -> usize {
        match self.format {
            _ if self.is_overview() || self.brief => OVERVIEW_ROWS,
            Format::Html | Format::Text => HTML_ROWS,
            // A host selects nothing in a publisher's log, which may have millions of lines.
            _ if !self.subject.is_own() && !self.all => HTML_ROWS,
            Format::Csv | Format::Json => usize::MAX,
        }
    }

    pub fn max_events(&self) -> usize {
        if self.is_overview() { OVERVIEW_EVENTS } else { self.max_rows() }
    }
}
