//! Compares what a step expects with what the servers saw and the engine released.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use knigge_policy::units::format_duration;
use knigge_policy::usage::Usage;
use knigge_policy::{Page, Store};
use url::Url;

use super::super::case::{Address, HOME};
use super::servers::TDMREP;
use super::world::{Fate, Request, Seen};
use super::{Fetched, Kept, Span, Step};

/// A finding names no more addresses than this.
const MAX_LISTED: usize = 12;

/// One sentence for each expectation of the step that does not hold.
pub fn faults(step: &Step, targets: &[Url], seen: &Seen) -> Vec<String> {
    let mut judge =
        Judge { step, targets, seen, requests: &seen.requests[seen.first..], faults: Vec::new() };
    judge.addresses();
    judge.times();
    judge.headers();
    if let Some(expected) = &step.page {
        let untouched = Fate::default();
        for target in targets {
            judge.page(expected, seen.pages.get(target).unwrap_or(&untouched));
        }
    }
    judge.faults.dedup();
    judge.faults
}

struct Judge<'a> {
    step: &'a Step,
    targets: &'a [Url],
    seen: &'a Seen,
    /// Those of this step.
    requests: &'a [Request],
    faults: Vec<String>,
}

impl<'a> Judge<'a> {
    fn expect(&mut self, is_met: bool, expected: impl Display, got: impl Display) {
        if !is_met {
            self.faults.push(format!("expected {expected}, got {got}"));
        }
    }

    fn for_targets(&self) -> Vec<&'a Request> {
        self.requests.iter().filter(|request| self.targets.contains(&request.url)).collect()
    }

    fn addresses(&mut self) {
        let Self { step, targets, seen, requests, .. } = *self;
        let all = list(requests.iter().map(|request| &request.url));
        let attempts = self.for_targets();
        let fetched = attempts.iter().map(|request| &request.url).collect::<BTreeSet<_>>().len();
        let expected = match step.fetched.unwrap_or(if step.get.is_some() {
            Fetched::All
        } else {
            Fetched::Any
        }) {
            Fetched::All => targets.len(),
            Fetched::Exactly(count) => count,
            Fetched::Any => fetched,
        };
        let obstacle = seen
            .obstacle
            .as_ref()
            .filter(|_| fetched < expected)
            .map(|reason| format!(" ({reason})"));
        let got = format!("{fetched}{}", obstacle.unwrap_or_default());
        match targets {
            [url] if expected == 0 => {
                self.expect(fetched == 0, format!("no request for {}", short(url)), "one")
            }
            [url] if expected == 1 => {
                self.expect(fetched == 1, format!("a request for {}", short(url)), got)
            }
            _ => self.expect(
                fetched == expected,
                format!("{expected} of {} addresses to be requested", targets.len()),
                got,
            ),
        }
        if let Some(expected) = &step.requests {
            // Only some presets read tdmrep.json, so a list may leave it out.
            let counts_tdmrep =
                expected.is_empty() || urls(expected).any(|url| url.path() == TDMREP);
            let got = requests
                .iter()
                .map(|request| &request.url)
                .filter(|url| counts_tdmrep || url.path() != TDMREP);
            self.expect(
                got.eq(urls(expected)),
                format!("the requests {}", list(urls(expected))),
                &all,
            );
        }
        if let Some(count) = step.request_count {
            self.expect(
                requests.len() == count,
                format!("{count} requests"),
                format!("{}: {all}", requests.len()),
            );
        }
        for url in urls(&step.never) {
            let is_spared = requests.iter().all(|request| request.url != *url);
            self.expect(is_spared, format!("no request for {}", short(url)), "one");
        }
        if let Some(max) = step.attempts_max {
            self.expect(attempts.len() <= max, format!("at most {max} attempts"), attempts.len());
        }
        if let Some(max) = step.read_max {
            let read = attempts.iter().map(|request| request.read).max().unwrap_or(0);
            self.expect(read <= max, format!("at most {max} bytes to be read"), read);
        }
        if let Some(expected) = &step.queues {
            self.same_set("the queue to gain", expected, &seen.queued);
        }
    }

    fn times(&mut self) {
        let Self { step, seen, .. } = *self;
        let gap_before = |index: usize| {
            Some(seen.requests.get(index)?.start.since(seen.requests[..index].last()?.end))
        };
        let wait = gap_before(seen.first);
        self.compare("a wait of", step.wait, wait, Duration::eq);
        self.compare("a wait of at least", step.wait_min, wait, Duration::ge);
        self.compare("a wait of at most", step.wait_max, wait, Duration::le);
        let shortest = (seen.first..seen.requests.len()).filter_map(gap_before).min();
        self.compare("gaps of at least", step.gap_min, shortest, Duration::ge);
        if let Some(opt_out) = &seen.opt_out {
            let [delist, erase] =
                [opt_out.removal().by(), opt_out.erase_by()].map(|by| by.since(opt_out.received()));
            self.compare("delisting within", step.delist_max, Some(delist), Duration::le);
            self.compare("erasure within", step.erase_max, Some(erase), Duration::le);
        }
    }

    fn compare(
        &mut self,
        what: &str,
        bound: Option<Span>,
        got: Option<Duration>,
        is_met: fn(&Duration, &Duration) -> bool,
    ) {
        if let Some(Span(bound)) = bound {
            let text = got.map_or("no two requests to measure".into(), format_duration);
            self.expect(
                got.is_some_and(|got| is_met(&got, &bound)),
                format!("{what} {}", format_duration(bound)),
                text,
            );
        }
    }

    fn headers(&mut self) {
        let Self { step, seen, requests, .. } = *self;
        let value = |request: &'a Request, name: &str| {
            request
                .headers
                .iter()
                .find(|header| header.0.eq_ignore_ascii_case(name))
                .map(|header| header.1.as_str())
        };
        let agent = |request| value(request, "User-Agent").unwrap_or_default();
        for request in requests {
            if let Some(part) = &step.user_agent_has {
                let agent = agent(request);
                self.expect(
                    agent.contains(part),
                    format!("a User-Agent with {part:?}"),
                    format!("{agent:?}"),
                );
            }
            for name in &step.omits {
                let sent = value(request, name);
                self.expect(sent.is_none(), format!("no {name} header"), sent.unwrap_or_default());
            }
        }
        if step.same_user_agent {
            let agents: BTreeSet<_> = seen.requests.iter().map(agent).collect();
            self.expect(agents.len() == 1, "one User-Agent", format!("{agents:?}"));
        }
        for header in &step.sends {
            let sent = self.for_targets().first().and_then(|request| value(request, &header.name));
            let expected = format!("{}: {}", header.name, header.value);
            self.expect(sent == Some(&header.value), expected, sent.unwrap_or("no such header"));
        }
    }

    fn page(&mut self, expected: &Kept, fate: &Fate) {
        let (usage, content) = (fate.usage.as_ref(), fate.stored.as_ref().map(Page::content));
        let store = fate.stored.as_ref().map_or(Store::None, Page::store);
        self.field("store", expected.store.map(Store::as_str), Some(store.as_str()));
        self.field("index", expected.index, usage.map(Usage::index));
        self.field("follow", expected.follow, usage.map(Usage::follow));
        self.field("tdm_reserved", expected.tdm_reserved, usage.map(Usage::tdm_reserved));
        self.field(
            "max_snippet",
            expected.max_snippet,
            usage.map(|usage| usage.max_snippet().map_or(-1, i64::from)),
        );
        self.field("title", expected.title.as_deref(), content.and_then(|content| content.title()));
        if let Some(max) = expected.snippet_max {
            let length = content
                .and_then(|content| content.snippet())
                .map_or(0, |snippet| snippet.chars().count());
            self.expect(length <= max, format!("a snippet of at most {max} characters"), length);
        }
        if let Some(links) = &expected.links {
            self.same_set("the links", links, &fate.links);
        }
        let saved = fate.stored.as_ref().map(Page::save).unwrap_or_default();
        let is_stored = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            saved.contains(&quoted[1..quoted.len() - 1])
        };
        for text in &expected.has {
            self.expect(is_stored(text), format!("{text:?} to be stored"), "nothing of the kind");
        }
        for text in &expected.lacks {
            self.expect(!is_stored(text), format!("{text:?} not to be stored"), "a copy with it");
        }
    }

    fn field<T: PartialEq + Display>(&mut self, name: &str, expected: Option<T>, got: Option<T>) {
        if let Some(expected) = expected {
            let text = got.as_ref().map_or("no value".into(), T::to_string);
            self.expect(got.as_ref() == Some(&expected), format!("{name} = {expected}"), text);
        }
    }

    fn same_set(&mut self, what: &str, expected: &[Address], got: &[Url]) {
        let is_same = urls(expected).collect::<BTreeSet<_>>() == got.iter().collect();
        self.expect(is_same, format!("{what} {}", list(urls(expected))), list(got.iter()));
    }
}

fn urls(addresses: &[Address]) -> impl ExactSizeIterator<Item = &Url> {
    addresses.iter().map(|address| &address.url)
}

/// An address as a case would write it.
fn short(url: &Url) -> &str {
    url.as_str().strip_prefix(HOME).filter(|path| path.starts_with('/')).unwrap_or(url.as_str())
}

fn list<'a>(urls: impl ExactSizeIterator<Item = &'a Url>) -> String {
    let more = (urls.len() > MAX_LISTED).then_some("...");
    format!("[{}]", urls.take(MAX_LISTED).map(short).chain(more).collect::<Vec<_>>().join(", "))
}
