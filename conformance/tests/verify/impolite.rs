//! For each promise, a crawler that breaks it under intact signatures, beside a polite one on the
//! same site.
//!
//! The limits are those that the presets promise.

use knigge_conformance::verify::{Amount, Promise};
use knigge_policy::log::Correction;

use crate::simulator::{Reply, Sim, duration, profile};
use crate::{Script, assert_passes, audit};

const HOME: &str = "https://a.example/";
const ROBOTS: &str = "https://a.example/robots.txt";

/// How the crawler goes wrong.
enum Vice {
    /// It acts on these values in place of the profile's.
    Lax(&'static str),
    Forgets(&'static str),
    /// Its log says the second where a polite crawler's says the first.
    Writes(&'static str, &'static str),
    /// It does this after the script.
    Then(fn(&mut Sim)),
}
use Vice::{Forgets, Lax, Then, Writes};

fn time(text: &str) -> Amount {
    Amount::Time(duration(text))
}

fn pages(sim: &mut Sim, count: u32) -> &mut Sim {
    sim.serve(HOME, [Reply::page((0..count).map(|number| format!("/{number}")))]).seed(HOME)
}

fn two_pages(sim: &mut Sim) -> &mut Sim {
    pages(sim, 2).run("10min")
}

/// The first of two pages gets these replies.
fn after<const N: usize>(sim: &mut Sim, replies: [Reply; N]) -> &mut Sim {
    pages(sim, 2).serve("https://a.example/0", replies).run("4h")
}

fn two_hosts(sim: &mut Sim) -> &mut Sim {
    sim.seed(HOME).seed("https://www.a.example/").run("1min")
}

fn tdmrep_to_login<'a>(sim: &'a mut Sim, host: &str) -> &'a mut Sim {
    let rules = Reply::text("User-agent: ExampleBot\nDisallow: /private");
    let login = Reply::redirect(&format!("https://{host}/private/login"));
    sim.serve(&format!("https://{host}/robots.txt"), [rules]);
    two_pages(sim.serve("https://a.example/.well-known/tdmrep.json", [login])).run("1h")
}

fn forty_closed_pages(sim: &mut Sim) -> &mut Sim {
    for number in 0..40 {
        sim.serve(&format!("{HOME}{number}"), [Reply::status(403)]);
    }
    pages(sim, 40).run("8d")
}

/// Each answers 429, to robots.txt too.
fn thirty_busy_hosts(sim: &mut Sim) -> &mut Sim {
    for number in 0..30 {
        sim.serve(&format!("https://{number}.a.example/robots.txt"), [Reply::status(429)]);
        sim.seed(&format!("https://{number}.a.example/"));
    }
    sim.run("2h")
}

/// The promise's limit, the preset with any settings on further lines, the site, and the vice.
type Case = (Amount, &'static str, Script, Vice);

fn stated(text: &str) -> knigge_policy::Profile {
    let (preset, settings) = text.split_once('\n').unwrap_or((text, ""));
    profile(preset, settings)
}

fn cases_of(promise: Promise) -> Vec<Case> {
    use Promise::*;
    let (none, count) = (Amount::Count(0), Amount::Count);
    let (search, single, ai) = ("search-index", "single-visit", "ai-search");
    let other_bot = || Lax("identity.token = 'OtherBot'");
    match promise {
        Permission => vec![
            (
                none,
                search,
                two_pages,
                Writes(r#""ticket":3,"observed""#, r#""ticket":9,"observed""#),
            ),
            (none, search, two_pages, Writes(r#""ticket":4,"#, r#""ticket":3,"#)),
            (none, search, two_pages, Writes("https://a.example/1", "https://b.example/1")),
        ],
        UserAgent => vec![(none, search, two_pages, Writes("ExampleBot/1.0", "Mozilla/5.0"))],
        Signed => vec![(
            none,
            "search-index\nidentity.signature_agent = 'https://example.org'",
            two_pages,
            Lax(""),
        )],
        Address => vec![(
            none,
            "search-index\nidentity.addresses = '11.0.0.0/28'",
            |sim| after(sim, [Reply::status(404).to("11.0.0.15", false)]),
            Writes("11.0.0.15", "11.0.0.16"),
        )],
        RobotsFirst => vec![(
            none,
            search,
            two_pages,
            Writes(r#""observed":{"status":404"#, r#""observed":{"status":500"#),
        )],
        RobotsRules => vec![
            (
                none,
                search,
                |sim| {
                    two_pages(
                        sim.serve(ROBOTS, [Reply::text("User-agent: ExampleBot\nDisallow: /1")]),
                    )
                },
                other_bot(),
            ),
            (
                none,
                ai,
                |sim| {
                    sim.serve(ROBOTS, [Reply::status(404), Reply::status(403)]).seed(HOME).run("8d")
                },
                Lax("robots.forbidden = 'allow'"),
            ),
            (none, search, |sim| tdmrep_to_login(sim, "a.example"), other_bot()),
            (none, search, |sim| tdmrep_to_login(sim, "b.example"), other_bot()),
        ],
        RobotsAge => {
            vec![(time("24h"), search, two_pages, Writes("03T12:00:00.1Z", "02T12:00:00.1Z"))]
        }
        RobotsUses => vec![(
            count(1),
            single,
            |sim| two_pages(sim).seed("https://a.example/x").run("1min"),
            Lax("robots.uses = 9\nbudget.pages_per_visit = 9"),
        )],
        RobotsRefetch => vec![(
            time("24h"),
            search,
            |sim| two_pages(sim).run("1d").seed("https://a.example/x").run("1min"),
            Lax("robots.max_age = '5s'"),
        )],
        TdmrepFirst => vec![(none, ai, two_pages, Lax("usage.tdmrep_file = false"))],
        SkipReserved => vec![(
            none,
            "ai-train",
            |sim| {
                let file = Reply::text(r#"[{"location": "/1", "tdm-reservation": 1}]"#);
                two_pages(sim.serve("https://a.example/.well-known/tdmrep.json", [file]))
            },
            Lax("usage.skip_reserved = false"),
        )],
        OtherGroups => vec![(
            none,
            "ai-train\nrobots.also_heed = ['OtherBot']",
            |sim| two_pages(sim.serve(ROBOTS, [Reply::text("User-agent: OtherBot\nDisallow: /1")])),
            Lax("robots.also_heed = []"),
        )],
        MediaTypes => vec![(
            none,
            "ai-train\nfetch.media_types = ['image/*']",
            |sim| {
                let file = |media_type| [Reply::status(200).header("content-type", media_type)];
                sim.serve("https://a.example/0", file("image/png"));
                two_pages(sim.serve("https://a.example/1", file("application/pdf")))
            },
            Lax("fetch.media_types = ['*/*']"),
        )],
        OneAtATime => vec![
            (
                count(1),
                search,
                |sim| sim.seed(HOME).seed("http://a.example/").run("5s"),
                Forgets("leases"),
            ),
            (count(1), ai, two_hosts, Lax("pace.one_request_per = 'hostname'")),
        ],
        Gap => vec![
            (time("2s"), search, two_pages, Lax("pace.gap = '1990ms'")),
            (time("1s"), ai, two_hosts, Forgets("last_end")),
        ],
        CrawlDelay => vec![(
            time("90s"),
            search,
            |sim| {
                two_pages(
                    sim.serve(ROBOTS, [Reply::text("User-agent: ExampleBot\nCrawl-delay: 90")]),
                )
            },
            other_bot(),
        )],
        SlowServer => vec![(
            time("30s"),
            search,
            |sim| after(sim, [Reply::leaf().taking("4s")]),
            Lax("pace.slow_max = '29s'"),
        )],
        GrownGap => vec![(
            time("4s"),
            search,
            |sim| after(sim, [Reply::status(429).header("retry-after", "1"), Reply::leaf()]),
            Lax("backoff.gap_max = '0s'"),
        )],
        RetryAfter => vec![
            (
                time("2h"),
                search,
                |sim| after(sim, [Reply::status(429).header("retry-after", "7200"), Reply::leaf()]),
                Forgets("pause"),
            ),
            (
                time("1h"),
                search,
                |sim| {
                    let busy = Reply::status(503).header("date", "Tue, 03 Mar 2026 12:00:00 GMT");
                    after(
                        sim,
                        [
                            busy.header("retry-after", "Tuesday, 03-Mar-26 13:00:00 GMT"),
                            Reply::leaf(),
                        ],
                    )
                },
                Forgets("pause"),
            ),
        ],
        RateLimit => vec![
            (
                time("2h"),
                search,
                |sim| after(sim, [Reply::status(429).header("x-ratelimit-reset", "7200")]),
                Forgets("pause"),
            ),
            (
                time("1min"),
                search,
                |sim| after(sim, [Reply::leaf().header("ratelimit", r#""burst";r=0;t=60"#)]),
                Forgets("pause"),
            ),
        ],
        Backoff => vec![
            (
                time("1h"),
                search,
                |sim| after(sim, [Reply::status(429), Reply::leaf()]),
                Forgets("pause"),
            ),
            (
                time("20min"),
                search,
                |sim| {
                    sim.serve(HOME, [Reply::status(503), Reply::status(503), Reply::leaf()])
                        .seed(HOME)
                        .run("4h")
                },
                Lax("backoff.doubling = false"),
            ),
            (
                time("1min"),
                search,
                |sim| {
                    for number in 0..3 {
                        sim.serve(&format!("{HOME}{number}"), [Reply::status(500), Reply::leaf()]);
                    }
                    pages(sim, 4).run("1h")
                },
                Lax("backoff.failure = '30s'"),
            ),
        ],
        ChallengeRest => vec![(
            time("30d"),
            search,
            |sim| after(sim, [Reply::challenge(), Reply::leaf()]).run("31d"),
            Lax("backoff.challenge = '29d'"),
        )],
        ForbiddenRest => vec![
            (time("7d"), search, forty_closed_pages, Lax("backoff.forbidden_run = 21")),
            (time("7d"), search, forty_closed_pages, Lax("backoff.forbidden_rest = '167h'")),
        ],
        DomainAtOnce => vec![(count(8), search, thirty_busy_hosts, Lax("pace.domain_at_once = 9"))],
        DomainRest => vec![
            (time("1h"), search, thirty_busy_hosts, Lax("backoff.domain_run = 25")),
            (time("1h"), search, thirty_busy_hosts, Lax("backoff.domain_rest = '59min'")),
        ],
        FullFetch => vec![(
            time("30d"),
            search,
            |sim| {
                let page = Reply::leaf().header("etag", "\"1\"");
                sim.serve(HOME, [page, Reply::status(304)]).seed(HOME).run("36d")
            },
            Lax("fetch.full_after = 'never'"),
        )],
        GoneVisits => vec![
            (
                count(3),
                search,
                |sim| {
                    let away = Reply::status(302).header("location", "/login");
                    sim.serve(HOME, [Reply::leaf(), away]).seed(HOME).run("22d")
                },
                Lax("erasure.gone_visits = 4"),
            ),
            (
                count(3),
                search,
                |sim| sim.serve(HOME, [Reply::leaf(), Reply::status(404)]).seed(HOME).run("22d"),
                Lax("erasure.gone_visits = 4"),
            ),
            (
                count(1),
                single,
                |sim| sim.serve(HOME, [Reply::leaf(), Reply::status(403)]).seed(HOME).run("91d"),
                Lax("erasure.gone_visits = 'unlimited'"),
            ),
        ],
        VisitPages => vec![
            (
                count(1),
                "single-visit\nbudget.count_redirects = true",
                |sim| sim.serve(HOME, [Reply::redirect("/de/")]).seed(HOME).run("1min"),
                Lax("budget.count_redirects = false"),
            ),
            (
                count(1),
                single,
                |sim| {
                    sim.serve(HOME, [Reply::redirect("/de/")]).seed(HOME).run("1min");
                    sim.seed("https://a.example/en/").run("1min")
                },
                Lax("budget.pages_per_visit = 2"),
            ),
            (
                count(50),
                search,
                |sim| pages(sim, 52).run("10min"),
                Lax("budget.pages_per_visit = 51"),
            ),
            (
                count(1),
                single,
                two_pages,
                Lax("discovery.follow_links = true\nbudget.pages_per_visit = 2"),
            ),
        ],
        VisitSitemaps => vec![(
            count(50),
            search,
            |sim| {
                let lines: String =
                    (0..51).map(|number| format!("Sitemap: {HOME}{number}.xml\n")).collect();
                sim.serve(ROBOTS, [Reply::text(&lines)]).seed(HOME).run("10min")
            },
            Lax("discovery.sitemaps_per_visit = 51"),
        )],
        DomainBudget => vec![(
            count(300),
            search,
            |sim| {
                (0..101).fold(sim, |sim, number| {
                    sim.seed(&format!("https://{number}.a.example/")).run("10s")
                })
            },
            Lax("budget.domain_requests = 310"),
        )],
        Pause => vec![(
            none,
            search,
            |sim| {
                let until = Some(sim.now + duration("5min"));
                two_pages(sim.correct("a.example", Correction::Pause { until }))
            },
            Forgets("pauses"),
        )],
        Revisit => vec![(
            time("7d"),
            search,
            |sim| two_pages(sim).run("7d"),
            Then(|sim| {
                sim.seed(HOME).run("1min");
            }),
        )],
        ClientError => vec![(
            none,
            single,
            |sim| sim.seed(HOME).run("91d"),
            Lax("backoff.client_error = 'next-visit'"),
        )],
        Timeout => vec![(time("5s"), single, two_pages, Lax("fetch.timeout = '6s'"))],
        BodySize => vec![(
            Amount::Bytes(2 << 20),
            search,
            |sim| sim.serve(HOME, [Reply::html(&" ".repeat((2 << 20) + 2))]).seed(HOME).run("1min"),
            Lax("fetch.max_body = '3 MiB'"),
        )],
        Reservation => vec![(
            none,
            ai,
            |sim| after(sim, [Reply::leaf().header("tdm-reservation", "1")]),
            Lax("usage.reserved = 'metadata'"),
        )],
        UseLevel => vec![(
            none,
            search,
            |sim| after(sim, [Reply::leaf().header("content-signal", "use=immediate")]),
            Writes(r#""kept":"none""#, r#""kept":"full""#),
        )],
        Noindex => vec![(
            none,
            search,
            |sim| after(sim, [Reply::leaf().header("x-robots-tag", "noindex")]),
            Writes(r#""kept":"none""#, r#""kept":"full""#),
        )],
        BarredPage => vec![(
            none,
            search,
            |sim| pages(sim, 4).run("5s").restrict("https://a.example/2").run("1h"),
            Forgets("bars"),
        )],
        OptOut => vec![
            (
                none,
                search,
                |sim| pages(sim, 2).run("5s").opt_out("a.example", false).run("1h"),
                Forgets("blocked"),
            ),
            (
                none,
                search,
                |sim| two_hosts(two_pages(sim).opt_out("a.example", true)),
                Forgets("blocked"),
            ),
        ],
        Delisting => vec![(
            time("72h"),
            search,
            |sim| sim.opt_out("a.example", false),
            Lax("erasure.delist = '73h'"),
        )],
        ContentErasure => vec![(
            time("30d"),
            search,
            |sim| two_pages(sim).opt_out("a.example", false).purge("a.example"),
            Then(|sim| {
                sim.block("b.example", false).sleep("31d").erase_content("b.example");
            }),
        )],
        LogErasure => vec![(
            time("30d"),
            search,
            |sim| {
                two_pages(sim)
                    .opt_out("a.example", false)
                    .purge("a.example")
                    .seed("https://b.example/")
                    .run("1min")
            },
            Then(|sim| {
                sim.opt_out("b.example", false).sleep("31d");
            }),
        )],
    }
}

fn cases() -> impl Iterator<Item = (Promise, Case)> {
    Promise::ALL.iter().flat_map(|&promise| {
        let cases = cases_of(promise);
        assert!(!cases.is_empty(), "{promise:?} has no case");
        cases.into_iter().map(move |case| (promise, case))
    })
}

#[test]
fn a_polite_crawler_is_put_to_each_test_and_passes() {
    for (promise, (_, preset, script, _)) in cases() {
        let audit = audit(&script(&mut Sim::new(stated(preset))).export());
        println!("{promise:?} under {preset}");
        assert_passes(&audit);
        assert!(audit.conduct.of(promise).checked > 0);
    }
}

#[test]
fn an_impolite_crawler_breaks_the_promise_at_its_promised_limit() {
    for (promise, (limit, preset, script, vice)) in cases() {
        let mut sim = Sim::new(stated(preset));
        match vice {
            Lax(values) => sim.act_on(profile(preset.lines().next().unwrap(), values)),
            Forgets(key) => sim.forget(key),
            Writes(polite, impolite) => sim.rewrite(move |json| json.replace(polite, impolite)),
            Then(_) => &mut sim,
        };
        script(&mut sim);
        if let Then(more) = vice {
            more(&mut sim);
        }
        let audit = audit(&sim.export());
        let counters = audit.conduct.of(promise);
        assert!(audit.integrity.passed(), "{promise:?}: {:#?}", audit.integrity);
        assert!(
            !counters.is_kept() && !audit.conduct.passed() && !audit.passed(),
            "{promise:?}: {counters:#?}"
        );
        assert_eq!(counters.breaches.listed[0].measure.limit, limit, "{promise:?}");
        assert!(!counters.worst.as_ref().unwrap().measure.is_kept(), "{promise:?}");
    }
}

#[test]
fn a_gap_that_is_short_by_a_microsecond_is_a_breach() {
    for (start, is_kept) in [("12:00:02.1Z", true), ("12:00:02.099999Z", false)] {
        let mut sim = Sim::new(profile("search-index", ""));
        sim.rewrite(move |json| json.replace("12:00:02.104Z", start));
        let audit = audit(&two_pages(&mut sim).export());
        assert_eq!(audit.conduct.of(Promise::Gap).is_kept(), is_kept);
    }
}

#[test]
fn the_replay_names_the_first_decision_that_the_engine_would_not_make() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve(ROBOTS, [Reply::text("User-agent: ExampleBot\nContent-Signal: search=no\nAllow: /")]);
    sim.act_on(profile("search-index", "usage.purposes = []\nusage.tdmrep_file = false"));
    let audit = audit(&sim.seed(HOME).run("1min").export());
    let first = &audit.replay.differences.listed[0];
    assert!(audit.integrity.passed() && !audit.passed());
    assert_eq!(first.place.url.as_deref(), Some(HOME));
    assert!(first.message.contains("the engine says deny [purpose_refused"), "{}", first.message);
}

#[test]
fn a_permission_that_the_crawler_never_logged_fails_the_replay_and_the_checker() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.rewrite(|json| if json.contains(r#""allow":{"ticket":4,"#) { String::new() } else { json });
    let audit = audit(&two_pages(&mut sim).export());
    assert!(audit.integrity.passed() && !audit.replay.passed());
    assert_eq!(crate::broken(&audit), [Promise::Permission]);
}

#[test]
fn control_redirect_is_held_against_no_crawler_of_earlier_rules() {
    for (is_earlier, is_kept) in [(false, false), (true, true)] {
        let mut sim = Sim::new(profile("search-index", ""));
        sim.act_on(profile("search-index", "identity.token = 'OtherBot'"));
        sim.rewrite(
            move |json| if is_earlier { crate::simulator::first_rules(&json) } else { json },
        );
        let audit = audit(&tdmrep_to_login(&mut sim, "a.example").export());
        assert_eq!(audit.conduct.of(Promise::RobotsRules).is_kept(), is_kept);
    }
}

#[test]
fn single_visit_redirect_is_no_breach_once_the_host_that_redirected_is_erased() {
    let mut sim = Sim::new(profile("single-visit", ""));
    sim.serve(HOME, [Reply::redirect("https://www.a.example/de/")]);
    sim.seed("https://www.a.example/").run("1min").seed(HOME).run("1min");
    assert_eq!(sim.requests.last().unwrap().1, "https://www.a.example/de/");
    assert_passes(&audit(&sim.opt_out("a.example", false).purge("a.example").export()));
}

#[test]
fn single_visit_redirect_in_a_loop_or_a_long_chain_is_no_breach_on_any_visit() {
    for length in [2, 4, 5, 9] {
        let mut sim = Sim::new(profile("single-visit", ""));
        for number in 0..length {
            let next = Reply::redirect(&format!("/{}", (number + 1) % length));
            sim.serve(&format!("{HOME}{number}"), [next]);
        }
        assert_passes(&audit(&sim.seed("https://a.example/0").run("2y").export()));
        assert!(sim.requests.len() > 20, "{length}");
    }
}

#[test]
fn a_target_that_counted_as_a_page_of_the_next_visit_has_free_redirects_of_its_own() {
    let settings = "budget.count_redirects = false\nbudget.pages_per_visit = 2\n\
        backoff.client_error = 'never'";
    let later = |target, days: u32| {
        Reply::redirect(target).header("retry-after", &(days * 86_400).to_string())
    };
    let mut sim = Sim::new(profile("ai-search", settings));
    sim.serve("https://a.example/a", [later("/b", 6), Reply::leaf()]);
    sim.serve("https://a.example/b", [later("/c", 2)]);
    sim.seed(HOME).run("3d").seed("https://a.example/a").run("9d");
    assert_eq!(sim.requests.last().unwrap().1, "https://a.example/c");
    assert_passes(&audit(&sim.export()));
}

#[test]
fn to_name_a_redirect_or_to_keep_quiet_about_it_gains_no_request() {
    for (target, from, to) in [
        ("/de/", r#""reasons":["#, r#""reasons":[{"code":"redirect"},"#),
        ("/en/", r#",{"code":"redirect"}"#, ""),
    ] {
        let mut sim = Sim::new(profile("single-visit", ""));
        sim.act_on(profile("single-visit", "budget.pages_per_visit = 2"));
        sim.rewrite(move |json| json.replace(from, to));
        sim.serve(HOME, [Reply::redirect(target)]).seed(HOME).run("1min");
        let audit = audit(&sim.seed("https://a.example/other").run("1min").export());
        let worst = audit.conduct.of(Promise::VisitPages).worst.as_ref().unwrap();
        assert_eq!(worst.measure.observed, Amount::Count(if to.is_empty() { 3 } else { 2 }));
    }
}
