//! Masking a page that was stored unmasked.

use url::Url;

use super::contacts::{Kept, Medium};
use super::content::Content;

impl Content {
    /// What the stored fields do not show to be an organisation's own is masked.
    pub(crate) fn mask_contacts(&mut self, url: &Url) {
        let kept = Kept::on_page(url, self.title(), None, self.text().unwrap_or_default());
        self.edit(|text, medium| kept.mask(text, medium));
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
