//! Stored pages as WARC 1.1 (ISO 28500:2017).
//!
//! The response's head is never stored, so there is no `response` record. A page gives a `resource`
//! record if its HTML is stored, a `conversion` record if its text is, and a `metadata` record with
//! all other fields.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use knigge_policy::log::Digest;
use knigge_policy::{Page, Profile, Timestamp};

use super::{Filter, each_page};
use crate::commit::State;
use crate::error::{Error, Result};
use crate::keys::random;
use crate::store::{Db, Mode, json};

const DESCRIPTION: &str = "Only what the crawler's profile let it store. HTML is decoded to UTF-8 \
                           and may be masked, so it is not the bytes that were received. Metadata \
                           records state the uses that are refused.";

pub(crate) fn warc(state: &mut State, filter: &Filter, out: impl Write) -> Result<u64> {
    // What can be refused is refused before the first byte.
    super::Selection::new(filter)?;
    let now = state.unlock()?.0.transaction(Mode::Read, Db::now)?;
    let mut warc = Warc::start(out, state.profile(), now)?;
    each_page(state, filter, |saved| warc.page(saved))
}

struct Warc<W> {
    out: W,
    info: String,
}

impl<W: Write> Warc<W> {
    fn start(out: W, profile: &Profile, now: Timestamp) -> Result<Self> {
        let user_agent = profile.identity().user_agent();
        let about = [
            ("software", Some(concat!("knigge/", env!("CARGO_PKG_VERSION")))),
            ("format", Some("WARC File Format 1.1")),
            ("description", Some(DESCRIPTION)),
            ("robots", Some("obey")),
            ("operator", profile.operator().name()),
            ("http-header-user-agent", user_agent.as_deref()),
        ];
        let block = fields(about.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let mut warc = Self { out, info: String::new() };
        warc.info = warc.record("warcinfo", now, &[], "application/warc-fields", &block)?;
        Ok(warc)
    }

    fn page(&mut self, saved: &str) -> Result<()> {
        let (page, info) = (Page::load(saved)?, self.info.clone());
        let (date, content) = (page.fetched(), page.content());
        let mut rest: serde_json::Map<_, _> =
            serde_json::from_str(saved).map_err(Error::damaged)?;
        rest.retain(|name, _| name != "html" && name != "text");
        let rest = json(&rest)?;
        let mut first: Option<String> = None;
        for (kind, media_type, block) in [
            ("resource", "text/html; charset=utf-8", content.html()),
            ("conversion", "text/plain; charset=utf-8", content.text()),
            ("metadata", "application/json", Some(rest.as_str())),
        ] {
            let Some(block) = block else { continue };
            let mut more =
                vec![("WARC-Target-URI", page.url().as_str()), ("WARC-Warcinfo-ID", &info)];
            more.extend(first.as_deref().map(|id| ("WARC-Refers-To", id)));
            let id = self.record(kind, date, &more, media_type, block)?;
            first.get_or_insert(id);
        }
        Ok(())
    }

    /// Returns the record's id.
    fn record(
        &mut self,
        kind: &str,
        at: Timestamp,
        more: &[(&str, &str)],
        media: &str,
        block: &str,
    ) -> Result<String> {
        let (id, date, length) = (record_id()?, format!("{at:.6}"), block.len().to_string());
        let digest = format!("sha256:{}", hex::encode(Digest::of(block.as_bytes()).as_bytes()));
        let mut head = vec![("WARC-Type", kind), ("WARC-Record-ID", &id), ("WARC-Date", &date)];
        head.extend(more);
        head.push(("WARC-Block-Digest", &digest));
        // 5.9: only for a record with a well-defined payload, which here is its block.
        head.extend(
            matches!(kind, "resource" | "conversion")
                .then_some(("WARC-Payload-Digest", digest.as_str())),
        );
        head.extend([("Content-Type", media), ("Content-Length", &length)]);
        let mut member = GzEncoder::new(&mut self.out, Compression::default());
        let written = write!(member, "WARC/1.1\r\n{}\r\n{block}\r\n\r\n", fields(head));
        written.and_then(|()| member.try_finish()).map_err(Error::output)?;
        Ok(id)
    }
}

/// A line for each, whatever the values hold.
fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let is_break = |letter: char| letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}');
    pairs
        .into_iter()
        .map(|(name, value)| format!("{name}: {}\r\n", value.replace(is_break, " ")))
        .collect()
}

/// A random UUID (RFC 9562 5.4).
fn record_id() -> Result<String> {
    Ok(format!("<{}>", uuid::Builder::from_random_bytes(random()?).into_uuid().urn()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_cannot_start_a_line() {
        assert_eq!(super::fields([("a", "b\r\nWARC-Type: c\u{85}\0")]), "a: b  WARC-Type: c  \r\n");
    }
}
