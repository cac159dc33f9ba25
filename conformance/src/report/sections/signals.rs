//! Which signals were looked for, and with what result.

use std::collections::BTreeMap;
use std::io;

use knigge_policy::Revision;
use knigge_policy::usage::{Presence, Signal, Usage};
use serde::Serialize;

use crate::report::facts::Sighting;
use crate::report::section::{End, Fact, Request, Section, Sheet, row, template};
use crate::wording::{Label, Lang};

#[derive(Default, Serialize)]
pub struct Signals(pub Vec<SignalCount>);

/// For how many addresses a signal was found, missing, out of reach or not looked for.
#[derive(Debug, Serialize)]
pub struct SignalCount {
    pub signal: Signal,
    pub present: u64,
    pub absent: u64,
    pub unreachable: u64,
    pub not_checked: u64,
}

impl SignalCount {
    pub fn counts(&self) -> [u64; 4] {
        [self.present, self.absent, self.unreachable, self.not_checked]
    }
}

/// The first rules that looked for a signal. Earlier entries do not show that it was absent.
fn first_revision(signal: Signal) -> u32 {
    match signal {
        Signal::AiTrainingLine
        | Signal::TdmLine
        | Signal::RobotsTagLine
        | Signal::ContentSignalMeta
        | Signal::ContentUsageMeta => 3,
        _ => 1,
    }
}

impl Signals {
    /// Those that were present or out of reach at some time, which get a row of the table.
    fn found(&self) -> Vec<&SignalCount> {
        self.0.iter().filter(|row| row.present + row.unreachable > 0).collect()
    }

    /// The others, by how often they were absent and not checked.
    fn never_found(&self) -> BTreeMap<(u64, u64), Vec<Signal>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in self.0.iter().filter(|row| row.present + row.unreachable == 0) {
            groups.entry((row.absent, row.not_checked)).or_default().push(row.signal);
        }
        groups
    }

    fn count(&mut self, signals: impl Iterator<Item = (Signal, Presence)>, revision: Revision) {
        for (index, (signal, presence)) in signals.enumerate() {
            if self.0.len() == index {
                self.0.push(SignalCount {
                    signal,
                    present: 0,
                    absent: 0,
                    unreachable: 0,
                    not_checked: 0,
                });
            }
            let count = &mut self.0[index];
            *match presence {
                _ if revision.number() < first_revision(signal) => &mut count.not_checked,
                Presence::Present => &mut count.present,
                Presence::Absent => &mut count.absent,
                Presence::Unreachable => &mut count.unreachable,
                _ => &mut count.not_checked,
            } += 1;
        }
    }
}

impl Section for Signals {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        match fact {
            Fact::Selected(_, record) => {
                self.count(record.usage().into_iter().flat_map(Usage::signals), record.revision())
            }
            Fact::Sighting(Sighting { page: Some(page), .. }) => {
                self.count(page.judgement.signals(), Revision::current())
            }
            _ => {}
        }
    }

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for signal in &self.0 {
            for (result, count) in
                ["present", "absent", "unreachable", "not_checked"].into_iter().zip(signal.counts())
            {
                if count > 0 {
                    row! { sheet, "signal",
                        name = signal.signal, text = signal.signal.label(lang), result = result,
                        count = count,
                    }
                }
            }
        }
        row!(sheet, "signal", name = "terms_in_prose", result = "not_checked");
        Ok(())
    }

    template!(Template for Signals, "report/sections/signals.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("signals", lang.pick("Signals", "Signale")))
    }
}
