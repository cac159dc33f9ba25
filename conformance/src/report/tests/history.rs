use super::*;

/// Each reservation as its uses, its number of pages, and the days of its last absence, first sight
/// and withdrawal.
fn reservations(sim: &mut Sim) -> Vec<String> {
    let report = json(&sim.export(), &about("news.example", ""));
    let lines = rows(
        &report["reservations"],
        &["uses", "pages", "last_absent", "first_present", "withdrawn"],
    );
    let day = |word| if str::starts_with(word, "2026-") { &word[5..10] } else { word };
    lines.iter().map(|line| Vec::from_iter(line.split(' ').map(day)).join(" ")).collect()
}

/// Visits on 3, 10, 17 and 24 March. Each address gives its replies in turn.
fn four_visits(pages: impl IntoIterator<Item = (&'static str, Vec<Reply>)>) -> Sim {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve("https://news.example/", [Reply::leaf()]);
    for (path, replies) in pages {
        sim.serve(&format!("https://news.example{path}"), replies);
    }
    sim.seed("https://news.example/").run("22d");
    sim
}

#[test]
fn fetched_stored_and_indexed_are_separate_answers() {
    let log = two_visits().export();
    let fields = ["action", "url", "fetched", "stored", "indexed"];
    let on = |day| rows(&json(&log, &about("news.example", day))["events"], &fields)[2..].to_vec();
    assert_eq!(
        on("3.3.2026"),
        [
            "request https://news.example/ yes full yes",
            // A refusal need not wait for the gap.
            "refusal https://news.example/private no none no",
            "request https://news.example/a yes none no",
        ]
    );
    let later = on("10.3.2026");
    assert!(later.contains(&"review https://news.example/  metadata yes".into()), "{later:#?}");
    assert!(later.contains(&"request https://news.example/ yes metadata yes".into()), "{later:#?}");
}

#[test]
fn a_reservation_after_the_period_is_dated_but_not_counted() {
    assert_eq!(reservations(&mut two_visits()), ["text-and-data-mining 0 03-03 03-10 "]);
    let report = json(&two_visits().export(), &about("news.example", "3.3.2026"));
    assert_eq!([&report["reservations"]["count"], &report["reservations_in_period"]], [1, 0]);
    assert!(report["finding"]["facts"].to_string().contains("after the period"));
}

#[test]
fn a_file_that_could_not_be_read_does_not_show_a_reservation_absent() {
    let reserved = || Reply::text(RESERVED);
    let replies =
        vec![Reply::status(404), Reply::status(503), reserved(), reserved(), Reply::status(404)];
    let mut sim = four_visits([("/.well-known/tdmrep.json", replies)]);
    assert_eq!(reservations(&mut sim), ["text-and-data-mining 0 03-03 03-10 03-24"]);
}

#[test]
fn a_reservation_for_pages_that_were_never_met_is_shown() {
    let file = Reply::text(r#"[{"location": "/archive/*", "tdm-reservation": 1}]"#);
    assert_eq!(
        reservations(&mut four_visits([("/.well-known/tdmrep.json", vec![file])])),
        ["text-and-data-mining 0  03-03 "]
    );
}

#[test]
fn a_rewritten_statement_is_new_only_for_the_use_that_it_adds() {
    let robots = |signal| Reply::text(&format!("User-agent: *\nContent-Signal: {signal}\n"));
    let versions = ["ai-train=no", "search=yes, ai-train=no", "ai-train=no, ai-input=no"];
    let mut sim = four_visits([("/robots.txt", versions.map(robots).into())]);
    assert_eq!(reservations(&mut sim), ["ai-input 0 03-10 03-17 ", "ai-train 0  03-03 "]);
}

#[test]
fn a_line_for_another_crawler_is_not_our_reservation_until_it_is_addressed_to_us() {
    let robots =
        |agent| Reply::text(&format!("User-agent: {agent}\nContent-Signal: ai-train=no\n"));
    let mut sim = four_visits([("/robots.txt", ["OtherBot", "ExampleBot"].map(robots).into())]);
    assert_eq!(reservations(&mut sim), ["ai-train 0 03-03 03-10 "]);
}

#[test]
fn a_reservation_in_a_page_is_dated_by_that_page() {
    let header = Reply::leaf().header("tdm-reservation", "1");
    let tag = Reply::html(r#"<title>A</title><meta name="tdm-reservation" content="1">"#);
    let mut sim = four_visits([
        ("/", vec![Reply::page(["/a", "/b"])]),
        ("/a", vec![Reply::leaf(), Reply::status(404), header.clone(), tag]),
        ("/b", vec![header]),
    ]);
    assert_eq!(
        reservations(&mut sim),
        ["text-and-data-mining 1 03-03 03-17 ", "text-and-data-mining 1  03-03 "]
    );
}

#[test]
fn a_file_behind_a_redirect_to_another_site_is_dated_too() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve(TDMREP, [Reply::redirect("https://cdn.example/tdm.json")])
        .serve("https://cdn.example/tdm.json", [Reply::text("[]"), Reply::text(RESERVED)])
        .serve("https://news.example/", [Reply::leaf()]);
    sim.seed("https://news.example/").run("8d");
    assert_eq!(reservations(&mut sim), ["text-and-data-mining 0 03-03 03-10 "]);
}

#[test]
fn the_end_of_each_pause_is_known() {
    let mut sim = two_visits();
    sim.serve("https://gate.example/", [Reply::challenge()])
        .seed("https://gate.example/")
        .run("1min");
    let pauses = rows(&json(&sim.export(), &about("", ""))["pauses"], &["host", "until"]);
    assert_eq!(
        Vec::from_iter(pauses.iter().map(|pause| &pause[..26])),
        ["shop.example 2026-03-03T14", "gate.example 2026-04-10T12"]
    );
}
