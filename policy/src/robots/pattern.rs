//! Matching one pattern against a URL (RFC 9309 2.2.2 and 2.2.3).
//!
//! The text between two stars is matched at the first place where it fits, since that leaves the
//! most for the rest of the pattern. Nothing is ever tried again.

use url::Url;

use super::escape::{self, Target, equals_its_escape_in_query, leading_escape};
use super::word::{Word, common_prefix};

/// A path pattern that is spelt and matched as those of Allow and Disallow are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pattern(Box<[u8]>);

impl Pattern {
    pub(crate) fn new(raw: &[u8]) -> Self {
        let mut pattern = Vec::with_capacity(raw.len());
        escape::push_pattern(raw, &mut pattern);
        Self(pattern.into())
    }

    /// Hands `then` a test of patterns against `url`. All share the budget of one check, and give
    /// `None` once it is spent.
    pub(crate) fn with_matcher<T>(
        url: &Url,
        then: impl FnOnce(&mut dyn FnMut(&Self) -> Option<bool>) -> T,
    ) -> T {
        let mut budget = Budget::for_one_check();
        escape::with_target(url, |target| {
            then(&mut |pattern| matches(&pattern.0, target, &mut budget).ok())
        })
    }

    /// The octets that count towards the longest match. They are counted once the escapes are
    /// respelt, and `*` and `$` are among them.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

/// The work that a check may still do, in steps of a few processor cycles.
pub(super) struct Budget(usize);

/// The budget is spent.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TooComplex;

impl Budget {
    /// Enough for about 1,200 rules that each search a whole URL of 8 KiB, or for 30,000 on one of
    /// 250 bytes.
    pub fn for_one_check() -> Self {
        Self(4_000_000)
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooComplex> {
        self.0 = self.0.checked_sub(steps).ok_or(TooComplex)?;
        Ok(())
    }
}

/// Both sides are spelt as [`escape`] spells them. Only a pattern with a star draws on the budget.
#[inline]
pub(super) fn matches(
    pattern: &[u8],
    target: &Target<'_>,
    budget: &mut Budget,
) -> Result<bool, TooComplex> {
    // No target holds `*` or `$`, so the two part at the first of these or sooner.
    let common = common_prefix(pattern, target.bytes);
    match &pattern[common..] {
        [] | [b'*'] => Ok(true),
        [b'$'] => Ok(common == target.bytes.len()),
        [b'*', rest @ ..] => matches_after_star(rest, target, common, budget),
        _ => Ok(false),
    }
}

#[inline(never)]
fn matches_after_star(
    pattern: &[u8],
    target: &Target<'_>,
    mut from: usize,
    budget: &mut Budget,
) -> Result<bool, TooComplex> {
    let (may_have_query, target) = (target.may_have_query, target.bytes);
    for segment in pattern.split(|&byte| byte == b'*') {
        budget.spend(16 + segment.len())?;
        let (segment, is_anchored) =
            segment.strip_suffix(b"$").map_or((segment, false), |segment| (segment, true));
        let end = if may_have_query && depends_on_place(segment) {
            find_in_path_or_query(segment, is_anchored, target, from, budget)?
        } else if is_anchored {
            target[from..].ends_with(segment).then_some(target.len())
        } else {
            find(segment, target, from, budget)?
        };
        let Some(end) = end else { return Ok(false) };
        from = end;
    }
    Ok(true)
}

/// Where the first match of `segment` ends. Unlike a library's search this counts its work, and
/// needs no setting up.
fn find(
    segment: &[u8],
    target: &[u8],
    from: usize,
    budget: &mut Budget,
) -> Result<Option<usize>, TooComplex> {
    let (Some(&first), Some(&last)) = (segment.first(), segment.last()) else {
        return Ok(Some(from));
    };
    for end in (from + segment.len()..target.len() + 1).step_by(8) {
        budget.spend(3)?;
        let (firsts, lasts) = (Word::at(target, end - segment.len()), Word::at(target, end - 1));
        for place in firsts.places_of(first).also_in(lasts.places_of(last)) {
            budget.spend(4 + segment.len() / 16)?;
            if target[..end + place].ends_with(segment) {
                return Ok(Some(end + place));
            }
        }
    }
    Ok(None)
}

/// After a star, `%2F` may fall in the path, where it is spelt so, or in the query, where it is
/// spelt `/`.
fn depends_on_place(segment: &[u8]) -> bool {
    (0..segment.len())
        .any(|at| leading_escape(&segment[at..]).is_some_and(equals_its_escape_in_query))
}

/// Where the first match of such a segment ends.
#[cold]
fn find_in_path_or_query(
    segment: &[u8],
    is_anchored: bool,
    target: &[u8],
    from: usize,
    budget: &mut Budget,
) -> Result<Option<usize>, TooComplex> {
    budget.spend(target.len() / 16)?;
    let query = memchr::memchr(b'?', target).unwrap_or(target.len());
    for start in from..target.len() {
        let (mut rest, mut at) = (segment, start);
        while let Some(&first) = rest.first() {
            budget.spend(3)?;
            let decoded =
                leading_escape(rest).filter(|&byte| at > query && equals_its_escape_in_query(byte));
            let (byte, width) = decoded.map_or((first, 1), |byte| (byte, 3));
            if target.get(at) != Some(&byte) {
                break;
            }
            (rest, at) = (&rest[width..], at + 1);
        }
        if rest.is_empty() && (!is_anchored || at == target.len()) {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
