//! The profiles that were in force, with their terms.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use knigge_policy::log::Digest;
use knigge_policy::{Purpose, Timestamp};
use serde::Serialize;

use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};
use crate::verify::{Seen, Used};
use crate::wording::{self, Label, Lang, Term};

/// The most versions of the profile that are listed. The rest are counted.
const MAX_PROFILES: usize = 10;

/// The latest comes first.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Profiles {
    pub table: Table<InForce>,
    #[serde(skip)]
    used: BTreeMap<Digest, Used>,
}

#[derive(Debug, Serialize)]
pub struct InForce {
    pub sha256: Digest,
    pub extends: String,
    pub token: Option<String>,
    pub user_agent: Option<String>,
    pub operator: Option<String>,
    pub purposes: Vec<Purpose>,
    pub first: Timestamp,
    pub last: Timestamp,
    pub terms: Vec<Term>,
}

impl InForce {
    pub fn purposes_text(&self, lang: Lang) -> String {
        match &*self.purposes {
            [] => lang.pick("none declared", "keine angegeben").into(),
            purposes => lang.list(purposes.iter().map(|&purpose| purpose.label(lang))),
        }
    }
}

impl Profiles {
    /// All terms of the latest profile, and of an earlier one those that differ from it.
    fn terms<'p>(&self, profile: &'p InForce) -> Vec<&'p Term> {
        let latest = self.table.listed.first().filter(|latest| latest.sha256 != profile.sha256);
        profile
            .terms
            .iter()
            .filter(|term| latest.is_none_or(|latest| !latest.terms.contains(term)))
            .collect()
    }
}

impl Section for Profiles {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        if let Fact::Selected(Seen { profile: Some(profile), .. }, record) = fact {
            let (digest, at) = (record.profile(), record.at());
            self.used.entry(digest).or_insert_with(|| Used::new(digest, profile, at)).extend_to(at);
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        // A site with listed hosts has a profile of its own in the log. Those that promise the same
        // are shown as one.
        let mut uses: Vec<_> = self.used.iter().collect();
        uses.sort_by_key(|(_, used)| (used.profile.hosts().next().is_some(), Reverse(used.last)));
        let mut shown: Vec<InForce> = Vec::new();
        let mut unlisted = 0;
        for (&sha256, used) in uses {
            let profile = &used.profile;
            let conduct = end.request.filter.conduct(profile);
            let (mut terms, user_agent) =
                (wording::terms(end.lang, conduct), profile.identity().user_agent());
            terms.extend(wording::tlds(end.lang, profile));
            let is_full = shown.len() == MAX_PROFILES;
            match shown
                .iter_mut()
                .find(|other| other.terms == terms && other.user_agent == user_agent)
            {
                Some(same) => {
                    (same.first, same.last) = (same.first.min(used.first), same.last.max(used.last))
                }
                None if is_full => unlisted += 1,
                None => shown.push(InForce {
                    sha256,
                    extends: profile.extends().into(),
                    token: profile.identity().token().map(Into::into),
                    user_agent,
                    operator: profile.operator().name().map(Into::into),
                    purposes: conduct.purposes().into(),
                    first: used.first,
                    last: used.last,
                    terms,
                }),
            }
        }
        shown.sort_by_key(|profile| Reverse(profile.last));
        self.table = Table::first_of(shown.len() as u64 + unlisted, shown);
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for profile in sheet.listed("profiles", &self.table)? {
            row! { sheet, "profile",
                name = profile.extends, time_utc = profile.first, until_utc = profile.last,
                uses = profile.purposes, text = [&profile.user_agent, &profile.operator],
                quotes = profile.sha256,
            }
            for term in &profile.terms {
                row! { sheet, "term",
                    name = term.label, text = term.text.replace('`', ""), quotes = profile.sha256,
                }
            }
        }
        Ok(())
    }

    template!(Template for Profiles, "report/sections/profiles.html");
}
