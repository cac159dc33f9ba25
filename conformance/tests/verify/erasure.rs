//! Erased entries and one site's export still verify, and erasure is no way to hide an entry.

use knigge_conformance::verify::Promise;
use knigge_policy::log::{Digest, Event};

use crate::simulator::{Reply, Sim, duration, profile};
use crate::{Script, assert_fault, assert_passes, audit, audit_against, broken, two_publishers};

const BLOG: &str = "blog.news.example";

#[test]
fn a_purged_log_verifies_and_replays_on_from_its_snapshot() {
    let mut sim = two_publishers();
    let earlier = sim.export();
    let purged = audit(&sim.opt_out(BLOG, false).sleep("28d").purge(BLOG).export());
    let log = sim.run("1h").export();
    let later = audit_against(&log, &earlier);
    assert_passes(&later);
    assert!(later.erased > 0 && later.replay.unknown > 0);
    assert_eq!(later.replay.same - purged.replay.same, later.entries - purged.entries);
    assert!(later.entries > purged.entries && !log.contains("blog.news.example/robots.txt"));
    let erasure = &later.conduct.erasures[0];
    assert_eq!(erasure.log_erased, Some(erasure.place.at + duration("28d")));
    assert_eq!(erasure.content_erased, Some(erasure.place.at));
}

#[test]
fn a_site_erased_twice_verifies() {
    let mut sim = two_publishers();
    let earlier = sim.opt_out(BLOG, false).purge(BLOG).run("8d").export();
    let audit = audit_against(
        &sim.opt_out("news.example", true).purge("news.example").sleep("1y").export(),
        &earlier,
    );
    assert_passes(&audit);
    assert_eq!(audit.conduct.of(Promise::LogErasure).checked, 2);
}

#[test]
fn the_hosts_beside_an_erased_one_are_still_checked() {
    let mut sim = two_publishers();
    sim.act_on(profile("search-index", "pace.gap = '1s'"))
        .seed("https://www.news.example/")
        .run("1min");
    assert_eq!(broken(&audit(&sim.opt_out(BLOG, false).purge(BLOG).export())), [Promise::Gap]);
}

#[test]
fn no_entry_can_be_passed_off_as_erased() {
    let log = two_publishers().opt_out(BLOG, false).purge(BLOG).export();
    for line in log.lines().filter(|line| line.starts_with(r#"{"entry""#)) {
        let entry = &serde_json::from_str::<serde_json::Value>(line).unwrap()["entry"];
        let record =
            &line[line.find(r#""record":"#).unwrap() + 9..line.rfind(r#","salt""#).unwrap()];
        let commitment = Digest::of(
            &[&hex::decode(entry["salt"].as_str().unwrap()).unwrap(), record.as_bytes()].concat(),
        );
        let blank = serde_json::json!({"erased": {"seq": entry["seq"], "commitment": commitment,
                "hash": entry["hash"]}});
        let audit = audit(&log.replace(line, &blank.to_string()));
        assert_fault(&audit, "not those that its erasure records name");
        assert!(
            audit
                .integrity
                .faults
                .listed
                .iter()
                .all(|fault| !fault.message.contains("was changed"))
        );
    }
}

#[test]
fn an_erasure_needs_an_opt_out_and_takes_all_of_its_host() {
    let mut sim = two_publishers();
    sim.rewrite(|json| if json.contains(r#"{"opt_out""#) { String::new() } else { json });
    assert_fault(&audit(&sim.opt_out(BLOG, false).purge(BLOG).export()), "has not opted out");

    let mut sim = two_publishers();
    sim.opt_out(BLOG, false)
        .purge_where(BLOG, |_, record| record.hostname() == BLOG && record.usage().is_some());
    assert_fault(&audit(&sim.export()), "erases only some entries");
}

#[test]
fn an_erasure_that_takes_another_hosts_entry_shows_against_an_earlier_export() {
    let is_wait = |event: &Event| {
        matches!(event,
            Event::Decision { reasons, .. } if reasons[0].until().is_some())
    };
    let is_hold = |event: &Event| matches!(event, Event::Hold { .. });
    for also in [is_wait, is_hold] {
        let mut sim = two_publishers();
        let earlier = sim.hold("news.example", true).export();
        sim.opt_out(BLOG, false).purge_where(BLOG, |_, record| {
            record.erased_with() == Some(BLOG) || also(record.event())
        });
        assert_fault(&audit_against(&sim.export(), &earlier), "no opt-out covers it");
    }
}

#[test]
fn deadlines_are_judged_as_of_the_last_checkpoint_and_a_hold_defers_only_the_log() {
    let (log, content) = (Promise::LogErasure, Promise::ContentErasure);
    let cases: [(Script, &[Promise]); 12] = [
        (|sim| sim.block(BLOG, false).sleep("30d"), &[]),
        (|sim| sim.block(BLOG, false).sleep("30d").sleep("1ms"), &[content, log]),
        (|sim| sim.opt_out(BLOG, false).sleep("30d").purge(BLOG).sleep("1y"), &[]),
        (|sim| sim.opt_out(BLOG, false).sleep("31d").purge(BLOG), &[log]),
        (|sim| sim.opt_out(BLOG, false).sleep("20d").opt_out(BLOG, false).sleep("11d"), &[log]),
        (|sim| sim.hold(BLOG, true).opt_out(BLOG, false).sleep("1y"), &[]),
        (|sim| sim.block(BLOG, false).hold(BLOG, true).sleep("1y"), &[content]),
        (|sim| sim.opt_out(BLOG, false).hold("news.example", true).sleep("31d"), &[log]),
        (|sim| sim.opt_out(BLOG, false).sleep("31d").hold(BLOG, true), &[log]),
        (
            |sim| {
                sim.opt_out(BLOG, false)
                    .hold(BLOG, true)
                    .sleep("1y")
                    .hold(BLOG, false)
                    .sleep("2d")
                    .purge(BLOG)
            },
            &[],
        ),
        (
            |sim| {
                sim.opt_out(BLOG, false).hold(BLOG, true).sleep("1y").hold(BLOG, false).sleep("3d")
            },
            &[log],
        ),
        (
            |sim| {
                let sim = sim.opt_out("news.example", true);
                sim.purge_where("news.example", |_, record| {
                    record.erased_with() == Some("news.example")
                })
                .sleep("31d")
            },
            &[log],
        ),
    ];
    for (index, (script, expected)) in cases.into_iter().enumerate() {
        let audit = audit(&script(&mut two_publishers()).export());
        assert!(
            audit.integrity.passed() && audit.replay.passed(),
            "case {index}: {:?}",
            audit.integrity
        );
        assert_eq!(broken(&audit), expected, "case {index}");
    }
}

#[test]
fn one_sites_export_verifies_and_names_no_other_publisher() {
    let partners = "[[hosts]]\nnames = ['cdn.example', 'other-partner.example']\npartner = true";
    let mut sim = Sim::new(profile("search-index", partners));
    sim.serve(
        "https://other-owner.example/robots.txt",
        [Reply::redirect("https://cdn.example/rules.txt")],
    )
    .serve("https://cdn.example/rules.txt", [Reply::text("User-agent: *\nAllow: /")])
    .serve("https://other-seed.example/", [Reply::redirect("https://cdn.example/page")])
    .serve("https://cdn.example/page", [Reply::page(["https://other-link.example/"])]);
    for seed in ["other-owner", "other-seed", "other-partner"] {
        sim.seed(&format!("https://{seed}.example/"));
    }
    sim.run("1h").change_profile(profile("ai-search", partners)).opt_out("old.cdn.example", false);
    let log = sim.purge("old.cdn.example").export_site("cdn.example");
    let audit = audit(&log);
    assert_passes(&audit);
    assert!(!audit.integrity.complete && audit.sites == 1);
    assert!(
        log.contains("cdn.example/rules.txt")
            && log.contains("cdn.example/page")
            && log.contains("snapshot")
    );
    assert_eq!(log.lines().find(|line| line.contains("other-")), None);
}
