//! What is sent: the kinds of request, their addresses, headers, signatures and back-off.

mod address;
mod backoff;
mod connection;
mod headers;
mod kind;
pub mod signature;

pub(crate) use address::{control_address, is_control_address, redact_userinfo};
pub(crate) use backoff::back_off;
pub use connection::Connection;
pub(crate) use headers::{Validators, accept, headers};
pub use kind::Kind;
