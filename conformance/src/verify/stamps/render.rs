//! What the tokens show, as lines of check 1.

use std::fmt::{self, Write};
use std::time::Duration;

use knigge_policy::units::format_duration;

use super::Stamps;

impl Stamps {
    pub(in crate::verify) fn write(&self, out: &mut String) -> fmt::Result {
        let Self { tokens, verified, foreign, unstamped, .. } = self;
        if !self.checked {
            return match tokens {
                0 => Ok(()),
                _ => writeln!(
                    out,
                    "   Timestamps: {tokens}, unchecked. Name their authority with --tsa-ca."
                ),
            };
        }
        writeln!(
            out,
            "   Timestamps: {tokens}. Verified: {verified}. Of other authorities: {foreign}."
        )?;
        if let (Some(first), Some(last), Some(name)) = (self.first, self.last, &self.authority) {
            writeln!(out, "   Stamped from {first:.0} to {last:.0}, last by {name}.")?;
            writeln!(out, "   Entries that no verified timestamp covers yet: {unstamped}.")?;
        }
        if let Some(wait) = self.longest_wait_seconds.map(Duration::from_secs) {
            let wait = format_duration(wait);
            writeln!(out, "   Longest time from an entry to its timestamp: {wait}.")?;
        }
        Ok(())
    }
}
