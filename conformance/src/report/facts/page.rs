//! What a captured page's signals refuse.

use knigge_policy::{Judgement, May, Missing, Purpose, Reason, Source, Timestamp};
use serde::Serialize;

use super::event::PURPOSES;
use crate::source::{Capture, Observed};

/// Judged with the control files of its time, or else with the first ones within a day after it.
#[derive(Debug, Clone, Serialize)]
pub struct CapturedPage {
    pub url: String,
    pub time: Timestamp,
    pub file: String,
    /// The number of its record in the file, and that record's `WARC-Record-ID`.
    pub entry: u64,
    pub record_id: String,
    /// Any of `search`, `ai-input` and `ai-train` that the site refuses, by robots.txt or a signal.
    pub refused_uses: Vec<Purpose>,
    pub tdm_reserved: bool,
    /// Whether its body is cut, elsewhere or no page, so that a refusal may have gone unseen.
    pub unread: bool,
    /// The site's statements behind those refusals, each with its code, place and exact text.
    pub reasons: Vec<Reason>,
    #[serde(skip)]
    pub judgement: Judgement,
}

impl CapturedPage {
    pub fn new(request: &Observed, capture: &Capture, file: &str, judgement: Judgement) -> Self {
        let (mut refused_uses, mut reasons) = (Vec::new(), Vec::new());
        let is_html = request.answer.all("content-type").all(|it| it.contains("html"));
        let mut unread = (capture.is_cut || capture.is_revisit) && is_html;
        for purpose in PURPOSES {
            match judgement.may(purpose) {
                // What a profile leaves out, the site has not refused.
                May::No(found) if found.iter().any(is_the_sites) => {
                    refused_uses.push(purpose);
                    let found =
                        found.into_iter().filter(|it| is_the_sites(it) && !reasons.contains(it));
                    reasons.extend(Vec::from_iter(found));
                }
                May::Unknown(missing) => {
                    unread |= missing.iter().any(|it| matches!(it, Missing::Response(_)))
                }
                _ => {}
            }
        }
        Self {
            url: request.url.to_string(),
            time: request.time.at(),
            file: file.into(),
            entry: request.entry,
            record_id: format!("<{}>", capture.id),
            refused_uses,
            tdm_reserved: judgement.tdm_reserved(),
            unread: unread && request.answer.status() != Some(204),
            reasons,
            judgement,
        }
    }

    pub fn is_refused(&self) -> bool {
        !self.refused_uses.is_empty() || self.tdm_reserved
    }

    /// Doubt never means allow, so a page that could not be searched is listed too.
    pub fn is_listed(&self) -> bool {
        self.is_refused() || self.unread
    }
}

fn is_the_sites(reason: &Reason) -> bool {
    reason.source().is_some_and(|source| !matches!(source, Source::Profile | Source::Network))
}
