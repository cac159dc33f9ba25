//! A revocation excuses what follows it, and nothing before it.

use knigge_conformance::verify::Promise;

use crate::{Script, assert_fault, audit, audit_against, broken, two_publishers};

const BLOG: &str = "blog.news.example";
const HOME: &str = "https://blog.news.example/";

#[test]
fn requests_and_deadlines_are_judged_by_when_the_opt_out_stood() {
    let (request, log) = (Promise::OptOut, Promise::LogErasure);
    let cases: [(Script, &[Promise]); 8] = [
        (|sim| sim.sleep("1h").revoke(BLOG).seed(HOME).run("1h").sleep("1y"), &[]),
        (|sim| sim.sleep("30d").revoke(BLOG).sleep("1y"), &[]),
        (|sim| sim.sleep("31d").revoke(BLOG), &[log]),
        (|sim| sim.forget("blocked").run("8d").revoke(BLOG).run("8d"), &[request]),
        (|sim| sim.revoke(BLOG).sleep("20d").opt_out(BLOG, false).sleep("30d"), &[]),
        (|sim| sim.revoke(BLOG).sleep("20d").opt_out(BLOG, false).sleep("31d"), &[log]),
        (|sim| sim.revoke(BLOG).opt_out(BLOG, false).forget("blocked").run("8d"), &[request]),
        // The copy that was erased excuses one early fetch, and no second.
        (
            |sim| sim.revoke(BLOG).sleep("1h").seed(HOME).run("1h").seed(HOME).run("1h"),
            &[Promise::Revisit],
        ),
    ];
    for (number, (script, expected)) in cases.into_iter().enumerate() {
        let audit = audit(&script(two_publishers().opt_out(BLOG, false)).export());
        assert_eq!(broken(&audit), expected, "case {number}");
        assert_eq!(audit.conduct.revocations.len(), 1);
    }
}

#[test]
fn a_revocation_cannot_be_dated_back_across_a_deadline() {
    let mut sim = two_publishers();
    let early = format!(r#""revoked":"{}""#, sim.now);
    let late = format!(r#""revoked":"{}""#, sim.opt_out(BLOG, false).sleep("31d").now);
    let log = sim.rewrite(move |json| json.replace(&late, &early)).revoke(BLOG).export();
    let audit = audit(&log);
    assert_eq!(audit.conduct.revocations[0].revoked(), audit.conduct.revocations[0].received());
    assert_eq!(broken(&audit), [Promise::LogErasure]);
}

#[test]
fn a_site_that_never_heard_of_the_opt_out_is_judged_by_the_same_period() {
    let lab = "https://lab.git-pages.rit.edu/";
    let mut sim = two_publishers();
    sim.opt_out("rit.edu", true).sleep("1h").revoke("rit.edu").sleep("1h").seed(lab).run("1h");
    assert_eq!(broken(&audit(&sim.export())), []);

    let mut sim = two_publishers();
    sim.opt_out("rit.edu", true).sleep("1h").seed(lab).run("1h").revoke("rit.edu").run("8d");
    assert_eq!(broken(&audit(&sim.export())), [Promise::OptOut]);
}

#[test]
fn a_revoked_opt_out_erases_nothing_more() {
    let mut sim = two_publishers();
    let earlier = sim.export();
    let log = sim.opt_out(BLOG, false).revoke(BLOG).purge(BLOG).export();
    assert_fault(&audit(&log), "has not opted out");
    assert_fault(&audit_against(&log, &earlier), "no opt-out covers it");
}
