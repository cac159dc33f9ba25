//! A profile's scope as a term. What it leaves out differs by site, and is quoted where it refuses.

use knigge_policy::Profile;

use super::{Lang, Term, Topic, say};

pub fn tlds(lang: Lang, profile: &Profile) -> Option<Term> {
    profile.tlds().next()?;
    let tlds = lang.list(profile.tlds().map(|tld| format!("`.{tld}`")));
    let text = say!(
        lang,
        "Only hosts under {tlds} are requested, and no bare IP address.",
        "Abgerufen werden nur Hosts unter {tlds}, keine bloßen IP-Adressen."
    );
    Some(Term { topic: Topic::Scope, label: lang.pick("Domains", "Domains"), text })
}
