//! The time of one whole decision with its record, on a site whose control files are at hand.
//!
//! `cargo bench -p knigge-policy --bench decision`
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use knigge_policy::log::Chain;
use knigge_policy::{
    Code, Engine, Head, Kind, Profile, Scope, Site, Task, Ticket, Timestamp, Verdict,
};

/// Every check of `search-index` runs, with limits that a benchmark does not reach. The window
/// stays full.
const PROFILE: &str = r#"
    extends = "search-index"
    identity = { token = "ExampleBot", url = "https://example.org/bot" }
    pace.gap = "1ms"
    budget = { pages_per_visit = 4000000000, domain_requests = 100000, domain_window = "10s" }
"#;

const SIGNAL: &str = "Content-Signal: search=yes, ai-train=no\n";

struct Warm {
    engine: Engine,
    site: Site,
    now: Timestamp,
    robots: String,
    tasks: Vec<Task>,
}

fn page(host: usize, path: &str) -> Task {
    Task::seed(format!("https://shop{host}.example.com{path}").parse().unwrap(), Scope::Domain)
}

impl Warm {
    /// Each hostname has a robots.txt of 43 rules, of which three have wildcards.
    fn new(hostnames: usize, signal: &str) -> Self {
        let rules: String =
            (0..39).map(|number| format!("Disallow: /section-{number}/\n")).collect();
        let wildcards = "Disallow: /*?sort=\nDisallow: /*/print$\nDisallow: /*.json$\n";
        let mut warm = Self {
            engine: Engine::new(Profile::parse(PROFILE.as_bytes()).unwrap()).unwrap(),
            site: Site::new("example.com"),
            now: "2026-03-03T12:00:00Z".parse().unwrap(),
            robots: format!("User-agent: *\n{signal}{rules}{wildcards}Allow: /catalogue/\n"),
            tasks: (0..hostnames)
                .map(|host| page(host, "/catalogue/garden/watering-can-1042?colour=green"))
                .collect(),
        };
        warm.tasks.clone().iter().for_each(|task| warm.fetch(task));
        warm
    }

    fn fetch(&mut self, task: &Task) {
        loop {
            match self.engine.decide(&mut self.site, task, self.now).into_verdict() {
                Verdict::Allow(ticket) => return self.answer(ticket, task.kind()),
                Verdict::FetchFirst(file) => self.fetch(&file),
                Verdict::Delay(wait) => self.now = wait.until(),
                Verdict::Deny => panic!("{task:?} is refused"),
            }
        }
    }

    fn answer(&mut self, ticket: Ticket, kind: Kind) {
        let head = Head::new(
            if kind == Kind::Robots { 200 } else { 404 },
            [("Content-Type", "text/plain")],
        );
        let body = if kind == Kind::Robots { self.robots.as_bytes() } else { b"" };
        drop(self.engine.settle(&mut self.site, &ticket.answered(&head, body), self.now));
    }

    /// A permission must be settled before the next, so each is timed alone, which adds one reading
    /// of the clock.
    fn time_permissions(&mut self, count: u64, mut chain: Option<&mut Chain>) -> Duration {
        let mut total = Duration::ZERO;
        for turn in 0..count as usize {
            self.now = self.now + Duration::from_millis(1);
            let start = Instant::now();
            let decision =
                self.engine.decide(&mut self.site, &self.tasks[turn % self.tasks.len()], self.now);
            if let Some(chain) = &mut chain {
                let _ = black_box(chain.append(&decision.effects().records()[0], [7; 16]));
            }
            let verdict = black_box(decision).into_verdict();
            total += start.elapsed();
            let Verdict::Allow(ticket) = verdict else {
                panic!("expected a permission, got {verdict:?}")
            };
            self.answer(ticket, Kind::Page);
        }
        total
    }
}

fn decisions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("decision");
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    for (name, hostnames, signal) in [
        ("allow", 1, ""),
        ("allow, with Content-Signal", 1, SIGNAL),
        ("allow, 1000 hostnames in turn", 1000, ""),
    ] {
        let mut warm = Warm::new(hostnames, signal);
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| warm.time_permissions(count, None))
        });
    }
    let (mut warm, mut chain) = (Warm::new(1, ""), Chain::new("example.com"));
    group.bench_function("allow, then written as JSON and chained", |bencher| {
        bencher.iter_custom(|count| warm.time_permissions(count, Some(&mut chain)));
    });

    let Warm { engine, mut site, now, .. } = Warm::new(1000, "");
    for (name, tasks, code) in [
        ("deny", vec![page(0, "/section-17/index.html")], Code::RobotsDisallow),
        ("delay", vec![page(999, "/catalogue/")], Code::Gap),
        (
            "deny, 10000 further hostnames",
            (1000..11_000).map(|host| page(host, "/")).collect(),
            Code::TooManyOrigins,
        ),
    ] {
        assert_eq!(engine.decide(&mut site, &tasks[0], now).reasons()[0].code(), code);
        let mut tasks = tasks.iter().cycle();
        group.bench_function(name, |bencher| {
            bencher.iter(|| engine.decide(&mut site, tasks.next().unwrap(), now))
        });
    }
}

criterion_group!(benches, decisions);
criterion_main!(benches);
