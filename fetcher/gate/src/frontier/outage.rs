//! Telling the operator that our own network is down.

use knigge_policy::Outage;

/// Logs the start and the end of an outage.
pub(super) fn announce(before: Option<&Outage>, now: Option<&Outage>) {
    match (before, now) {
        (None, Some(Outage { cause, is_presumed, .. })) => {
            let what = match is_presumed {
                true => {
                    "several sites are out of reach and none answers, so our own network or \
                         proxy seems to be down"
                }
                false => "our own network or proxy is down",
            };
            tracing::warn!("{what} ({cause}); no site is charged until it is back");
        }
        (Some(_), None) => tracing::warn!("the network is back"),
        _ => {}
    }
}
