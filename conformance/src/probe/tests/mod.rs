//! The probe is tested against a toy crawler: on simulated time for every fault, and over real
//! sockets for a few.

mod faults;
mod live;
mod output;
mod simulation;
mod toy;
