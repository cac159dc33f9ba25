//! Erasures and restrictions of single pages, as an operator gives them.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::erasure::{Act, Address, Bar, Case, Coverage, Duty, Order};
use knigge_policy::{Timestamp, Url, host};

use super::purge::scrub;
use crate::commit::{LockedSite, State, Transaction, cases, sites_under};
use crate::error::{Error, Result};
use crate::store::orders::{self, Row};
use crate::store::{Db, Mode, holds};

/// Returns an order for each URL. One that repeats an earlier order gets that.
pub(crate) fn enter(
    state: &mut State,
    bar: Bar,
    urls: &[Url],
    is_prefix: bool,
    case: &Case,
) -> Result<Vec<Order>> {
    check(urls)?;
    let case = &super::resume_to_delist(state, case)?;
    let ids = state.write(Mode::Global, |tx| {
        tx.lock_cases()?;
        let (cases, mut ids, mut noted) = (cases(tx.db)?, Vec::new(), BTreeSet::new());
        let owners = cases.of_orders();
        let mut by_site = BTreeMap::<String, Vec<Order>>::new();
        let mut known = BTreeMap::<(String, Address), String>::new();
        for name in BTreeSet::from_iter(urls.iter().map(site_of)) {
            for Row { site, saved } in orders::all(tx.db, Some(name))? {
                // Each case lifts its own restriction.
                let is_ours =
                    || bar == Bar::Erase || owners.get(&*saved.id()).copied() == case.id();
                if saved.bar == bar && saved.stands() && is_ours() {
                    known.insert((site, saved.address), saved.id());
                }
            }
        }
        for url in urls {
            let order = tx.engine.receive_order(bar, url, is_prefix, case, tx.now)?;
            let id = match known.get(&(site_of(url).into(), order.address)) {
                Some(id) => id.clone(),
                None => {
                    known.insert((site_of(url).into(), order.address), order.id());
                    for name in sites_of(tx.db, url)? {
                        by_site.entry(name).or_default().push(order.clone());
                    }
                    order.id()
                }
            };
            if noted.insert(id.clone()) {
                tx.note_case(case, host::hostname(url), Act::Order { id: id.clone() })?;
            }
            ids.push(id);
        }
        for (name, mut orders) in by_site {
            tx.on_site(&name, |tx, site| {
                tx.take_pages(site, &mut orders)?;
                tx.record_orders(site, &mut orders)
            })?;
        }
        Ok(ids)
    })?;
    flush(state).map_err(|error| {
        let message =
            format!("the pages are deleted, but `knigge purge` must finish that: {error}");
        Error::new(error.kind(), message)
    })?;
    state.db.transaction(Mode::Read, |db| {
        urls.iter().zip(&ids).map(|(url, id)| reread(db, site_of(url), id)).collect()
    })
}

/// Ends the restriction of each address or prefix, and returns the orders.
pub(crate) fn lift(
    state: &mut State,
    urls: &[Url],
    is_prefix: bool,
    case: &Case,
) -> Result<Vec<Order>> {
    check(urls)?;
    let case = &super::resume(state, case)?;
    state.write(Mode::Global, |tx| {
        tx.lock_cases()?;
        let (cases, rows) = (cases(tx.db)?, orders::unfinished(tx.db)?);
        let restrictions = || rows.iter().filter(|row| row.saved.bar == Bar::Restrict);
        let (owners, mut by_address) = (cases.of_orders(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for Row { site, saved } in restrictions() {
            let owner = owners.get(&*saved.id()).copied();
            by_address.entry((site.as_str(), saved.address)).or_default().insert(owner, saved.id());
        }
        let (mut ids, mut lifted) = (Vec::new(), BTreeSet::new());
        for url in urls {
            let address = if is_prefix { Address::prefix(url) } else { Address::page(url) };
            let by_case = &*by_address.entry((site_of(url), address)).or_default();
            let only = by_case.iter().next().filter(|_| by_case.len() == 1 && case.id().is_none());
            let Some((owner, id)) = by_case.get_key_value(&case.id()).or(only) else {
                return Err(nothing_to_lift(url, by_case.keys().copied()));
            };
            if lifted.insert(id.clone()) {
                let case = cases.resume(&Case::new(*owner, case.received())?, tx.now)?;
                tx.note_case(&case, host::hostname(url), Act::Lift { id: id.clone() })?;
            }
            ids.push(id.clone());
        }
        let mut by_site = BTreeMap::<&str, Vec<Order>>::new();
        for row in restrictions().filter(|row| lifted.contains(&row.saved.id())) {
            by_site.entry(&row.site).or_default().push(row.saved.clone());
        }
        for (name, mut orders) in by_site {
            tx.on_site(name, |tx, site| {
                orders.iter_mut().for_each(|order| order.lifted = Some(tx.now));
                tx.lift_orders(site, &mut orders)
            })?;
        }
        urls.iter().zip(&ids).map(|(url, id)| reread(tx.db, site_of(url), id)).collect()
    })
}

pub(crate) fn restricted(state: &mut State, urls: &[Url]) -> Result<Vec<Url>> {
    let rows = state.db.transaction(Mode::Read, orders::unfinished)?;
    let standing = rows.iter().map(|row| &row.saved).filter(|order| order.bar == Bar::Restrict);
    let coverage = Coverage::from_iter(standing);
    Ok(urls.iter().filter(|url| !coverage.of(url).is_empty()).cloned().collect())
}

fn nothing_to_lift<'a>(url: &Url, cases: impl Iterator<Item = Option<&'a str>>) -> Error {
    Error::invalid(match super::name_cases(cases) {
        Some(cases) => format!("{url} is restricted for {cases}: say which with --case"),
        None => format!(
            "{url} has no restriction to lift; name it as it was restricted, with --prefix if it \
             was one"
        ),
    })
}

/// Else there might be no site in whose chain the order could stand.
fn check(urls: &[Url]) -> Result<()> {
    Ok(urls.iter().try_for_each(|url| host::parse_url(url.as_str()).map(drop))?)
}

fn site_of(url: &Url) -> &str {
    host::site(host::hostname(url))
}

/// Its own site, and each in whose chain an earlier suffix list has left entries of it.
fn sites_of(db: &mut Db, url: &Url) -> Result<BTreeSet<String>> {
    let mut names = sites_under(db, host::hostname(url), false)?;
    names.insert(site_of(url).into());
    Ok(names)
}

/// Erases the log entries that a hold has released, and the notices that have had their time.
pub(super) fn advance(state: &mut State, now: Timestamp) -> Result<()> {
    let mut due = owing(state, Duty::DeleteEntries, now)?;
    let rows = state.db.transaction(Mode::Read, orders::unfinished)?;
    due.extend(rows.into_iter().filter(|it| it.saved.must_leave_feed(now)));
    change(state, &due, |_, _, _| {})?;
    flush(state)
}

fn flush(state: &mut State) -> Result<()> {
    let deleted = owing(state, Duty::Flush, Timestamp::MAX)?;
    match deleted.is_empty() {
        true => Ok(()),
        false => scrub(state)?.map_or(Ok(()), |duty| note_done(state, duty, &deleted)),
    }
}

/// The orders that owe a duty by this time.
pub(super) fn owing(state: &mut State, duty: Duty, by: Timestamp) -> Result<Vec<Row>> {
    state.db.transaction(Mode::Read, |db| {
        let (mut rows, holds) = (orders::unfinished(db)?, holds::all(db)?);
        rows.retain(|row| row.saved.owes(duty, &holds).is_some_and(|due| due <= by));
        Ok(rows)
    })
}

/// Records a duty that was carried out for all of these at once, outside any transaction.
pub(super) fn note_done(state: &mut State, duty: Duty, served: &[Row]) -> Result<()> {
    change(state, served, |order, before, now| order.done(duty, before, now))
}

/// Reads each order again under its site's lock, since another process may have got further.
fn change(
    state: &mut State,
    rows: &[Row],
    edit: impl Fn(&mut Order, &Order, Timestamp),
) -> Result<()> {
    let mut by_site = BTreeMap::<&str, BTreeMap<String, &Order>>::new();
    for Row { site, saved } in rows {
        by_site.entry(site).or_default().insert(saved.id(), saved);
    }
    let work = |tx: &mut Transaction<'_>, site: &mut LockedSite| {
        let mut orders = Vec::new();
        for (id, before) in &by_site[site.name()] {
            let mut order = reread(tx.db, site.name(), id)?;
            edit(&mut order, before, tx.now);
            orders.push(order);
        }
        tx.record_orders(site, &mut orders)
    };
    state.on_sites(by_site.keys().map(|name| name.to_string()).collect(), work)
}

fn reread(db: &mut Db, site: &str, id: &str) -> Result<Order> {
    orders::get(db, site, id)?.ok_or_else(|| Error::damaged("an order is missing"))
}
