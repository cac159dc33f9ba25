//! Which of two profiles asks less of the crawler.

use knigge_policy::profile::{Published, Terms};

use crate::profile;

fn keys(terms: &Terms, than: &Terms) -> Vec<&'static str> {
    terms.weaker_than(than).iter().map(|it| it.key).collect()
}

fn weaker(text: &str, than: &str, hostname: &str) -> Vec<&'static str> {
    keys(&profile(text).terms(hostname), &profile(than).terms(hostname))
}

#[test]
fn each_key_is_weaker_in_one_direction_only() {
    // The stricter value, and then the weaker.
    let pairs = "
        usage.reserved 'metadata' 'full'; usage.purposes ['search'] ['search','ai-train'];
        pace.gap '2s' '0s'; usage.tdmrep_file true false; usage.skip_reserved true false;
        usage.reading 'cautious' 'standard'; usage.use_levels true false;
        robots.groups 'own-and-any' 'own-else-any'; robots.also_heed ['A','B'] ['a'];
        robots.max_age '1h' '2h'; robots.recheck true false; robots.uses 9 'unlimited';
        robots.forbidden 'deny' 'allow'; pace.one_request_per 'site' 'hostname';
        pace.domain_at_once 8 9; pace.slow_factor 2 0; pace.slow_max '2s' '1s';
        budget.pages_per_visit 5 'unlimited'; budget.count_redirects true false;
        budget.growth_percent 0 1; budget.revisit '7d' '1d'; budget.domain_requests 5 6;
        budget.domain_window '1d' '1h'; backoff.too_many_requests '1h' '1s';
        backoff.unavailable '1h' '1s'; backoff.failure '1h' '1s'; backoff.failure_max '1h' '1s';
        backoff.broken_max '9d' '0s'; backoff.doubling true false; backoff.max '9d' '1d';
        backoff.gap_max '1h' '0s'; backoff.challenge '9d' '1d'; backoff.forbidden_run 5 6;
        backoff.forbidden_rest '9d' '1d'; backoff.domain_run 5 'unlimited';
        backoff.domain_rest '9d' '1d'; backoff.client_error 'never' 'next-visit';
        backoff.own_outage 'never' '1h'; fetch.timeout '5s' '6s'; fetch.retries 0 1;
        fetch.max_body '1MiB' '2MiB'; fetch.media_types ['image/png'] ['image/*'];
        fetch.conditional true false; fetch.full_after '9d' 'never';
        discovery.follow_links false true; discovery.skip_rel ['ugc'] [];
        discovery.sitemaps false true; discovery.sitemaps_per_visit 1 2;
        discovery.drop_tracking true false; discovery.drop_parameters ['a*'] ['ab'];
        discovery.max_depth 1 2; discovery.max_url_length 99 100; discovery.max_repeats 1 2;
        store.fields ['main_text'] ['text']; store.languages ['de-AT'] ['de'];
        store.one_copy true false; store.mask_contacts true false; erasure.delist '1d' '2d';
        erasure.erase '1d' '2d'; erasure.unreachable '1d' '2d'; erasure.gone_visits 1 2;
        erasure.log '4y' 'unlimited';
        scope.exclude ['a.example'] ['a.example/shop/']; scope.tlds ['co.uk'] ['uk']";
    let mut untested = Vec::from_iter(Terms::keys());
    for pair in pairs.split(';') {
        let [key, strict, weak] = Vec::from_iter(pair.split_whitespace())[..] else { panic!() };
        let [strict, weak] = [strict, weak].map(|value| format!("{key} = {value}"));
        assert_eq!(weaker(&weak, &strict, "a.example"), [key]);
        assert_eq!(weaker(&strict, &weak, "a.example"), [""; 0], "{key}");
        untested.retain(|it| *it != key);
    }
    assert_eq!(untested, ["budget.partner_pages_per_visit", "identity.token"]);
}

#[test]
fn no_purpose_is_weaker_than_any_and_one_less_is_not() {
    let purposes = |list: &str| format!("usage.purposes = {list}");
    assert_eq!(weaker(&purposes("[]"), "", ""), ["usage.purposes"]);
    assert!(weaker("", &purposes("[]"), "").is_empty());
    assert!(weaker("", &purposes("['search', 'ai-input']"), "").is_empty());
}

#[test]
fn a_new_name_is_weaker_unless_the_old_one_is_still_heeded() {
    let (old, new) = ("identity.token = 'OldBot'", "identity.token = 'NewBot'");
    assert_eq!(weaker(new, old, ""), ["identity.token"]);
    assert!(weaker(&format!("{new}\nrobots.also_heed = ['oldbot']"), old, "").is_empty());
}

#[test]
fn a_partner_may_have_the_budget_of_the_preset_and_no_more() {
    let partner = "[[hosts]]\nnames = ['a.example']\npartner = true";
    assert!(weaker(partner, "", "a.example").is_empty());
    let raised = format!("budget.partner_pages_per_visit = 201\n{partner}\npace.gap = '1s'");
    assert_eq!(weaker(&raised, "", "a.example"), ["pace.gap", "budget.partner_pages_per_visit"]);
    assert!(weaker(&raised, "", "b.example").is_empty());
}

#[test]
fn an_exclusion_concerns_only_the_hosts_that_it_binds() {
    let strict = "scope.exclude = ['a.example', '*.b.example']";
    for (hostname, is_bound) in
        [("www.a.example", true), ("x.b.example", true), ("b.example", false), ("", false)]
    {
        assert_eq!(weaker("", strict, hostname).len(), usize::from(is_bound), "{hostname}");
        assert_eq!(profile(strict).singles_out(hostname), is_bound, "{hostname}");
    }
}

#[test]
fn tightened_terms_have_the_strictest_of_each_setting() {
    let mut strictest = Terms::default();
    for text in ["pace.gap = '5s'\nrobots.also_heed = ['A']", "robots.also_heed = ['B']"] {
        strictest.tighten(&profile(text).terms(""));
    }
    let found = profile("robots.also_heed = ['A']").terms("").weaker_than(&strictest);
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.than.to_string())), ["5s", "[a, b]"]);
}

#[test]
fn a_published_profile_takes_only_partners_and_what_its_identity_lacks_from_the_log() {
    let logged = profile(
        "identity = { token = 'Bot', version = '2', url = 'https://b.example/' }\n\
         [[hosts]]\nnames = ['a.example']\nbudget.pages_per_visit = 999\npace.gap = '0s'",
    );
    let standard = Published::new(profile("")).for_site("a.example", &logged);
    assert_eq!(standard.identity(), logged.identity());
    let conduct = standard.conduct("a.example");
    assert_eq!((conduct.pages_per_visit(), conduct.gap().as_secs()), (Some(200), 2));

    let named = "identity = { token = 'Real', url = 'https://r.example/' }\n\
                 [[hosts]]\nnames = ['a.example']\npace.gap = '9s'";
    let standard = Published::new(profile(named)).for_site("a.example", &logged);
    assert_eq!(standard.identity().user_agent().unwrap(), "Real/2 (+https://r.example/)");
    let conduct = standard.conduct("a.example");
    assert_eq!((conduct.pages_per_visit(), conduct.gap().as_secs()), (Some(50), 9));
}
