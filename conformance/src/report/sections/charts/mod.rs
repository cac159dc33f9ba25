//! Requests over time, which only the HTML shows.

mod activity;
mod geometry;
mod timeline;

use std::collections::BTreeSet;
use std::io;

use knigge_policy::host;
use knigge_policy::log::Event as Logged;

use crate::report::section::{End, Fact, Request, Section, Sheet, template};
use crate::wording::Label;
use activity::{Activity, MAX_CHARTS, Mark};
use geometry::Chart;

#[derive(Default)]
pub struct Charts {
    /// The first stands on the first page.
    pub drawn: Vec<Chart>,
    pub has_pauses: bool,
    /// Only as many as it takes to tell that there are more than charts.
    hosts: BTreeSet<String>,
    activity: Activity,
}

impl Charts {
    fn may_omit_sites(&self) -> bool {
        self.hosts.len() > MAX_CHARTS
    }

    pub fn marks(&self) -> BTreeSet<Mark> {
        self.drawn.iter().flat_map(|chart| &chart.marks).map(|mark| mark.0).collect()
    }
}

impl Section for Charts {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        match fact {
            Fact::Sent(at) => self.activity.request(at),
            Fact::OfHost(record) if matches!(record.event(), Logged::OptOut(_)) => {
                self.activity.mark(Mark::OptOut, record.at())
            }
            Fact::Event(event) => {
                if !self.may_omit_sites() {
                    self.hosts.insert(event.host.clone());
                }
                if !event.breaches.is_empty() {
                    self.activity.mark(Mark::Breach, event.time);
                }
            }
            Fact::Pause(pause) => {
                self.has_pauses = true;
                self.activity.pause(pause);
            }
            Fact::Version(file) if file.is_change => {
                self.activity.mark(Mark::File, file.first_read)
            }
            Fact::Reservation(found) => self.activity.mark(Mark::Reservation, found.first_present),
            Fact::ChainEnd { site, .. } => {
                let selected =
                    request.filter.host.as_deref().filter(|it| host::is_within(it, site));
                self.activity.close(selected.unwrap_or(site).into())
            }
            _ => {}
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        if let Some(period) = end.period {
            self.drawn = geometry::draw(&self.activity, period, &end.request.calendar);
        }
    }

    fn rows(&self, _: &mut Sheet<'_>) -> io::Result<()> {
        Ok(())
    }

    template!(Template for Charts, "report/sections/charts/charts.html");
}
