//! The crawler and its command line against live servers on loopback, judged from the server's
//! side.

mod bot;
mod check;
mod commands;
mod control;
mod discovery;
mod find;
mod format_1;
#[cfg(target_os = "linux")]
mod gate;
mod hostile;
mod identity;
mod lines;
mod network;
#[cfg(target_os = "linux")]
mod nginx;
mod odd;
mod outage;
mod outside;
mod pace;
#[cfg(unix)]
mod processes;
mod profile_change;
mod program;
mod revisits;
mod robots;
mod scope;
#[cfg(unix)]
mod service;
#[path = "../support/mod.rs"]
mod support;
