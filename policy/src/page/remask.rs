//! Masking all fields of a page alike, also of one that was stored unmasked.

use std::collections::BTreeSet;

use url::Url;

use super::contacts::{Kept, Medium, PHONE};
use super::content::Content;

/// A shorter run of digits gives no number away.
const LEAST_DIGITS: usize = 3;

impl Content {
    pub(super) fn mask(&mut self, kept: &Kept) {
        self.edit(|text, medium| kept.mask(text, medium));
        // A part of the text may lack the label by which a number was known for a phone's.
        let Some(text) = self.text.as_deref().filter(|text| text.contains(PHONE)) else { return };
        let runs = text.as_bytes().split(|byte| !byte.is_ascii_digit());
        let left = BTreeSet::from_iter(runs.filter(|run| run.len() >= LEAST_DIGITS));
        for part in [&mut self.snippet, &mut self.main_text].into_iter().flatten() {
            let runs = part.split_inclusive(|c: char| !c.is_ascii_digit()).flat_map(|run| {
                let (digits, rest) =
                    run.split_at(run.bytes().take_while(u8::is_ascii_digit).count());
                [
                    if digits.len() < LEAST_DIGITS || left.contains(digits.as_bytes()) {
                        digits
                    } else {
                        PHONE
                    },
                    rest,
                ]
            });
            *part = runs.collect();
        }
    }

    /// What the stored fields do not show to be an organisation's own is masked.
    pub(crate) fn mask_contacts(&mut self, url: &Url) {
        let kept = Kept::on_page(url, self.title(), None, self.text().unwrap_or_default());
        self.mask(&kept);
        if let Some(target) = &mut self.redirect_target {
            Kept::default().mask(target, Medium::Address);
        }
        // It was cut before this, perhaps within a number that no longer looks like one.
        if let Some(snippet) = &mut self.snippet {
            let is_dialled = |c: char| c.is_ascii_digit() || " +-–/().".contains(c);
            let end = snippet.trim_end_matches(is_dialled).len();
            if snippet[end..].contains(|c: char| c.is_ascii_digit()) {
                snippet.truncate(end);
            }
        }
    }
}
