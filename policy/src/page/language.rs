//! The language that a page declares, and whether a profile stores it. Nothing is guessed from its
//! words. A page in another language is still requested, and its links are followed.

use crate::profile::Conduct;

/// BCP 47's tag for a language that is not known.
const UNDETERMINED: &str = "und";

/// The first tag of a declaration, in lower case and with at most two subtags, which may enter the
/// log. `None` if it starts with none.
pub(super) fn tag(declared: &str) -> Option<String> {
    let mut parts = declared.trim().split([',', ';', ' ']).next()?.split(['-', '_']);
    let is_subtag = |part: &&str| {
        (2..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let language = parts.next().filter(|it| is_subtag(it) && it.len() < 4)?;
    let parts = std::iter::once(language).chain(parts.take_while(is_subtag).take(2));
    Some(Vec::from_iter(parts).join("-").to_ascii_lowercase())
}

/// By basic filtering (RFC 4647 3.3.1): `de` covers `de-at`.
pub(crate) fn is_stored(tag: Option<&str>, conduct: &Conduct) -> bool {
    let tag = tag.unwrap_or(UNDETERMINED);
    let covers = |range: &String| {
        tag.split_at_checked(range.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(range) && matches!(rest.as_bytes(), [] | [b'-', ..])
        })
    };
    conduct.languages().is_empty() || conduct.languages().iter().any(covers)
}
