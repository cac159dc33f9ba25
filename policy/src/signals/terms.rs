//! Licences (RSL 1.0) and prices. They are recorded as "terms not evaluated": none is fetched, and
//! nothing is paid.
//!
//! ```
//! use knigge_policy::signals::terms;
//! use knigge_policy::{Code, Head};
//!
//! let reasons = terms::in_head(&Head::new(402, [("crawler-price", "USD 0.05")]));
//! assert_eq!(reasons[0].code(), Code::TermsNotEvaluated);
//! assert_eq!(reasons[0].quote(), Some("crawler-price: USD 0.05"));
//! ```

use super::statement::Statement;
use super::table::{Known, Reader};
use crate::base::{Head, reference};
use crate::reason::{Code, Reason, Source};
use crate::robots::{self, Key, Record};

/// The most licences, policies and prices that are recorded of one file or response.
pub(crate) const MAX_TERMS: usize = 8;

/// The header and the element that point to a licence.
pub(crate) const LINK: &str = "link";

pub(crate) const RSL_TYPE: &str = "application/rsl+xml";

/// The first eight `License` lines of a robots.txt, inside a group or not.
pub fn in_robots(robots_txt: &[u8]) -> Vec<Reason> {
    let mut reasons = Vec::new();
    robots::for_each_record(robots_txt, |record: Record<'_>| {
        if matches!(record.key, Key::License)
            && !record.value.is_empty()
            && reasons.len() < MAX_TERMS
        {
            let text = String::from_utf8_lossy(record.text).into_owned();
            reasons.push(
                Reason::new(Code::TermsNotEvaluated)
                    .quoting(Source::RobotsTxt, text)
                    .on_line(record.line),
            );
        }
    });
    reasons
}

/// The RSL `Link` headers and the `crawler-price` of a response.
pub fn in_head(head: &Head) -> Vec<Reason> {
    let statements = Statement::from_head(head);
    let terms = statements.iter().filter(|statement| {
        matches!(statement.signal(), Some(Known { reader: Reader::Licence | Reader::Terms, .. }))
    });
    terms.map(|statement| statement.reason(Code::TermsNotEvaluated)).collect()
}

/// The members of a `Link` header that point to an RSL licence (RSL 4.5).
pub(crate) fn rsl_links(header: &str) -> impl Iterator<Item = &str> {
    reference::links(header).filter(|member| {
        let parameters = member.split_once('>').unwrap_or_default().1.to_ascii_lowercase();
        parameters.contains("license") && parameters.contains(RSL_TYPE)
    })
}
