//! What all results share. An audited program or log can hold anything, so whatever is written
//! here is first made harmless to a terminal or a spreadsheet.

mod cell;
mod findings;
mod format;
pub(crate) mod json;
#[cfg(test)]
pub(crate) mod readable;
mod table;

pub(crate) use cell::{cell, inert};
pub use findings::Findings;
pub(crate) use findings::MAX_LISTED;
pub(crate) use format::{Format, printable_lines};
pub(crate) use table::Table;
