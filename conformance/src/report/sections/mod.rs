//! The sections of a report, a module each, and their order in each form.
//!
//! A new section takes a module that implements [`Section`], its template, and its name in each
//! list of this file. A list that lacks one does not compile.

pub mod breaches;
pub mod case;
pub mod charts;
pub mod corrections;
pub mod events;
pub mod evidence;
pub mod files;
pub mod hosts;
pub mod load;
pub mod log;
pub mod opt_outs;
pub mod orders;
pub mod pages;
pub mod pauses;
pub mod profiles;
pub mod promises;
pub mod reasons;
pub mod reconciliation;
pub mod refusals;
pub mod reservations;
pub mod revocations;
pub mod senders;
pub mod settings;
pub mod signals;
pub mod totals;
pub mod words;

use std::ops::{Deref, DerefMut};

use serde::Serialize;

use super::Subject::{self, Case, Inspection, OwnLog, Reconciliation};
use super::section::Section;
use crate::wording::Lang;

/// A section, which is left out in every form if its source has nothing to say of it. Even an empty
/// one would be a claim.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Slot<S> {
    #[serde(skip)]
    pub is_on: bool,
    section: S,
}

impl<S> Slot<S> {
    fn is_off(&self) -> bool {
        !self.is_on
    }
}

impl<S> Deref for Slot<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.section
    }
}

impl<S> DerefMut for Slot<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.section
    }
}

macro_rules! sections {
    ($($(#[$serde:meta])* $name:ident: $section:ident for $subjects:pat,)*) => {
        #[derive(Serialize)]
        pub struct Sections {
            $($(#[$serde])* #[serde(skip_serializing_if = "Slot::is_off")]
            pub $name: Slot<$name::$section>,)*
        }

        impl Sections {
            pub fn new(subject: Subject) -> Self {
                Self { $($name: Slot { is_on: matches!(subject, $subjects), ..Slot::default() },)* }
            }

            pub fn each_mut(&mut self) -> impl Iterator<Item = &mut dyn Section> {
                let Self { $($name),* } = self;
                let on = [$($name.is_on.then_some(&mut $name.section as &mut dyn Section)),*];
                on.into_iter().flatten()
            }

            /// Leaves out all but what a brief report has.
            pub fn keep_first_page(&mut self) {
                let kept = ["log", "settings", "load", "totals", "breaches"];
                $(self.$name.is_on &= kept.contains(&stringify!($name));)*
            }
        }
    };
}

/// Lists the sections through a pattern, so that each must be named exactly once. If the compiler
/// says that this pattern "requires `..`", a list lacks a section: add the section, not the dots.
macro_rules! in_order {
    ($sections:expr => $($name:ident),* $(,)?) => {{
        let Sections { $($name),* } = $sections;
        [$($name.is_on.then_some(&$name.section as &dyn Section)),*].into_iter().flatten().collect()
    }};
}

// In the order of the JSON, and under these keys.
sections! {
    reconciliation: Reconciliation for Reconciliation,
    evidence: Evidence for Inspection | Reconciliation,
    case: Story for Case,
    log: Log for OwnLog | Reconciliation | Case,
    profiles: Profiles for OwnLog,
    settings: Settings for OwnLog,
    load: Load for OwnLog,
    totals: Totals for OwnLog | Inspection,
    promises: Promises for OwnLog | Inspection,
    breaches: Breaches for OwnLog | Inspection,
    #[serde(flatten)] reservations: Reservations for OwnLog,
    pages: Pages for Inspection,
    refusals: Refusals for OwnLog,
    pauses: Pauses for OwnLog,
    corrections: Corrections for OwnLog,
    opt_outs: OptOuts for OwnLog,
    revocations: Revocations for OwnLog,
    orders: Orders for OwnLog,
    hosts: Hosts for OwnLog | Inspection,
    senders: Senders for OwnLog,
    signals: Signals for OwnLog | Inspection,
    events: Events for OwnLog | Inspection,
    files: Files for OwnLog | Inspection,
    reasons: Reasons for OwnLog | Inspection,
    #[serde(skip)] charts: Charts for OwnLog | Inspection,
    #[serde(skip)] words: Words for OwnLog | Inspection,
}

impl Sections {
    pub fn in_csv(&self) -> Vec<&dyn Section> {
        in_order! { self =>
            reconciliation, evidence, log, profiles, totals, promises, breaches, refusals, pauses,
            opt_outs, revocations, hosts, reservations, pages, signals, files, reasons, corrections,
            events, charts, words, settings, load, orders, case, senders,
        }
    }

    pub fn in_html(&self, is_about_one_site: bool) -> Vec<&dyn Section> {
        match is_about_one_site {
            // It answers a complaint, so what happened there comes before the promises.
            true => in_order! { self =>
                case, settings, load,
                totals, reconciliation, breaches, reservations, pages, evidence, events, promises,
                charts, opt_outs, revocations, orders, refusals, pauses, corrections, hosts, signals, files,
                reasons, senders, profiles, log, words,
            },
            false => in_order! { self =>
                case, settings, load,
                totals, reconciliation, breaches, promises, evidence, charts, reservations, pages,
                opt_outs, revocations, orders, refusals, pauses, corrections, hosts, signals, events, files,
                reasons, senders, profiles, log, words,
            },
        }
    }

    /// The first page's navigation, which is the same in every report.
    pub fn links(&self, lang: Lang) -> Vec<(&'static str, &'static str)> {
        self.in_html(false).iter().filter_map(|section| section.link(lang)).collect()
    }
}
