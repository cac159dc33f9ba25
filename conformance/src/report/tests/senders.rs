//! The addresses and keys of requests in a report.

use knigge_policy::signature::Key;

use super::*;

/// One request to each host, from these addresses.
fn sent_from(routes: &[(&str, bool)]) -> String {
    let identity =
        "identity.addresses = '11.0.0.0/28'\nidentity.signature_agent = 'https://example.org'";
    let mut sim = Sim::new(profile("rfc9309", identity));
    for (number, (local, is_proxied)) in routes.iter().enumerate() {
        let closed = Reply::text("User-agent: *\nDisallow: /").to(local, *is_proxied);
        sim.serve(&format!("https://{number}.example/robots.txt"), [closed]);
        sim.seed(&format!("https://{number}.example/")).run("1min");
    }
    sim.export()
}

fn results(report: &Value) -> [String; 3] {
    let promises = report["promises"].as_array().unwrap();
    let of =
        |name: &str| cell(&promises.iter().find(|it| it["promise"] == name).unwrap()["result"]);
    [cell(&report["finding"]["result"]), of("signed"), of("address")]
}

#[test]
fn only_an_address_that_the_site_saw_keeps_or_breaks_the_promise() {
    for (route, expected) in [
        (("11.0.0.1", false), ["no_breach_found", "kept", "kept"]),
        (("11.0.0.16", false), ["breach", "kept", "broken"]),
        (("11.0.0.16", true), ["no_breach_found", "kept", "not_observable"]),
        (("10.0.0.1", false), ["no_breach_found", "kept", "not_observable"]),
    ] {
        let log = sent_from(&[("11.0.0.2", false), route]);
        assert_eq!(results(&json(&log, &about("", ""))), expected, "{route:?}");
    }
    let unpromised = json(&two_visits().export(), &about("", ""));
    assert_eq!(results(&unpromised)[1..], ["not_promised"; 2]);
}

#[test]
fn each_form_shows_the_addresses_and_the_key() {
    let routes =
        [("11.0.0.1", false), ("11.0.0.16", false), ("11.0.0.1", false), ("10.0.0.1", true)];
    let (log, key) = (sent_from(&routes), Key::from_seed(&[9; 32]));
    let report = json(&log, &about("", ""));
    assert_eq!(
        rows(&report["senders"]["addresses"], &["local", "proxy", "unpublished", "requests"]),
        ["11.0.0.1  no 2", "11.0.0.16  yes 1", "10.0.0.1 12.0.0.1 no 1"]
    );
    assert_eq!(
        rows(&report["senders"]["keys"], &["key_id", "requests"]),
        [format!("{} 4", key.id())]
    );
    let of_one = json(&log, &about("1.example", ""));
    assert_eq!(rows(&of_one["senders"]["addresses"], &["local"]), ["11.0.0.16"]);

    assert_eq!(report["senders"]["published"], serde_json::json!(["11.0.0.0/28"]));
    let brief = written(&log, &Request { brief: true, ..request(Lang::En, Format::Text) });
    assert!(brief.contains("not published: 11.0.0.16."), "{brief}");

    let csv = written(&log, &request(Lang::En, Format::Csv));
    let end = format!(",10.0.0.1,12.0.0.1,yes,{}", key.id());
    assert!(
        csv.lines().any(|row| row.starts_with("event,request") && row.ends_with(&end)),
        "{csv}"
    );
    for (lang, words) in [
        (Lang::En, ["from 11.0.0.1 to 12.0.0.1 · signed with key", "through proxy 12.0.0.1"]),
        (Lang::De, ["von 11.0.0.1 an 12.0.0.1 · signiert mit", "über Proxy 12.0.0.1"]),
    ] {
        let html = written(&log, &request(lang, Format::Html));
        assert!(words.iter().all(|it| html.contains(it)) && html.contains(key.id()), "{html}");
    }
}

#[test]
fn a_signature_for_another_origin_does_not_keep_a_published_promise() {
    let log = sent_from(&[("11.0.0.1", false)]);
    for (origin, result) in [("https://example.org", "kept"), ("https://example.net", "broken")] {
        let published = profile("rfc9309", &format!("identity.signature_agent = '{origin}'"));
        let promised = Some(crate::verify::Promised::new("bot.toml", published));
        assert_eq!(results(&json(&log, &Request { promised, ..about("", "") }))[1], result);
    }
}
