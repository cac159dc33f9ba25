//! The crawler and its command line against live servers on loopback, judged from the server's side.

mod bot;
mod robots;
#[path = "../support/mod.rs"]
mod support;
