//! One line of the list of events: a request with its outcome, a refusal, or a change to what is
//! stored.

use knigge_policy::log::{Event as Logged, FileCopy, Record};
use knigge_policy::usage::{Permission, Presence, Usage};
use knigge_policy::{Connection, Kind, Purpose, Reason, Source, Store, Timestamp};
use serde::Serialize;

use crate::promises::Promise;
use crate::verify::Seen;
use crate::wording::labelled;

pub const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

labelled! {
    Action {
        Request "request" "Request" "Anfrage";
        Answer "answer" "Answer without a valid permission" "Antwort ohne gültige Freigabe";
        Refusal "refusal" "Not requested" "Nicht angefragt";
        Postponed "postponed" "Put off" "Zurückgestellt";
        Pause "pause" "Paused by the operator" "Vom Betreiber ausgesetzt";
        Resume "resume" "Pause ended by the operator" "Pause vom Betreiber beendet";
        Recrawl "recrawl" "New fetch ordered by the operator"
            "Erneuter Abruf vom Betreiber veranlasst";
        Review "review" "Stored copy reviewed" "Gespeicherte Kopie überprüft";
        OptOut "opt_out" "Opt-out entered" "Widerspruch erfasst";
        Revoked "revoked" "Opt-out revoked" "Widerspruch zurückgenommen";
        Hold "hold" "Legal hold set" "Löschsperre gesetzt";
        HoldEnded "hold_ended" "Legal hold lifted" "Löschsperre aufgehoben";
        ContentErased "content_erased" "Stored content erased" "Gespeicherte Inhalte gelöscht";
        LogErased "log_erased" "Log entries erased" "Protokolleinträge gelöscht";
        PagesErased "pages_erased" "Erased on request" "Auf Antrag gelöscht";
        PagesRestricted "pages_restricted" "Restricted on request" "Auf Antrag eingeschränkt";
        Lifted "lifted" "Restriction lifted" "Einschränkung aufgehoben";
        Moved "moved" "Now counted under another domain" "Jetzt einer anderen Domain zugerechnet";
    }
}

labelled! {
    Fetched {
        Yes "yes" "Yes" "Ja";
        Unchanged "unchanged" "Asked; unchanged" "Angefragt; unverändert";
        NoContent "no_content" "Asked; no content" "Angefragt; kein Inhalt";
        No "no" "No" "Nein";
        Unknown "unknown" "Unknown" "Unbekannt";
    }
}

impl Fetched {
    pub fn of(status: u16) -> Self {
        match status {
            200..300 => Self::Yes,
            304 => Self::Unchanged,
            _ => Self::NoContent,
        }
    }
}

/// What is stored of a page after an event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stored {
    pub store: Store,
    pub is_indexed: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Event {
    pub time: Timestamp,
    pub local_time: String,
    /// The entry's number in the chain of the host's site, or else in `file`.
    pub entry: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub action: Action,
    pub host: String,
    pub url: Option<String>,
    pub kind: Option<Kind>,
    pub status: Option<u16>,
    pub fetched: Option<Fetched>,
    /// Only for pages, as is `indexed`.
    pub stored: Option<Store>,
    /// Whether what is stored dates from an earlier request.
    pub earlier_copy: bool,
    pub indexed: Option<bool>,
    pub tdm_reserved: Option<bool>,
    pub refused_uses: Vec<Purpose>,
    pub not_checked: Vec<Source>,
    /// When our copy of robots.txt was fetched.
    pub robots_copy: Option<Timestamp>,
    pub tdmrep_copy: Option<Timestamp>,
    pub reasons: Vec<Reason>,
    /// The operator's reference for a hold, or the site that a host has moved to.
    pub note: Option<String>,
    pub breaches: Vec<Promise>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<Connection>,
    /// The key that signed the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
}

impl Event {
    pub fn new(action: Action, seen: &Seen<'_>, record: &Record) -> Self {
        let task = record.task();
        let mut event = Self {
            url: task.map(|task| task.url().as_str().into()),
            kind: task.map(|task| task.kind()),
            ..Self::bare(action, record.at(), seen.seq, record.hostname())
        };
        event.add(seen, record);
        event
    }

    pub fn bare(action: Action, time: Timestamp, entry: u64, host: &str) -> Self {
        Self {
            time,
            local_time: String::new(),
            entry,
            file: None,
            action,
            host: host.into(),
            url: None,
            kind: None,
            status: None,
            fetched: None,
            stored: None,
            earlier_copy: false,
            indexed: None,
            tdm_reserved: None,
            refused_uses: Vec::new(),
            not_checked: Vec::new(),
            robots_copy: None,
            tdmrep_copy: None,
            reasons: Vec::new(),
            note: None,
            breaches: Vec::new(),
            connection: None,
            key_id: None,
        }
    }

    /// Takes in the reasons, signals and breaches of an entry.
    pub fn add(&mut self, seen: &Seen<'_>, record: &Record) {
        self.reasons.extend_from_slice(record.reasons());
        self.breaches.extend(
            seen.measures
                .iter()
                .filter(|measure| !measure.is_kept())
                .map(|measure| measure.promise),
        );
        match record.event() {
            Logged::Response { observed, .. } => self.connection = observed.connection(),
            Logged::Decision { .. } => self.key_id = record.key_id().map(String::from),
            _ => {}
        }
        if let Some(usage) = record.usage() {
            self.tdm_reserved = Some(usage.tdm_reserved());
            self.refused_uses = refused(usage).collect();
            let unseen = usage
                .signals()
                .filter(|(_, found)| !matches!(found, Presence::Present | Presence::Absent));
            self.not_checked = unseen.map(|(signal, _)| signal.source()).collect();
            self.not_checked.dedup();
        }
    }

    pub fn with_copies(mut self, robots: Option<&FileCopy>, tdmrep: Option<&FileCopy>) -> Self {
        [self.robots_copy, self.tdmrep_copy] =
            [robots, tdmrep].map(|copy| copy.map(FileCopy::fetched));
        self
    }

    pub fn set_stored(&mut self, stored: Stored, is_fresh: bool) {
        (self.stored, self.indexed) = (Some(stored.store), Some(stored.is_indexed));
        self.earlier_copy = !is_fresh && stored.store != Store::None;
    }

    pub fn is_page(&self) -> bool {
        self.kind == Some(Kind::Page)
    }
}

pub fn refused(usage: &Usage) -> impl Iterator<Item = Purpose> {
    PURPOSES.into_iter().filter(|purpose| usage.permission(*purpose) == Permission::Refused)
}
