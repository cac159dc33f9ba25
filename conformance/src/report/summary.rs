//! Joins the audit's results and the gathered facts into a [`Report`].

use std::cmp::Reverse;
use std::collections::BTreeSet;

use knigge_policy::log::{Digest, PublicKey};
use knigge_policy::{Code, Purpose, Reason, Timestamp};
use serde::Serialize;

use super::gather::{Facts, Host};
use super::reservations::Reservation;
use super::{FORMAT, Refusals, Report, Request, Table, chart, finding, upkeep};
use crate::verify::{Amount, Audit, Case, Change, Counters, Erasure, Fault, Findings, Promise};
use crate::wording;
use crate::wording::labelled;
use crate::wording::{Lang, Term};

const MAX_PROFILES: usize = 10;
const MAX_VERSIONS: usize = 40;
const MAX_FAULTS: usize = 20;

/// The log as a whole.
#[derive(Debug, Serialize)]
pub(super) struct Log {
    pub intact: bool,
    /// Whether it holds every site.
    pub complete: bool,
    pub public_key: Option<PublicKey>,
    /// Whether that is the key which was given with `--key`.
    pub key_confirmed: bool,
    pub first_entry: Option<Timestamp>,
    pub signed: Option<Timestamp>,
    pub checkpoint: Option<Digest>,
    pub entries: u64,
    /// Erased entries that may lie within the selection.
    pub erased: u64,
    /// Erased entries of other hosts that share a domain with the selection.
    pub erased_beside: u64,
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
    pub replay_differences: Table<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct InForce {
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

labelled! {
    Standing {
        Broken "broken" "Broken" "Verletzt";
        Kept "kept" "Kept" "Eingehalten";
        Unproven "unproven" "Unproven" "Nicht belegt";
        NoOccasion "no_occasion" "Did not arise" "Nicht vorgekommen";
    }
}

#[derive(Debug, Serialize)]
pub(super) struct PromiseResult {
    pub promise: Promise,
    pub title: &'static str,
    pub result: Standing,
    pub limit: Option<Amount>,
    pub worst: Option<Amount>,
    pub checked: u64,
    pub breaches: u64,
    pub basis: String,
}

#[derive(Debug, Serialize)]
pub(super) struct Breach {
    pub promise: Promise,
    pub time: Timestamp,
    pub entry: u64,
    pub host: String,
    pub url: Option<String>,
    pub limit: Amount,
    pub observed: Amount,
}

labelled! {
    Progress {
        Overdue "overdue" "Overdue" "Überfällig";
        Late "late" "Done late" "Verspätet erledigt";
        Open "open" "Open" "Offen";
        Held "held" "Legal hold" "Löschsperre";
        Done "done" "Done" "Erledigt";
    }
}

/// An erasure, as of the log's last signature.
#[derive(Debug, Serialize)]
pub(super) struct Duty {
    pub state: Progress,
    pub due: Timestamp,
    pub done: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub(super) struct OptOut {
    pub host: String,
    pub subdomains: bool,
    pub received: Timestamp,
    /// The log cannot show whether the search index acted.
    pub delist_by: Timestamp,
    pub content: Duty,
    pub log: Duty,
}

#[derive(Debug, Serialize)]
pub(super) struct Explanation {
    pub code: Code,
    pub text: &'static str,
    pub basis: String,
    pub law: Option<&'static str>,
}

pub(super) fn assemble(request: &Request, audit: &Audit, mut facts: Facts) -> Report {
    let (filter, calendar, max_rows) = (&request.filter, &request.calendar, request.max_rows());
    let lang = calendar.lang;
    let log = log(request, audit, &facts);
    let promises: Vec<_> = audit
        .conduct
        .promises
        .iter()
        .map(|counters| promise_result(counters, log.intact, lang))
        .collect();

    let cases = audit.conduct.promises.iter().flat_map(|counters| &counters.breaches.listed);
    let mut breaches: Vec<_> = cases.map(breach).collect();
    breaches.sort_by_key(|breach| breach.time);
    let count = promises.iter().map(|row| row.breaches).sum();
    // A missed deadline is a breach too, though it belongs to no event.
    facts.totals.breaches = count;
    let breaches = Table { count, ..Table::new(breaches, max_rows) };

    // After a correction of the clock, the latest entry may bear a time that never came.
    let is_corrected =
        audit.upkeep.iter().any(|upkeep| matches!(upkeep.change, Change::ClockSet(_)));
    let now = log
        .signed
        .max(audit.period.map(|period| period.1).filter(|_| !is_corrected))
        .unwrap_or_default();
    let mut opt_outs: Vec<_> =
        audit.conduct.erasures.iter().map(|erasure| opt_out(erasure, now)).collect();
    opt_outs
        .sort_by_key(|opt_out| (opt_out.content.state.min(opt_out.log.state), opt_out.received));

    // What appeared during the crawl comes first, since that is where a complaint starts.
    facts.reservations.sort_by_key(|row| {
        (row.last_absent.is_none(), row.uses.first().copied(), row.first_present)
    });
    let is_known = |row: &&Reservation| {
        filter.overlaps(row.first_present, row.withdrawn.unwrap_or(Timestamp::MAX))
    };
    let reservations_in_period = facts.reservations.iter().filter(is_known).count() as u64;
    facts.pauses.sort_by_key(|pause| pause.from);
    let (finding, attention) = finding::judge(&finding::Case {
        request,
        log: &log,
        facts: &facts,
        promises: &promises,
        opt_outs: &opt_outs,
    });

    let mut refusals: Vec<_> =
        facts.refusals.iter().map(|(&code, &count)| Refusals { code, count }).collect();
    refusals.sort_by_key(|refusals| Reverse(refusals.count));
    let profiles = profiles(request, &facts);
    let mut hosts: Vec<_> =
        facts.hosts.into_iter().map(|(host, totals)| Host { host, totals }).collect();
    hosts.sort_by_key(|host| Reverse((host.totals.breaches, host.totals.requests)));

    let cited = facts.reservations.iter().flat_map(|row| &row.statements).map(Reason::code);
    let codes: BTreeSet<Code> = facts.codes.iter().copied().chain(cited).collect();
    let explain = |code| Explanation {
        code,
        text: wording::reason(lang, code),
        basis: wording::basis(lang, code.basis()),
        law: wording::law(lang, code),
    };
    Report {
        format: FORMAT,
        language: lang,
        timezone: calendar.zone_name().into(),
        site: filter.host.clone(),
        since: filter.since,
        until: filter.until,
        finding,
        attention,
        period: facts.period,
        log,
        profiles,
        totals: facts.totals,
        promises,
        breaches,
        reservations_in_period,
        reservations: Table::new(facts.reservations, max_rows),
        refusals,
        pauses: Table::new(facts.pauses, max_rows),
        opt_outs: Table::new(opt_outs, max_rows),
        hosts: Table::new(hosts, max_rows),
        signals: facts.signals,
        events: Table { count: facts.event_count, listed: facts.events },
        files: Table::new(
            facts.versions,
            if max_rows == usize::MAX { max_rows } else { MAX_VERSIONS },
        ),
        reasons: codes.into_iter().map(explain).collect(),
        charts: facts
            .period
            .map(|period| chart::draw(&facts.activity, period, calendar))
            .unwrap_or_default(),
        calendar: calendar.clone(),
    }
}

fn log(request: &Request, audit: &Audit, facts: &Facts) -> Log {
    let (integrity, differences) = (&audit.integrity, &audit.replay.differences);
    let messages = |faults: &Findings<Fault>| Table {
        count: faults.count,
        listed: faults.listed.iter().take(MAX_FAULTS).map(|fault| fault.message.clone()).collect(),
    };
    let upkeep =
        audit.upkeep.iter().rev().map(|upkeep| upkeep::row(upkeep, &request.calendar)).collect();
    // A report on one site neither names another nor depends on its replay.
    let ours = differences
        .listed
        .iter()
        .filter(|difference| facts.differing_sites.contains(&difference.place.site));
    let ours = ours.map(|difference| {
        format!("{} #{}: {}", difference.place.site, difference.place.seq, difference.message)
    });
    let replay_differences =
        Table { count: facts.replay.differences, listed: ours.take(MAX_FAULTS).collect() };
    Log {
        intact: integrity.is_intact(),
        complete: integrity.complete,
        public_key: integrity.key,
        key_confirmed: integrity.pinned,
        first_entry: audit.period.map(|period| period.0),
        signed: integrity.signed,
        checkpoint: integrity.checkpoint,
        entries: audit.entries,
        erased: facts.erased,
        erased_beside: facts.erased_beside,
        lost: facts.lost,
        older_rules: facts.replay.older_rules,
        later: audit.later,
        upkeep: Table::new(upkeep, request.max_rows()),
        faults: messages(&integrity.faults),
        back_dated: messages(&integrity.back_dated),
        replay_differences,
    }
}

/// A site with listed hosts has a profile of its own in the log. Those that promise the same are
/// shown as one.
fn profiles(request: &Request, facts: &Facts) -> Table<InForce> {
    let mut uses: Vec<_> = facts.profiles.iter().collect();
    uses.sort_by_key(|(_, used)| (used.profile.hosts().next().is_some(), Reverse(used.last)));
    let mut shown: Vec<InForce> = Vec::new();
    let mut unlisted = 0;
    for (&sha256, used) in uses {
        let profile = &used.profile;
        let conduct = request
            .filter
            .host
            .as_ref()
            .map_or(profile.general(), |hostname| profile.conduct(hostname));
        let (terms, user_agent) =
            (wording::terms(request.calendar.lang, conduct), profile.identity().user_agent());
        let is_full = shown.len() == MAX_PROFILES;
        match shown.iter_mut().find(|other| other.terms == terms && other.user_agent == user_agent)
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
    Table { count: shown.len() as u64 + unlisted, listed: shown }
}

fn promise_result(counters: &Counters, is_intact: bool, lang: Lang) -> PromiseResult {
    let result = match counters.checked {
        0 => Standing::NoOccasion,
        _ if !counters.is_kept() => Standing::Broken,
        _ if is_intact => Standing::Kept,
        _ => Standing::Unproven,
    };
    PromiseResult {
        promise: counters.promise,
        title: counters.promise.label(lang),
        result,
        limit: counters.limit,
        worst: counters.worst.as_ref().map(|worst| worst.measure.observed),
        checked: counters.checked,
        breaches: counters.breaches.count,
        basis: counters.promise.basis_text(lang),
    }
}

fn breach(Case { measure, place }: &Case) -> Breach {
    let (host, url) = (place.hostname.clone(), place.url.clone());
    let (limit, observed) = (measure.limit, measure.observed);
    Breach {
        promise: measure.promise,
        time: place.at,
        entry: place.seq,
        host,
        url,
        limit,
        observed,
    }
}

fn opt_out(erasure: &Erasure, now: Timestamp) -> OptOut {
    let duty = |due: Timestamp, done: Option<Timestamp>, is_held: bool| {
        let state = match done {
            Some(done) if done <= due => Progress::Done,
            Some(_) => Progress::Late,
            None if is_held => Progress::Held,
            None if now > due => Progress::Overdue,
            None => Progress::Open,
        };
        Duty { state, due, done }
    };
    OptOut {
        host: erasure.opt_out.hostname().into(),
        subdomains: erasure.opt_out.subdomains(),
        received: erasure.opt_out.received(),
        delist_by: erasure.opt_out.removal().by(),
        content: duty(erasure.content_due, erasure.content_done(now), false),
        log: duty(erasure.log_due, erasure.log_erased, erasure.held),
    }
}
