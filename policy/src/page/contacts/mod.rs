//! Masks email addresses and phone numbers, except an organisation's own. Doubt means masking.
//!
//! It errs both ways. An order number that starts with 0 and has no label is masked. A sole
//! trader's number on an imprint is kept, and so may be a third party's address there. The rules
//! were written with the real pages of the tests at hand, so other pages will show more errors.
//!
//! The URL of a requested page is not masked, since the queue and the log need it as it is.

mod email;
mod json_ld;
mod owner;
mod phone;

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use url::Url;

use super::plain::Plain;
use super::topic::Topic;

pub(super) const EMAIL: &str = "[email]";
pub(super) const PHONE: &str = "[phone]";

/// What kind of string is being masked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Prose,
    Address,
    JsonLd,
}

/// The contact details that a page may keep. By default, none.
#[derive(Debug, Default)]
pub(super) struct Kept {
    /// Phone numbers, and addresses of a role such as `info@`.
    impersonal: bool,
    /// Addresses that may name a person, in lower case.
    personal: BTreeSet<String>,
    /// The page's site, whose organisation data is kept.
    site: String,
}

impl Kept {
    pub(super) fn on_page(
        url: &Url,
        title: Option<&str>,
        heading: Option<&str>,
        text: &str,
    ) -> Self {
        let title = title.unwrap_or_default();
        let labels = title
            .split(['|', '–', '—', '·', '•', ':'])
            .flat_map(|part| part.split(" - "))
            .chain(heading);
        // "Contact (1997)" is a film.
        let labels = labels.filter(|label| !label.contains(|c: char| c.is_ascii_digit()));
        let mut topics = labels.filter_map(Topic::of_label).chain(Topic::of_path(url.path()));
        let impersonal = topics.any(|topic| topic != Topic::Privacy);
        let personal = if impersonal {
            owner::of_legal_person(title, &Plain::new(text).text)
        } else {
            BTreeSet::new()
        };
        Self {
            impersonal,
            personal,
            site: crate::base::host::site(crate::base::host::hostname(url)).into(),
        }
    }

    pub(super) fn mask(&self, text: &mut String, medium: Medium) {
        if medium == Medium::JsonLd {
            json_ld::mask(text, self);
        } else if let Some(masked) = self.masked(text, medium) {
            *text = masked;
        }
    }

    pub(super) fn has_nothing_to_mask(&self, text: &str) -> bool {
        self.spans(&Plain::new(text), Medium::Prose).is_empty()
    }

    /// Masks in `markup` what would be masked in its `text`, and returns whether there is any.
    pub(super) fn mask_as_in(&self, text: &str, markup: &mut String) -> bool {
        let text = Plain::new(text);
        let spans = self.spans(&text, Medium::Prose);
        if spans.is_empty() {
            return false;
        }
        // A pattern that is given twice costs the square.
        let distinct = spans.into_iter().map(|(span, mask)| (&text.text[span], mask));
        let (details, masks): (Vec<_>, Vec<_>) = BTreeSet::from_iter(distinct).into_iter().unzip();
        let mut builder = AhoCorasick::builder();
        builder
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest);
        let sought = builder.build(details);
        let (sought, plain) = (sought.expect("a page is far below 2 GiB"), Plain::new(markup));
        let found = sought.find_iter(&*plain.text).map(|it| (it.range(), masks[it.pattern()]));
        if let Some(masked) = plain.replace(found.collect()) {
            *markup = masked;
        }
        true
    }

    /// `None` if there is nothing to mask. All else stays as it was written, escapes included.
    fn masked(&self, text: &str, medium: Medium) -> Option<String> {
        let plain = Plain::new(text);
        plain.replace(self.spans(&plain, medium))
    }

    /// Each place to mask, with its mask.
    fn spans(&self, plain: &Plain<'_>, medium: Medium) -> Vec<(Range<usize>, &'static str)> {
        let is_kept = |address: &str| {
            self.impersonal
                && (email::names_role(address) || self.personal.contains(&address.to_lowercase()))
        };
        let emails = email::find(&plain.text).filter(|span| !is_kept(&plain.text[span.clone()]));
        let mut spans: Vec<(Range<usize>, &str)> = emails.map(|span| (span, EMAIL)).collect();
        if !self.impersonal {
            spans.extend(
                phone::find(&plain.text, medium == Medium::Address)
                    .into_iter()
                    .map(|span| (span, PHONE)),
            );
        }
        spans
    }
}
