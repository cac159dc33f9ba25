//! The settings under which requests were really made, whatever the profile says today.

use std::collections::BTreeSet;

use knigge_policy::log::Event;
use knigge_policy::profile::Conduct;
use knigge_policy::{Purpose, Timestamp};

use crate::source::Filter;
use crate::verify::Seen;
use crate::wording::{Lang, Term};

#[derive(Default)]
pub struct Conducts {
    pub tokens: BTreeSet<String>,
    pub user_agents: BTreeSet<String>,
    /// Each distinct conduct, with the times of its first and its last response.
    used: Vec<(Conduct, Span)>,
    /// Responses that were a challenge page, and others that asked for a login or a payment.
    pub challenges: u64,
    pub closed: u64,
}

pub type Span = (Timestamp, Timestamp);

/// All that was said under one label.
pub struct Versions {
    pub label: &'static str,
    /// Each text with its time, oldest first. There is none for a conduct that lacks the label.
    pub texts: Vec<(Option<String>, Span)>,
}

impl Conducts {
    pub fn take(&mut self, seen: &Seen<'_>, filter: &Filter) {
        let Some((record, profile)) = seen.record.zip(seen.profile) else { return };
        let Event::Response { observed, .. } = record.event() else { return };
        if !filter.takes(record.hostname(), record.at()) {
            return;
        }
        self.tokens.extend(profile.identity().token().map(Into::into));
        self.user_agents.insert(record.user_agent().into());
        if observed.problem().is_some_and(|it| it.code() == knigge_policy::Code::Challenge) {
            self.challenges += 1;
        } else {
            self.closed += u64::from(matches!(observed.status(), Some(401..=403)));
        }
        note(&mut self.used, profile.conduct(record.hostname()), (record.at(), record.at()));
    }

    pub fn trains(&self) -> bool {
        self.used.iter().any(|(conduct, _)| conduct.purposes().contains(&Purpose::AiTrain))
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    /// What `terms` says of each conduct, label by label.
    pub fn versions(&self, lang: Lang, terms: fn(Lang, &Conduct) -> Vec<Term>) -> Vec<Versions> {
        let all = Vec::from_iter(self.used.iter().map(|(it, span)| (terms(lang, it), *span)));
        let mut labels = Vec::from_iter(all.iter().flat_map(|it| &it.0).map(|term| term.label));
        let mut known = BTreeSet::new();
        labels.retain(|label| known.insert(*label));
        let versions = |label| {
            let mut texts = Vec::new();
            for (terms, span) in &all {
                let term = terms.iter().find(|term| term.label == label);
                note(&mut texts, &term.map(|term| term.text.clone()), *span);
            }
            texts.sort_by_key(|(_, span)| *span);
            Versions { label, texts }
        };
        labels.into_iter().map(versions).collect()
    }
}

fn note<T: Clone + PartialEq>(known: &mut Vec<(T, Span)>, value: &T, (first, last): Span) {
    match known.iter_mut().find(|(other, _)| other == value) {
        Some((_, span)) => *span = (span.0.min(first), span.1.max(last)),
        None => known.push((value.clone(), (first, last))),
    }
}
