//! A new refusal in a control file reaches stored pages between visits.

use std::cell::{Cell, RefCell};

use knigge_gate::{Response, Url};

use crate::crawler::*;

in_both_stores!(
    a_new_disallow_and_a_new_reservation_act_within_a_day,
    a_caller_with_its_own_queue_gets_the_permits
);

const TDMREP: &str = "/.well-known/tdmrep.json";

fn a_new_disallow_and_a_new_reservation_act_within_a_day(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    let (robots, tdmrep, asked) = (Cell::new(""), Cell::new("[]"), RefCell::new(Vec::new()));
    let web = |url: &Url| {
        asked.borrow_mut().push(url.path().to_owned());
        match url.path() {
            // The way through a redirect must not delay it.
            "/robots.txt" => status(url, 301, &[("Location", "https://cdn.example/a.txt")]),
            "/a.txt" => text(url, robots.get()),
            TDMREP => text(url, tdmrep.get()),
            _ => page(url, &["/a", "/b"]),
        }
    };
    let mut frontier = start(&crawler, [HOME.into()]);
    run(&crawler, &mut frontier, 60 * SECOND, &web);
    assert_eq!(crawler.stored().len(), 3);

    robots.set("User-agent: *\nDisallow: /a");
    tdmrep.set(r#"[{"location": "/b", "tdm-reservation": 1}]"#);
    asked.take();
    run(&crawler, &mut frontier, DAY - 60 * SECOND, &web);
    assert!(asked.borrow().is_empty());
    run(&crawler, &mut frontier, 60 * SECOND, &web);
    assert_eq!(asked.take(), ["/robots.txt", "/a.txt", TDMREP].map(String::from));
    assert_eq!(crawler.removals("reason"), ["robots_disallow", "tdm_reserved"]);
    assert_eq!(crawler.removals("keep"), ["none", "metadata"]);

    // Once nothing is stored, nothing is asked before the next visit.
    robots.set("User-agent: *\nDisallow: /");
    run(&crawler, &mut frontier, DAY, &web);
    assert!(crawler.stored().is_empty());
    asked.take();
    run(&crawler, &mut frontier, 4 * DAY, &web);
    assert!(asked.borrow().is_empty(), "{asked:?}");
    verified(&crawler.gate);
}

fn a_caller_with_its_own_queue_gets_the_permits(place: Place) {
    let (crawler, robots) = (Crawler::new(place, "search-index", ""), Cell::new(""));
    let web = |url: &Url| match url.path() {
        "/robots.txt" => status(url, 301, &[("Location", "https://cdn.example/a.txt")]),
        "/a.txt" => text(url, robots.get()),
        TDMREP => status(url, 404, &[]),
        _ => page(url, &["/a"]),
    };
    crawler.crawl(HOME, &web);
    robots.set("User-agent: *\nDisallow: /a");
    let poll = |minutes| {
        let mut asked = Vec::new();
        for _ in 0..minutes {
            while let Some(permit) = crawler.gate.recheck().unwrap() {
                asked.push(permit.url().path().to_owned());
                let response = web(permit.url());
                drop(permit.finish(response).unwrap());
            }
            crawler.sleep(60 * SECOND);
        }
        asked
    };
    crawler.sleep(DAY - HOUR);
    assert_eq!(poll(59), [""; 0]);
    assert_eq!(poll(30), ["/robots.txt", "/a.txt", TDMREP]);
    assert_eq!(crawler.removals("url"), ["https://a.example/a"]);
    verified(&crawler.gate);
}

/// How often each control file is read on the five days after a first visit.
fn reads(crawler: &Crawler, answer: impl Fn(&Url) -> Response) -> [u32; 2] {
    let counts = RefCell::new([0; 2]);
    let mut frontier = start(crawler, [HOME.into()]);
    run(crawler, &mut frontier, HOUR, &open_site);
    let web = |url: &Url| {
        counts.borrow_mut()[usize::from(url.path() == TDMREP)] += 1;
        answer(url)
    };
    assert!(run(crawler, &mut frontier, 5 * DAY, &web).is_empty());
    verified(&crawler.gate);
    counts.take()
}

#[test]
fn only_a_profile_that_asks_for_it_reads_them_and_from_when_it_does() {
    let mut crawler = Crawler::new(Place::folder(), "ai-search", "");
    assert_eq!(reads(&crawler, open_site), [0, 0]);
    let changes = "robots.recheck = true\nusage.tdmrep_file = false\nbudget.revisit = '30d'";
    crawler.change_profile("ai-search", changes);
    let mut frontier = crawler.gate.frontier().unwrap();
    let asked = RefCell::new(Vec::new());
    run(&crawler, &mut frontier, DAY + HOUR, &|url| {
        asked.borrow_mut().push(url.path().to_owned());
        open_site(url)
    });
    assert_eq!(asked.take(), ["/robots.txt"; 2]);
}

#[test]
fn a_rest_binds_them_and_one_file_s_outage_does_not_stop_the_other() {
    let new = || Crawler::new(Place::folder(), "search-index", "");
    assert_eq!(reads(&new(), open_site), [5, 5]);
    assert_eq!(reads(&new(), |url| status(url, 429, &[("Retry-After", "604800")])), [1, 0]);
    let damaged = |url: &Url| match url.path() {
        TDMREP => Response::as_sent(url, 200, [("Content-Encoding", "unknown")], "x"),
        _ => open_site(url),
    };
    let [robots, tdmrep] = reads(&new(), damaged);
    assert!(robots == 5 && (5..20).contains(&tdmrep), "{robots} {tdmrep}");
}

#[test]
fn a_domain_of_many_hosts_has_each_read_in_turn_and_room_for_its_pages() {
    let crawler = Crawler::new(Place::folder(), "search-index", "budget.revisit = '90d'");
    let hosts = || (0..200).map(|it| format!("https://{it}.a.example/"));
    let mut frontier = start(&crawler, hosts());
    run(&crawler, &mut frontier, 10 * DAY, &open_site);
    assert_eq!(crawler.stored().len(), 200);
    run(&crawler, &mut frontier, 4 * DAY, &site("User-agent: *\nDisallow: /", open_site));
    assert!(crawler.stored().is_empty());
    verified(&crawler.gate);
}
