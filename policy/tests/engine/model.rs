//! No sequence of answers, restarts, crashes and clock steps breaks a promise.
//!
//! The judge shares no code with the engine. It has the promises as numbers, and sees what a server
//! would see, in true time. The engine sees only a clock, which may be set back at any moment.

use std::collections::BTreeMap;

use knigge_policy::{Kind, Task, Ticket, Timestamp, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::crawl::*;
use crate::reply::*;

/// All times are milliseconds.
const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const DAY: i64 = 1440 * MINUTE;

/// Budgets small enough for a short run to reach them.
const BUDGETS: &str =
    "budget.pages_per_visit = 4\nbudget.revisit = '2d'\nbudget.domain_requests = 14";
const PAGES_A_VISIT: usize = 4;
const VISIT: i64 = 2 * DAY;
const REQUESTS_A_DAY: usize = 14;

const ORIGINS: [&str; 3] =
    ["https://example.com", "http://example.com", "https://blog.example.com"];

struct Promises {
    preset: &'static str,
    is_per_site: bool,
    gap: i64,
    timeout: i64,
    slow: (i64, i64),
    /// After a 429 and after a 503.
    rests: (i64, i64),
    doubles: bool,
    grown_gap_max: i64,
}

#[rustfmt::skip]
const PROMISES: [Promises; 4] = [
    Promises { preset: "search-index", is_per_site: false, gap: 2 * SECOND, timeout: 30 * SECOND, slow: (10, 30 * SECOND), rests: (60 * MINUTE, 10 * MINUTE), doubles: true, grown_gap_max: 5 * MINUTE },
    Promises { preset: "single-visit", is_per_site: false, gap: SECOND, timeout: 5 * SECOND, slow: (0, 0), rests: (DAY, DAY), doubles: false, grown_gap_max: 0 },
    Promises { preset: "ai-search", is_per_site: true, gap: SECOND, timeout: 30 * SECOND, slow: (5, MINUTE), rests: (MINUTE, MINUTE), doubles: true, grown_gap_max: 5 * MINUTE },
    Promises { preset: "rfc9309", is_per_site: false, gap: SECOND, timeout: 30 * SECOND, slow: (0, 0), rests: (MINUTE, MINUTE), doubles: true, grown_gap_max: 0 },
];

#[derive(Debug, Clone, Copy)]
enum Said {
    /// For robots.txt, a file with this Crawl-delay in seconds.
    Fine(i64),
    NotFound,
    Broken,
    Nothing,
    Overloaded(u16, Option<i64>),
    Challenge,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    /// Asks about a page of an origin, waiting out at most this many delays.
    Ask(usize, usize),
    Answer(usize, Said),
    Crash(usize),
    Restart,
    Pass(i64),
    SetClockBack(i64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let time = || prop_oneof![4 => 0..3 * SECOND, 2 => 0..2 * MINUTE, 1 => 0..2 * DAY];
    let said = prop_oneof![
        12 => prop_oneof![Just(0), 1..40i64].prop_map(Said::Fine),
        1 => Just(Said::NotFound),
        1 => Just(Said::Broken),
        1 => Just(Said::Nothing),
        4 => (prop_oneof![Just(429), Just(503)], prop::option::of(1..200i64)).prop_map(|(a, b)| Said::Overloaded(a, b)),
        1 => Just(Said::Challenge),
    ];
    let step = prop_oneof![
        12 => (0..ORIGINS.len(), 0..3usize).prop_map(|(origin, patience)| Step::Ask(origin, patience)),
        12 => (0..3usize, said).prop_map(|(which, said)| Step::Answer(which, said)),
        1 => (0..3usize).prop_map(Step::Crash),
        2 => Just(Step::Restart),
        4 => time().prop_map(Step::Pass),
        2 => time().prop_map(Step::SetClockBack),
    ];
    prop::collection::vec(step, 1..200)
}

struct Sent {
    task: Task,
    start: i64,
    /// When the answer came, or else when the client hangs up.
    end: i64,
    clock_at_start: i64,
}

#[derive(Default)]
struct Server {
    quiet_until: i64,
    overloads: u32,
    /// 429 and 503 answers since the last other one.
    doublings: u32,
    /// By the clock: when the visit began, and its pages.
    visit: Option<(i64, usize)>,
}

struct Run {
    promises: &'static Promises,
    crawl: Crawl,
    time: i64,
    clock: i64,
    sent: Vec<Sent>,
    open: Vec<(usize, Ticket)>,
    servers: BTreeMap<String, Server>,
    crawl_delays: BTreeMap<String, i64>,
    /// For each origin whose last answer for robots.txt was one to go by: the clock then, and the
    /// pages since.
    copies: BTreeMap<String, (i64, u32)>,
    latest_clock: i64,
}

fn origin(task: &Task) -> String {
    task.url().origin().ascii_serialization()
}

impl Run {
    fn new(promises: &'static Promises) -> Self {
        let (time, clock, sent, open, servers, crawl_delays, copies, latest_clock) =
            Default::default();
        let crawl = Crawl::with(promises.preset, BUDGETS);
        Self {
            promises,
            crawl,
            time,
            clock,
            sent,
            open,
            servers,
            crawl_delays,
            copies,
            latest_clock,
        }
    }

    fn pass(&mut self, time: i64, clock: i64) {
        (self.time, self.clock) = (self.time + time, self.clock + clock);
        self.crawl.now = Timestamp::from_micros(start().as_micros() + self.clock * 1000);
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Ask(origin, patience) => self.ask(task(ORIGINS[origin]), patience),
            Step::Answer(..) | Step::Crash(_) if self.open.is_empty() => {}
            Step::Answer(which, said) => self.answer(which % self.open.len(), said),
            Step::Crash(which) => drop(self.open.remove(which % self.open.len())),
            Step::Restart => drop(self.crawl.restart()),
            Step::Pass(time) => self.pass(time, time),
            Step::SetClockBack(time) => self.pass(0, -time),
        }
    }

    fn ask(&mut self, task: Task, patience: usize) {
        self.latest_clock = self.latest_clock.max(self.clock);
        match self.crawl.ask(&task).into_verdict() {
            Verdict::Allow(ticket) => {
                self.judge(&task);
                let (start, end) = (self.time, self.time + self.promises.timeout);
                self.open.push((self.sent.len(), ticket));
                self.sent.push(Sent { task, start, end, clock_at_start: self.clock });
            }
            Verdict::FetchFirst(file) => self.ask(file, 0),
            Verdict::Delay(wait) => {
                assert!(wait.until() > self.crawl.now, "a delay that has ended makes a queue spin");
                if patience > 0 {
                    let time = wait.until().since(self.crawl.now).as_micros().div_ceil(1000) as i64;
                    self.pass(time, time);
                    self.ask(task, patience - 1);
                }
            }
            Verdict::Deny => panic!("nothing forbids {task:?}"),
        }
    }

    fn judge(&mut self, task: &Task) {
        let (promises, time, hostname) = (self.promises, self.time, task.hostname());
        let delays = self
            .crawl_delays
            .iter()
            .filter(|(origin, _)| origin.ends_with(&format!("/{hostname}")));
        let crawl_delay = delays.map(|(_, delay)| *delay).max().unwrap_or(0);
        for earlier in &self.sent {
            let is_same_host = earlier.task.hostname() == hostname;
            assert!(
                !(is_same_host || promises.is_per_site) || time >= earlier.end + promises.gap,
                "gap"
            );
            assert!(!is_same_host || time >= earlier.end + crawl_delay, "Crawl-delay");
        }
        assert!(
            self.sent.iter().filter(|earlier| earlier.end > time - DAY).count() < REQUESTS_A_DAY,
            "domain budget"
        );
        let server = self.servers.entry(hostname.into()).or_default();
        assert!(time >= server.quiet_until, "pause");
        let copy = self.copies.get_mut(&origin(task));
        if task.kind() == Kind::Page {
            let visit = server
                .visit
                .filter(|visit| self.clock < visit.0 + VISIT)
                .unwrap_or((self.clock, 0));
            assert!(visit.1 < PAGES_A_VISIT, "visit budget");
            server.visit = Some((visit.0, visit.1 + 1));
            let (read, uses) = copy.expect("no page without robots.txt");
            assert!(self.clock < *read + DAY, "age of robots.txt");
            assert!(promises.preset != "single-visit" || *uses == 0, "robots.txt anew");
            *uses += 1;
        }
    }

    fn answer(&mut self, which: usize, said: Said) {
        let (index, ticket) = self.open.remove(which);
        let reply = match said {
            Said::Fine(delay) => html(&format!("User-agent: *\nCrawl-delay: {delay}")),
            Said::NotFound => status(404),
            Said::Broken => status(500),
            Said::Nothing => no_answer(),
            Said::Overloaded(code, None) => status(code),
            Said::Overloaded(code, Some(seconds)) => {
                status(code).with("Retry-After", &seconds.to_string())
            }
            Said::Challenge => challenge(),
        };
        // Whether an answer past its deadline still counts is the engine's choice, which it states.
        let is_late =
            self.crawl.answer(ticket, reply).reasons()[0].code() == knigge_policy::Code::LateAnswer;
        let (promises, time, sent) = (self.promises, self.time, &mut self.sent[index]);
        assert!(!is_late || time > sent.end, "an answer in time was dropped");
        self.latest_clock = self.latest_clock.max(self.clock);
        sent.end = sent.end.min(time);

        let server = self.servers.entry(sent.task.hostname().into()).or_default();
        let took = (self.clock - sent.clock_at_start).min(sent.end - sent.start);
        let mut quiet = if is_late { 0 } else { (took * promises.slow.0).min(promises.slow.1) };
        match said {
            Said::Overloaded(code, asked) => {
                let first = if code == 429 { promises.rests.0 } else { promises.rests.1 };
                let doubled = if promises.doubles {
                    (first << server.overloads.min(20)).min(30 * DAY)
                } else {
                    first
                };
                server.overloads += u32::from(asked.is_none());
                server.doublings += 1;
                let grown = (promises.gap << server.doublings.min(20)).min(promises.grown_gap_max);
                quiet = quiet.max(grown).max(asked.map_or(doubled, |seconds| seconds * SECOND));
            }
            Said::Challenge => quiet = 30 * DAY,
            Said::Fine(_) | Said::NotFound if !is_late && sent.task.kind() == Kind::Page => {
                (server.overloads, server.doublings) = (0, 0);
            }
            _ => {}
        }
        server.quiet_until = server.quiet_until.max(time + quiet);

        if sent.task.kind() == Kind::Robots && !is_late {
            let origin = origin(&sent.task);
            self.copies.remove(&origin);
            if let Said::Fine(_) | Said::NotFound = said {
                let delay = if let Said::Fine(seconds) = said { seconds * SECOND } else { 0 };
                self.crawl_delays.insert(origin.clone(), delay);
                self.copies.insert(origin, (self.latest_clock, 0));
            }
        }
    }
}

fn play(promises: &'static Promises, steps: impl IntoIterator<Item = Step>) -> Run {
    let mut run = Run::new(promises);
    steps.into_iter().for_each(|step| run.take(step));
    run
}

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn no_sequence_breaks_a_gap_a_budget_or_a_pause() {
    for promises in &PROMISES {
        let pages = std::cell::Cell::new(0);
        let result = runner(80).run(&steps(), |steps| {
            pages.set(
                pages.get()
                    + play(promises, steps)
                        .sent
                        .iter()
                        .filter(|s| s.task.kind() == Kind::Page)
                        .count(),
            );
            Ok(())
        });
        result.unwrap_or_else(|failure| panic!("{}: {failure}", promises.preset));
        assert!(pages.get() > 150, "{} page requests are too few to show anything", pages.get());
    }
}

#[test]
fn equal_inputs_give_equal_bytes_with_or_without_restarts_and_the_log_replays() {
    let result = runner(24).run(&(0..PROMISES.len(), steps()), |(preset, steps)| {
        let unbroken = steps.iter().copied().filter(|step| !matches!(step, Step::Restart));
        let (mut one, mut other) =
            (play(&PROMISES[preset], unbroken), play(&PROMISES[preset], steps.clone()));
        prop_assert_eq!(one.crawl.export(), other.crawl.export());
        prop_assert_eq!(
            one.crawl.site("example.com").save(),
            other.crawl.site("example.com").save()
        );
        one.crawl.assert_replays();
        Ok(())
    });
    result.unwrap();
}
