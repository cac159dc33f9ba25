//! Searching the stored pages.

use std::io;

use knigge_policy::erasure::{Case, Step};
use knigge_policy::find::{Hit, Query};

use super::{Filter, each_stored};
use crate::commit::State;
use crate::erasure;
use crate::error::{Error, Result};

/// What a search came to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Searched {
    /// How many pages it read.
    pub pages: u64,
    /// How many of them match.
    pub found: u64,
    /// Its receipt and deadline, if it was for a case.
    pub step: Option<Step>,
}

pub(crate) fn find(
    state: &mut State,
    (query, filter): (&Query, &Filter),
    case: &Case,
    mut visit: impl FnMut(&str, Hit) -> io::Result<()>,
) -> Result<Searched> {
    let (case, mut found) = (erasure::resume(state, case)?, 0);
    // A restriction does not end the right to know what is stored.
    let pages = each_stored(state, filter, |line, is_restricted| {
        let Some(mut hit) = query.find(line)? else { return Ok(()) };
        (found, hit.restricted) = (found + 1, is_restricted);
        match line.strip_suffix('}').filter(|_| is_restricted) {
            Some(open) => visit(&format!("{open},\"restricted\":true}}"), hit),
            None => visit(line, hit),
        }
        .map_err(Error::output)
    })?;
    let hostname = filter.host.as_deref().unwrap_or_default();
    let note = || erasure::note_access(state, hostname, found, &case);
    Ok(Searched { pages, found, step: (case != Case::default()).then(note).transpose()? })
}
