//! What is kept of a page, on which terms, and the notices when that becomes less.

mod page;
mod removal;
mod terms;

pub use page::{Amendment, Change, Page};
pub use removal::Removal;
pub(crate) use terms::{StorageTerms, stored_fields, trim};
