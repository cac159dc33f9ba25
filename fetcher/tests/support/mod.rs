//! A web on loopback, for the tests of this crate. Include it with `#[path = "../support/mod.rs"]
//! mod support;`.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod clock;
mod reply;
mod server;
mod tls;

pub use clock::TestClock;
pub use reply::{Reply, gzip};
pub use server::{PATIENCE, Request, Server};
pub use tls::{Certificate, authority_pem, server_pem};

/// Runs `knigge recover --clock`.
pub fn vouch_for_clock(state: &mut knigge::State) -> Option<knigge::ClockSet> {
    let mut options = knigge::RecoverOptions::default();
    options.clock = true;
    state.gate().recover(options).unwrap().clock
}
