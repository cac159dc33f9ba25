//! Searching the stored pages.

use std::io;

use knigge_policy::find::{Hit, Query};

use super::{Filter, each_page};
use crate::commit::State;
use crate::error::{Error, Result};

pub(crate) fn find(
    state: &mut State,
    query: &Query,
    filter: &Filter,
    mut visit: impl FnMut(&str, Hit) -> io::Result<()>,
) -> Result<u64> {
    each_page(state, filter, |line| match query.find(line)? {
        Some(hit) => visit(line, hit).map_err(Error::output),
        None => Ok(()),
    })
}
