//! Where a page's `Refresh` header or meta refresh leads, and whether that is all the page is for.

use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};

use super::links::Resolver;
use crate::base::{Head, reference};
use crate::markup::refresh::Refresh;

/// Only the first that is usable counts, so few are worth keeping.
const MAX_TAGS: usize = 8;
/// The most seconds that leave no time to read a page.
const AT_ONCE: u32 = 1;
/// The most seconds before the refresh of a page that only sends its reader on.
const SOON: u32 = 10;

/// The `meta` elements that ask for a refresh.
#[derive(Debug, Default)]
pub(super) struct Refreshes(Vec<Written>);

#[derive(Debug)]
struct Written {
    seconds: u32,
    reference: String,
    /// A refresh is resolved as soon as it is read, so a later `base` does not apply to it.
    follows_base: bool,
    in_noscript: bool,
}

/// A refresh to another address.
#[derive(Debug)]
pub(super) struct Forward {
    pub(super) target: Url,
    seconds: u32,
    in_noscript: bool,
}

impl Forward {
    /// Whether a page with this title and short text may pass for a redirect, and so be lost. A
    /// notice is known by a few English and German words, and by that for a redirect in French,
    /// Italian, Portuguese and Spanish.
    pub(super) fn replaces(&self, title: &str, text: &str, is_described: bool) -> bool {
        static MOVED: LazyLock<Regex> = LazyLock::new(|| {
            let words = "redire[ck]|redirig|reindirizz|forward(ed|ing)|moved|please wait\
                |(weiter|um)(ge)?leit|umgezogen|verschoben|bitte warten";
            Regex::new(&format!("(?i){words}")).expect("the pattern is valid")
        });
        let is_notice = |words: &str| words.is_empty() || MOVED.is_match(words);
        match self.seconds {
            seconds if seconds > SOON => false,
            // The page stays in the browser while the file loads.
            _ if is_download(&self.target) => title.is_empty() && text.is_empty() && !is_described,
            ..=AT_ONCE if !self.in_noscript => true,
            // Such a page is meant to be found.
            _ if is_described => false,
            // A reader whose browser runs scripts stays, and sees what the title names.
            _ if self.in_noscript => is_notice(title) && is_notice(text),
            _ => is_notice(text) || MOVED.is_match(title),
        }
    }
}

fn is_download(url: &Url) -> bool {
    const ENDINGS: &str =
        "7z apk csv deb dmg doc docx epub exe gz iso mp3 mp4 msi pdf pkg pptx rpm xls xlsx xz zip";
    let ending = url.path().rsplit('.').next().unwrap_or_default();
    ENDINGS.split(' ').any(|it| it.eq_ignore_ascii_case(ending))
}

impl Refreshes {
    pub(super) fn add(&mut self, content: &str, follows_base: bool, in_noscript: bool) {
        let refresh = Refresh::parse(content).filter(|_| self.0.len() < MAX_TAGS);
        self.0.extend(refresh.map(|Refresh { seconds, reference }| Written {
            seconds,
            reference: reference.into(),
            follows_base,
            in_noscript,
        }));
    }

    /// The first refresh with a valid address decides, and the header comes before any tag.
    pub(super) fn resolve(
        &self,
        head: &Head,
        page: &Url,
        resolver: &mut Resolver,
    ) -> Option<Forward> {
        let header = head.first("refresh").and_then(Refresh::parse);
        let header = header.map(|it| (it.seconds, it.reference, false, false));
        let tags = self
            .0
            .iter()
            .map(|it| (it.seconds, it.reference.as_str(), it.follows_base, it.in_noscript));
        let mut all = header.into_iter().chain(tags);
        let (seconds, written, follows_base, in_noscript) = all.find(|refresh| {
            reference::resolve(page, refresh.1).is_some_and(|url| url.scheme() != "javascript")
        })?;
        let mut target = match follows_base && !written.is_empty() {
            true => resolver.resolve(written)?,
            false => resolver.resolve_against(page, written)?,
        };
        target.set_fragment(None);
        (target.as_str() != &page[..Position::AfterQuery]).then_some(Forward {
            target,
            seconds,
            in_noscript,
        })
    }
}
