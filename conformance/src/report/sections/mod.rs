//! The sections of a report, a module each, and their order in each form.
//!
//! A new section takes a module that implements [`Section`], its template, and its name in each
//! list of this file. A list that lacks one does not compile.

pub mod breaches;
pub mod charts;
pub mod corrections;
pub mod events;
pub mod files;
pub mod hosts;
pub mod log;
pub mod opt_outs;
pub mod pauses;
pub mod profiles;
pub mod promises;
pub mod reasons;
pub mod refusals;
pub mod reservations;
pub mod revocations;
pub mod signals;
pub mod totals;
pub mod words;

use serde::Serialize;

use super::section::Section;
use crate::wording::Lang;

macro_rules! sections {
    ($($(#[$serde:meta])* $name:ident: $section:ident,)*) => {
        #[derive(Default, Serialize)]
        pub struct Sections {
            $($(#[$serde])* pub $name: $name::$section,)*
        }

        impl Sections {
            pub fn each_mut(&mut self) -> impl Iterator<Item = &mut dyn Section> {
                [$(&mut self.$name as &mut dyn Section),*].into_iter()
            }
        }
    };
}

/// Lists the sections through a pattern, so that each must be named exactly once. If the compiler
/// says that this pattern "requires `..`", a list lacks a section: add the section, not the dots.
macro_rules! in_order {
    ($sections:expr => $($name:ident),* $(,)?) => {{
        let Sections { $($name),* } = $sections;
        vec![$($name as &dyn Section),*]
    }};
}

// In the order of the JSON, and under these keys.
sections! {
    log: Log,
    profiles: Profiles,
    totals: Totals,
    promises: Promises,
    breaches: Breaches,
    #[serde(flatten)] reservations: Reservations,
    refusals: Refusals,
    pauses: Pauses,
    corrections: Corrections,
    opt_outs: OptOuts,
    #[serde(skip_serializing_if = "revocations::Revocations::is_empty")] revocations: Revocations,
    hosts: Hosts,
    signals: Signals,
    events: Events,
    files: Files,
    reasons: Reasons,
    #[serde(skip)] charts: Charts,
    #[serde(skip)] words: Words,
}

impl Sections {
    pub fn in_csv(&self) -> Vec<&dyn Section> {
        in_order! { self =>
            log, profiles, totals, promises, breaches, refusals, pauses, opt_outs, revocations,
            hosts, reservations, signals, files, reasons, corrections, events, charts, words,
        }
    }

    pub fn in_html(&self, is_about_one_site: bool) -> Vec<&dyn Section> {
        match is_about_one_site {
            // It answers a complaint, so what happened there comes before the promises.
            true => in_order! { self =>
                totals, breaches, reservations, events, promises, charts, opt_outs, revocations,
                refusals, pauses, corrections, hosts, signals, files, reasons, profiles, log, words,
            },
            false => in_order! { self =>
                totals, breaches, promises, charts, reservations, opt_outs, revocations, refusals,
                pauses, corrections, hosts, signals, events, files, reasons, profiles, log, words,
            },
        }
    }

    /// The first page's navigation, which is the same in every report.
    pub fn links(&self, lang: Lang) -> Vec<(&'static str, &'static str)> {
        self.in_html(false).iter().filter_map(|section| section.link(lang)).collect()
    }
}
