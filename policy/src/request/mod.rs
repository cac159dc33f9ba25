//! What is sent: the kinds of request, their addresses, headers and spacing after failures.

mod address;
mod backoff;
mod headers;
mod kind;

pub(crate) use address::{control_address, is_control_address, redact_userinfo};
pub(crate) use backoff::back_off;
pub(crate) use headers::{Validators, accept, headers};
pub use kind::Kind;
