//! What a crawler with its own store does when the suffix list has moved a host.

use knigge_policy::{Code, Site, Timestamp, Verdict};

use crate::crawl::*;
use crate::reply::*;

#[test]
fn rests_budgets_rules_and_blocks_follow_their_hosts_to_the_new_sites() {
    let mut crawl = Crawl::with("search-index", "budget.domain_requests = 6");
    crawl.serve("https://rest.example.com/", status(429).with("retry-after", "999999"));
    crawl.serve("https://shop.example.com/robots.txt", text("User-agent: *\nDisallow: /private"));
    crawl.seed("https://rest.example.com/").seed("https://shop.example.com/").run("1h");
    let (engine, now) = (crawl.engine.clone(), crawl.now);
    drop(engine.opt_out(crawl.site("example.com"), "gone.example.com", false, now).unwrap());
    // As a release saved it for which `vibekit.page` was a domain like any other.
    let saved = crawl.site("example.com").save().replace("example.com", "vibekit.page");
    let mut old =
        Site::load(&saved, |_| Some(b"User-agent: *\nDisallow: /private".into())).unwrap();

    let successors = old.successors();
    assert_eq!(
        Vec::from_iter(&successors),
        ["gone.vibekit.page", "rest.vibekit.page", "shop.vibekit.page"]
    );
    let mut codes = Vec::new();
    for name in successors {
        let mut new = Site::new(&name);
        assert!(!engine.carry_over(&old, &mut new, Timestamp::MIN, now).is_empty());
        drop(engine.hand_off(&mut old, &name, now));
        for path in ["/private", "/other"] {
            let decision = engine.decide(&mut new, &task(&format!("https://{name}{path}")), now);
            assert!(matches!(decision.verdict(), Verdict::Deny | Verdict::Delay(_)));
            codes.push(decision.reasons()[0].code());
        }
    }
    use Code::{DomainBudget, OptedOut, RetryAfter, RobotsDisallow};
    assert_eq!(codes, [OptedOut, OptedOut, RetryAfter, RetryAfter, RobotsDisallow, DomainBudget]);
    assert!(!old.save().contains("shop.") && old.is_blocked("gone.vibekit.page"));
}
