//! Input: a line of `PRESET KIND STATUS` (as in `0 page 429`), header lines, an empty line, then a
//! body.
//!
//! A short crawl gets this response to every request of that kind, and all that it records must
//! read back.
#![no_main]

use std::collections::VecDeque;
use std::time::Duration;

use knigge_policy::log::Record;
use knigge_policy::{Change, Head, Kind, Scope, Site, Task, Verdict};
use knigge_policy_fuzz::{ENGINES, assert_fetchable, first_line, head_and_body, now};

const ROBOTS: &[u8] = b"Sitemap: https://example.com/map.xml";

fn assert_reads_back(records: &[Record]) {
    for record in records {
        let json = serde_json::to_string(record).unwrap();
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Record>(&json).unwrap()).unwrap(),
            json
        );
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (line, response) = first_line(data);
    let [preset, kind, status] = line.split(' ').collect::<Vec<_>>()[..] else { return };
    let (Ok(preset), Ok(status)) = (preset.parse::<usize>(), status.parse()) else { return };
    let (engine, (head, body)) =
        (&ENGINES[preset % ENGINES.len()], head_and_body(status, response));

    let seed = Task::seed("https://example.com/dir/page".parse().unwrap(), Scope::Domain);
    let (mut site, mut queue, mut now) = (Site::new(seed.site()), VecDeque::from([seed]), now());
    for _ in 0..16 {
        let Some(task) = queue.pop_front().filter(|task| task.site() == site.name()) else {
            continue;
        };
        let decision = engine.decide(&mut site, &task, now);
        assert!(!decision.reasons().is_empty());
        assert_reads_back(decision.effects().records());
        queue.extend(decision.effects().found().iter().cloned());
        let ticket = match decision.into_verdict() {
            Verdict::Allow(ticket) => ticket,
            Verdict::Deny => continue,
            Verdict::Delay(wait) => {
                assert!(wait.until() > now);
                now = wait.until();
                queue.push_front(task);
                continue;
            }
            Verdict::FetchFirst(control) => {
                queue.push_front(task);
                queue.push_front(control);
                continue;
            }
        };
        assert!(ticket.url().username().is_empty() && ticket.url().password().is_none());
        assert!(ticket.headers().all(|(_, value)| !value.contains(char::is_control)));
        let answer = match task.kind() {
            asked if asked.as_str() == kind => {
                let limit = usize::try_from(ticket.body_limit(&head)).unwrap();
                ticket.answered(&head, &body[..body.len().min(limit)])
            }
            Kind::Robots => {
                ticket.answered(&Head::new(200, [("content-type", "text/plain")]), ROBOTS)
            }
            _ => ticket.answered(&Head::new(404, [("content-length", "0")]), b""),
        };
        now = now + Duration::from_millis(50);
        let outcome = engine.settle(&mut site, &answer, now);
        assert_reads_back(outcome.effects().records());
        assert!(!matches!(outcome.change(), Change::Put(_)) || (200..400).contains(&status));
        for found in outcome.effects().found().iter().take(2).chain(outcome.task()) {
            assert_fetchable(found.url());
            queue.push_back(Task::load(&found.save()).unwrap());
        }
    }
});
