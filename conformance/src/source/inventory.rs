//! What was read, what was left out and what could not be read. It holds nothing of a line that is
//! not the crawler's.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::observed::Form;
use super::period::Period;
use crate::output::Findings;
use crate::wording::labelled;

/// Enough to show what a name has matched, or that it was misspelt.
const MAX_USER_AGENTS: usize = 5;
const MAX_USER_AGENT: usize = 300;

labelled! {
    /// Why a line or a record cannot be read.
    Flaw {
        Format "format" "it is in none of the known formats" "kein bekanntes Format";
        Json "json" "it is not one whole JSON object of Caddy or Cloudflare"
            "kein einzelnes, vollständiges JSON-Objekt von Caddy oder Cloudflare";
        TooLong "too_long" "it is longer than 1 MiB" "länger als 1 MiB";
        NoAgent "no_user_agent" "it has no field for the User-Agent" "kein Feld für den User-Agent";
        NoTime "no_time" "it has no valid time" "keine gültige Zeitangabe";
        NoAddress "no_address" "it has no valid address" "keine gültige Adresse";
        Fields "fields" "its fields are not those that #Fields names"
            "die Felder passen nicht zur Zeile #Fields";
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct File {
    pub name: String,
    /// Empty if it is neither an archive nor an access log.
    pub formats: BTreeSet<Form>,
    /// Its lines or records.
    pub entries: u64,
    /// Why it could not be read past them, in English.
    pub damage: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Unreadable {
    pub file: String,
    /// The number of the line or record.
    pub entry: u64,
    pub cause: Flaw,
}

/// Requests that are not judged, by the first reason that applies.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct LeftOut {
    /// Captures such as `dns:`.
    pub not_http: u64,
    pub other_agents: u64,
    pub other_hosts: u64,
    /// Under the crawler's name, but from none of its published addresses.
    pub other_addresses: u64,
    /// Those that another file holds too.
    pub duplicates: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Inventory {
    #[serde(skip)]
    pub files: Vec<File>,
    /// Of access logs, without empty ones and directives.
    pub lines: u64,
    /// Of archives, by type.
    pub records: BTreeMap<&'static str, u64>,
    pub left_out: LeftOut,
    pub unreadable: Findings<Unreadable>,
    /// How many of those may be the crawler's.
    pub unreadable_of_agent: u64,
    /// The first and the last time in the files, whoever's it is.
    pub period: Period,
    /// Those that have the crawler's name.
    pub user_agents: BTreeSet<String>,
    /// The others in archives. An archive has no visitors but its own crawlers.
    pub other_user_agents: BTreeSet<String>,
    /// Whether lines could be held against the crawler's addresses.
    #[serde(skip)]
    pub is_by_address: bool,
    /// Lines under another name from the crawler's addresses.
    #[serde(skip)]
    pub disguised: u64,
}

impl Inventory {
    pub fn forms(&self) -> BTreeSet<Form> {
        self.files.iter().flat_map(|file| &file.formats).copied().collect()
    }

    pub fn damaged(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.damage.is_some())
    }

    pub fn name_of(&self, file: u32) -> &str {
        &self.files[file as usize].name
    }
}

pub(super) fn note(user_agents: &mut BTreeSet<String>, user_agent: &[u8]) {
    let text = String::from_utf8_lossy(&user_agent[..user_agent.len().min(MAX_USER_AGENT)]);
    if user_agents.len() < MAX_USER_AGENTS && !user_agents.contains(&*text) {
        user_agents.insert(text.into());
    }
}
