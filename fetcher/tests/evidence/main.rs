//! What an operator must be able to prove: that the log is whole whatever happens, and that erased
//! means gone.

#![cfg(unix)]

mod crashes;
mod erasure;
mod keys;
mod large;
mod operator;
mod opt_out;
mod rights;
#[path = "../support/mod.rs"]
mod support;
