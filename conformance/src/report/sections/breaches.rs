//! The cases in which a promise was broken.

use std::io;

use knigge_policy::Timestamp;
use serde::Serialize;

use crate::promises::{Amount, Case, Promise};
use crate::report::Subject;
use crate::report::section::{
    End, Fact, Page, Request, Section, Sheet, Table, entry, number, row, template, unit,
};

#[derive(Default, Serialize)]
pub struct Breaches(pub Table<Breach>);

#[derive(Debug, Serialize)]
pub struct Breach {
    pub promise: Promise,
    pub time: Timestamp,
    pub entry: u64,
    /// The archive or access log, in which `entry` is the number of the record or line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub host: String,
    pub url: Option<String>,
    pub limit: Amount,
    pub observed: Amount,
}

impl Section for Breaches {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let conduct = &end.audit.conduct;
        let cases = conduct.promises.iter().flat_map(|counters| &counters.breaches.listed);
        let mut listed: Vec<_> = cases.map(|case| breach(case, end.request.subject)).collect();
        listed.sort_by_key(|breach| breach.time);
        listed.truncate(end.request.max_rows());
        self.0 = Table::first_of(conduct.breaches(), listed);
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for breach in sheet.listed("breaches", &self.0)? {
            row! { sheet, "breach",
                name = breach.promise, text = breach.promise.label(lang), time_utc = breach.time,
                host = breach.host, url = breach.url, limit = number(breach.limit),
                observed = number(breach.observed), unit = unit(breach.limit),
                entry = entry(breach.file.as_deref(), breach.entry),
            }
        }
        Ok(())
    }

    template!(Template for Breaches, "report/sections/breaches.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let line = |breach: &Breach| {
            let (time, promise) = (page.time(&breach.time), breach.promise.label(page.lang));
            let url = page.text(breach.url.as_ref().unwrap_or(&breach.host));
            let entry = entry(breach.file.as_deref(), breach.entry);
            format!("{time}  {url}  ✗ {promise} ({})", page.text(&entry))
        };
        page.first_lines(&self.0, line)
    }
}

fn breach(Case { measure, place }: &Case, subject: Subject) -> Breach {
    let (host, url) = (place.hostname.clone(), place.url.clone());
    let (limit, observed) = (measure.limit, measure.observed);
    Breach {
        promise: measure.promise,
        time: place.at,
        entry: place.seq,
        file: (subject == Subject::Inspection).then(|| place.site.clone()),
        host,
        url,
        limit,
        observed,
    }
}
