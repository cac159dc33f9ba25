//! The program under audit: running it, and naming the files that it consists of.

mod command;
mod digest;

pub(crate) use command::{Outcome, Run, Template};
pub(crate) use digest::{FileDigest, LIBRARY, own_sha256};
