//! A site's robots.txt and tdmrep.json, as the crawler read them.

use std::borrow::Cow;
use std::io;

use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use crate::report::facts::{Fact, Version};
use crate::report::section::{End, Request, Section, Sheet, Table, row, template};

/// The most versions of control files in the HTML. The rest are counted.
const MAX_VERSIONS: usize = 40;

/// Only a report on one site has any.
#[derive(Default, Serialize)]
pub struct Files(pub Table<Version>);

impl Section for Files {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        if let Fact::Version(version) = fact
            && request.filter.host.is_some()
            && request
                .filter
                .overlaps(version.first_read, version.replaced.unwrap_or(Timestamp::MAX))
        {
            let max_rows = if request.max_rows() == usize::MAX { usize::MAX } else { MAX_VERSIONS };
            self.0.add(max_rows, || version.clone().with_text());
        }
    }

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for file in sheet.listed("files", &self.0)? {
            row! { sheet, "file",
                url = file.url, name = file.sha256, time_utc = file.first_read,
                last_present_utc = file.last_read, until_utc = file.replaced,
                result = file.is_cut.then_some("cut"), quotes = file.text,
            }
        }
        Ok(())
    }

    template!(Template for Files, "report/sections/files.html");
}

pub(super) fn lines<'t>(text: &'t str) -> Vec<Cow<'t, str>> {
    // As in robots.txt, a CR alone ends a line too.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    lines.map(|line| printable(&line.replace('\t', "    ")).into_owned().into()).collect()
}
