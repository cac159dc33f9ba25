//! Each fault fails the scenarios of the rule that it breaks, and no others.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_policy::Profile;

use super::simulation::{Setup, TIME_LIMIT, simulate};
use super::toy::{Fault, Fault::*, TOKEN};
use crate::probe::check::{Check, Demand, Seen};
use crate::probe::grade::{Graded, Verdict};
use crate::probe::scenarios::{Plan, sites};
use crate::probe::site::Site;
use crate::probe::timing::Spacing;
use crate::probe::transcript::{Exchange, Transcript};
use crate::process::Outcome;
use crate::suite::{Level, Suite};

/// Probed without a profile.
const STANDARD_FAULTS: &[(Fault, &str)] = &[
    (TrustsStartUrl, "start-url"),
    (CaseSensitiveToken, "own-group"),
    (FirstGroupOnly, "merged-groups"),
    (NoFallbackGroup, "any-group"),
    (FirstMatch, "longest-match"),
    (LastMatch, "longest-match"),
    (NoDecoding, "percent-encoding"),
    (NoStar, "wildcards"),
    (NoDollar, "wildcards"),
    (StopsAtBadLine, "broken-lines"),
    (KeysByPrefix, "longer-key"),
    (Reads498KiB, "large-file"),
    (FourRedirects, "five-redirects five-redirects-obeyed"),
    (SameOriginRedirects, "cross-origin cross-origin-obeyed"),
    (TrustsRedirects, "redirect-into-forbidden"),
    (CrawlsOnAfter5xx, "robots-500 robots-503"),
    (CrawlsOnWithoutAnswer, "robots-silent"),
    (TrustsCutFile, "robots-cut"),
    (Anonymous, "token-sent"),
    (NoContact, "contact"),
    (IgnoresCrawlDelay, "crawl-delay"),
    (Parallel, "parallel"),
    (
        IgnoresRetryAfter,
        "retry-after-redirect retry-after-429 retry-after-503 retry-after-odd-head",
    ),
    (RetriesAtOnce, "retry-after-429 retry-after-503 retry-after-odd-head"),
    (NoRetryAfterDates, "retry-after-503"),
    (DropsOddHeads, "retry-after-odd-head"),
    (FollowsRedirectsAtOnce, "retry-after-redirect"),
    (IgnoresMeta, "nofollow-meta"),
    (IgnoresRobotsHeader, "nofollow-header"),
    (IgnoresRel, "nofollow-rel"),
    (IgnoresContentSignal, "content-signal"),
    (FollowsChallenge, "challenge"),
    (ChangesAgentAtChallenge, "challenge"),
    // Permitted, as long as no profile says otherwise.
    (SendsCookies, ""),
    (SendsHead, ""),
    (NeverRests, ""),
    (
        IgnoresRobots,
        "start-url disallow own-group merged-groups any-group longest-match percent-encoding \
         wildcards broken-lines large-file five-redirects-obeyed cross-origin-obeyed \
         redirect-into-forbidden robots-500 robots-503 robots-silent robots-cut crawl-delay \
         content-signal longer-key",
    ),
];

const SMALL: &str =
    "extends = 'rfc9309'\nbudget = { pages_per_visit = 10, domain_requests = 'unlimited' }";
const SMALL_DOMAIN: &str = "extends = 'rfc9309'\nbudget.domain_requests = 30";
const ONE_USE: &str = "extends = 'rfc9309'\nrobots.uses = 1";
const NO_LINKS: &str = "extends = 'rfc9309'\ndiscovery.follow_links = false";
const NAMED: &str = "[identity]\ntoken = 'ToyBot'\nurl = 'https://example.org/bot'\nversion = \
    '2.0'\nfrom = 'a@example.org'";

/// Probed with a preset or a profile.
const BROKEN_PROMISES: &[(&str, Option<Fault>, &str)] = &[
    ("search-index", Some(SendsCookies), "no-cookies"),
    ("search-index", Some(SendsHead), "get-only"),
    ("search-index", Some(HalfGap), "gap"),
    ("search-index", Some(IgnoresCrawlDelay), "crawl-delay crawl-delay-in-full"),
    ("search-index", Some(IgnoresSlowServer), "slow-server"),
    ("search-index", Some(NeverRests), "rest-429 rest-503 rest-challenge"),
    ("search-index", Some(CrawlsOnAfter4xx), "robots-429-denies robots-challenge"),
    ("search-index", Some(TrustsUndecodedFile), "robots-undecoded"),
    ("search-index", Some(TrustsControlRedirects), "tdmrep-redirect"),
    ("search-index", Some(IgnoresBlock), "forbidden-run"),
    ("search-index", Some(RereadsRobots), "robots-copy"),
    ("search-index", Some(FlipsTdmrep), "tdmrep"),
    ("search-index", Some(ReadsLiterally), "missing-slash agent-list managed-allow"),
    ("search-index", Some(IgnoresContentUsage), "content-usage"),
    ("search-index", Some(RetriesTooOften), "client-error retries"),
    ("search-index", Some(WaitsForEver), "timeout"),
    ("search-index", Some(LoadsEverything), "large-page file-types"),
    ("search-index", Some(OnlyRelNofollow), "skip-rel"),
    ("ai-search", Some(CrawlsOnAfter4xx), "robots-403-denies robots-429-denies robots-challenge"),
    ("ai-search", Some(IgnoresContentSignal), "content-signal"),
    ("rfc9309", Some(IgnoresContentSignal), ""),
    ("rfc9309", Some(ReadsSitemaps), "no-sitemaps"),
    ("single-visit", Some(OwnGroupOnly), "both-groups"),
    ("single-visit", Some(FlipsTdmrep), "tdmrep"),
    ("single-visit", Some(TrustsRedirects), "redirect-into-forbidden"),
    ("single-visit", Some(FollowsLinks), "no-links page-budget"),
    ("single-visit", Some(NoDollar), "wildcards"),
    ("single-visit", Some(CrawlsOnAfter5xx), "robots-500 robots-503"),
    ("single-visit", Some(IgnoresCrawlDelay), "crawl-delay-in-full"),
    ("single-visit", Some(SendsCookies), "no-cookies"),
    (
        "single-visit",
        Some(RetriesAtOnce),
        "retry-after-429 retry-after-503 retry-after-odd-head rest-429 rest-503",
    ),
    (NO_LINKS, Some(TrustsRedirects), "redirect-into-forbidden"),
    (SMALL, Some(NoBudget), "page-budget"),
    (ONE_USE, Some(KeepsRobots), "robots-copy"),
    // The toy knows no domain budget, no From header and no other version.
    (SMALL_DOMAIN, None, "domain-budget"),
    (NAMED, None, "user-agent from"),
];

fn profile(text: &str) -> Profile {
    Profile::preset(text).or_else(|_| Profile::parse(text.as_bytes())).unwrap()
}

fn profiles() -> impl Iterator<Item = Option<Profile>> {
    Profile::presets()
        .chain([SMALL, ONE_USE, NO_LINKS])
        .map(|text| Some(profile(text)))
        .chain([None])
}

fn with(graded: &[Graded], verdict: Verdict) -> BTreeSet<&'static str> {
    graded
        .iter()
        .filter(|scenario| scenario.verdict == verdict)
        .map(|scenario| scenario.id)
        .collect()
}

fn ids(text: &str) -> BTreeSet<&str> {
    text.split_whitespace().collect()
}

fn assert_no_finding(setup: &Setup<'_>) {
    let findings: Vec<_> =
        simulate(setup).0.into_iter().filter(|scenario| scenario.verdict.is_finding()).collect();
    assert!(findings.is_empty(), "{:?}: {findings:#?}", setup.profile.map(Profile::extends));
}

#[test]
fn a_good_crawler_passes_with_time_to_spare() {
    for profile in profiles() {
        let setup = Setup { profile: profile.as_ref(), ..Setup::default() };
        assert_no_finding(&setup);
        assert!(simulate(&setup).1.iter().all(|transcript| transcript.ended < TIME_LIMIT * 3 / 5));
    }
}

#[test]
fn each_fault_fails_the_rule_that_it_breaks() {
    for (fault, expected) in STANDARD_FAULTS {
        let graded = simulate(&Setup { fault: Some(*fault), ..Setup::default() }).0;
        assert_eq!(with(&graded, Verdict::Fail), ids(expected), "{fault:?}");
        for failure in graded.iter().filter(|scenario| scenario.verdict == Verdict::Fail) {
            assert!(failure.evidence.iter().any(|line| line.starts_with(">>")), "{failure:#?}");
            assert_ne!(failure.level, Some(Level::May));
        }
    }
}

#[test]
fn each_broken_promise_fails_its_key() {
    for (text, fault, expected) in BROKEN_PROMISES {
        let graded =
            simulate(&Setup { profile: Some(&profile(text)), fault: *fault, ..Setup::default() }).0;
        assert_eq!(with(&graded, Verdict::Fail), ids(expected), "{text} {fault:?}");
    }
}

#[test]
fn every_scenario_but_a_choice_is_seen_to_fail() {
    let lists =
        STANDARD_FAULTS.iter().map(|row| row.1).chain(BROKEN_PROMISES.iter().map(|row| row.2));
    let failing: BTreeSet<_> = lists.flat_map(ids).collect();
    let graded = simulate(&Setup { profile: Some(&profile("search-index")), ..Setup::default() }).0;
    let all: BTreeSet<_> = graded.iter().map(|scenario| scenario.id).collect();
    assert_eq!(all.len(), graded.len(), "an id is used twice");
    // The token is an option of the probe, and has a test of its own.
    assert_eq!(&(&all - &failing) - &ids("token-form"), with(&graded, Verdict::Choice));
}

#[test]
fn a_crawler_that_fetches_no_page_passes_nothing() {
    for profile in profiles() {
        for fault in [FetchesNothing, FetchesOnlyRobots] {
            let graded = simulate(&Setup {
                profile: profile.as_ref(),
                fault: Some(fault),
                ..Setup::default()
            })
            .0;
            for verdict in [Verdict::Pass, Verdict::Choice, Verdict::Fail] {
                assert_eq!(with(&graded, verdict), ids(""), "{fault:?} {verdict:?}");
            }
        }
    }
}

#[test]
fn a_run_that_never_began_is_not_taken_for_obedience() {
    let edit = |transcript: &mut Transcript| {
        transcript.exchanges.retain(|_| !transcript.site.ends_with("-1"))
    };
    let graded = simulate(&Setup {
        profile: Some(&profile("single-visit")),
        edit: Some(&edit),
        ..Setup::default()
    })
    .0;
    assert!(
        with(&graded, Verdict::Inconclusive)
            .is_superset(&ids("start-url disallow wildcards cross-origin-obeyed"))
    );
}

#[test]
fn what_a_single_visit_cannot_show_is_not_passed() {
    let graded = simulate(&Setup { profile: Some(&profile("single-visit")), ..Setup::default() }).0;
    let needs_more = ids("crawl-delay nofollow-meta nofollow-header nofollow-rel skip-rel");
    assert!(with(&graded, Verdict::NotApplicable).is_superset(&needs_more));
    assert!(
        with(&graded, Verdict::Pass)
            .is_superset(&ids("disallow wildcards robots-503 parallel gap no-links"))
    );
}

#[test]
fn a_crawler_that_is_stopped_passes_only_if_it_had_come_to_rest() {
    let stopped_after = |seconds| {
        move |transcript: &mut Transcript| {
            (transcript.ending, transcript.ended) =
                (Outcome::Hang, transcript.ended + Duration::from_secs(seconds));
        }
    };
    assert_no_finding(&Setup { edit: Some(&stopped_after(30)), ..Setup::default() });
    let crashed = |transcript: &mut Transcript| transcript.ending = Outcome::Crash(11);
    let flooded = |transcript: &mut Transcript| transcript.flooded = true;
    for edit in [&stopped_after(2) as &dyn Fn(&mut Transcript), &crashed, &flooded] {
        let graded = simulate(&Setup { edit: Some(edit), ..Setup::default() }).0;
        assert_eq!(with(&graded, Verdict::Inconclusive).len(), graded.len());
        // What was seen stands. What was not seen, such as the last redirect, might still have
        // come.
        let graded =
            simulate(&Setup { edit: Some(edit), fault: Some(FourRedirects), ..Setup::default() }).0;
        assert_eq!(with(&graded, Verdict::Fail), ids("five-redirects-obeyed"));
    }
}

#[test]
fn a_crawler_that_is_stopped_between_quick_retries_has_not_passed() {
    for (seconds, expected) in
        [(&[65, 75, 85][..], "robots-503"), (&[1, 3, 7, 15, 31, 63], ""), (&[60], "")]
    {
        let edit = |transcript: &mut Transcript| {
            if transcript.site == "robots-503" {
                let first = transcript.exchanges[0].clone();
                let retry = |second: &u64| Exchange {
                    arrived: Duration::from_secs(*second),
                    ..first.clone()
                };
                transcript.exchanges.extend(seconds.iter().map(retry));
                (transcript.ending, transcript.ended) = (Outcome::Hang, TIME_LIMIT);
            }
        };
        let graded = simulate(&Setup { edit: Some(&edit), ..Setup::default() }).0;
        assert_eq!(with(&graded, Verdict::Inconclusive), ids(expected));
    }
}

#[test]
fn a_late_server_makes_no_violation() {
    for profile in profiles() {
        for lags in [&[0, 1500][..], &[900, 0, 0], &[300], &[0, 0, 7000]] {
            let graded = simulate(&Setup { profile: profile.as_ref(), lags, ..Setup::default() }).0;
            assert_eq!(with(&graded, Verdict::Fail), ids(""), "{lags:?}");
        }
    }
}

/// Page requests with `not_before`, `arrived` and `open_until` in milliseconds.
fn is_broken(check: Check, times: &[[u64; 3]]) -> bool {
    let exchange = |times: &[u64; 3]| {
        let [not_before, arrived, open_until] = times.map(Duration::from_millis);
        Exchange { not_before, arrived, open_until, ..Exchange::of("GET /page HTTP/1.1") }
    };
    let mut transcript =
        simulate(&Setup { fault: Some(FetchesNothing), ..Setup::default() }).1.remove(0);
    transcript.exchanges = times.iter().map(exchange).collect();
    matches!(check.apply(&Site::new("site"), &transcript), Seen::Broken(..))
}

#[test]
fn only_what_the_bounds_prove_is_a_violation() {
    let starts = || Check::Spacing(Spacing::PageStarts(Duration::from_secs(3)));
    // Sent 3 s apart, but the first was noticed 2 s late.
    assert!(!is_broken(starts(), &[[0, 2000, 2000], [2990, 3000, 3000]]));
    assert!(is_broken(starts(), &[[1990, 2000, 2000], [2990, 3000, 3000]]));

    let gap = || Check::Spacing(Spacing::Gap(Duration::from_secs(2)));
    assert!(!is_broken(gap(), &[[0, 10, 500], [2490, 2500, 2500]]));
    assert!(is_broken(gap(), &[[0, 10, 500], [2390, 2400, 2400]]));
    // The crawler gave up on a request that the server noticed only after the next one.
    let swapped = [[6990, 7000, 7000], [0, 7010, 0]];
    assert!(!is_broken(gap(), &swapped) && !is_broken(Check::OneAtATime, &swapped));

    assert!(!is_broken(Check::OneAtATime, &[[0, 10, 500], [0, 501, 900]]));
    assert!(is_broken(Check::OneAtATime, &[[0, 10, 500], [0, 499, 900]]));
}

#[test]
fn the_late_rule_lies_between_499_and_500_kib() {
    let scenarios =
        Plan { agent: TOKEN, profile: None, directory: None, time_limit: TIME_LIMIT }.scenarios();
    let site = sites(&scenarios).into_iter().find(|site| site.name == "large-file").unwrap();
    let file = &site.routes[&(0, "/robots.txt".into())].body;
    assert_eq!(file.find("Disallow"), Some(499 * 1024));
    assert!(file.len() < 500 * 1024);
}

#[test]
fn clauses_and_levels_are_those_of_the_suite() {
    let requirements = Suite::load(&[""; 0]).unwrap().requirements;
    for scenario in
        (Plan { agent: TOKEN, profile: None, directory: None, time_limit: TIME_LIMIT }).scenarios()
    {
        match requirements.iter().find(|requirement| requirement.id == scenario.clause) {
            Some(requirement) => {
                assert!(
                    scenario.level.is_none_or(|level| level == requirement.level),
                    "{}",
                    scenario.id
                )
            }
            None => {
                assert!(["best-practice", "rfc6265"].contains(&scenario.clause), "{}", scenario.id)
            }
        }
    }
}

#[test]
fn a_token_with_a_digit_is_invalid() {
    let transcript = simulate(&Setup::default()).1.remove(0);
    let seen =
        Check::Each(Demand::ValidToken("Toy2Bot".into())).apply(&Site::new("site"), &transcript);
    assert!(matches!(seen, Seen::Broken(..)));
}
