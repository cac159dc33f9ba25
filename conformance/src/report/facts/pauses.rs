//! The operator's pauses, each of which lasts until its time or the next word on its host.

use std::collections::BTreeMap;

use knigge_policy::Timestamp;
use knigge_policy::log::{Correction, Record};

use super::Pause;

#[derive(Default)]
pub(super) struct OperatorPauses {
    ended: Vec<Pause>,
    last: BTreeMap<String, Pause>,
}

impl OperatorPauses {
    pub fn see(&mut self, record: &Record, correction: &Correction) {
        if matches!(correction, Correction::Recrawl { .. }) {
            return;
        }
        let (host, at) = (record.hostname().to_owned(), record.at());
        let earlier = self.last.remove(&host);
        // A clock that was set back can date the end before the start.
        self.ended.extend(earlier.map(|it| Pause { until: it.until.min(at).max(it.from), ..it }));
        if let Some(reason) = correction.reason() {
            let until = reason.until().unwrap_or(Timestamp::MAX);
            self.last.insert(host.clone(), Pause { host, from: at, until, reason });
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Pause> {
        self.ended.into_iter().chain(self.last.into_values())
    }
}
