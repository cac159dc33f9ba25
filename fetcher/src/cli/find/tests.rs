use serde_json::json;

use super::answer::Case;
use super::*;
use crate::policy::Profile;

const PROFILE: &str = r#"
identity = { token = "ExampleBot", url = "https://example.org/bot" }
operator.name = "Example <GmbH>"
operator.address = "Beispielweg 1\n12345 Stadt"
operator.email = "info@example.org"

[[hosts]]
names = ["partner.example"]
erasure.unreachable = "30d"
"#;

/// The answer from its head on, for two pages of which one is restricted.
fn answer(text: &str, lang: Lang, site: Option<&str>) -> String {
    let time = |text: &str| format!("{text}T12:00:00Z").parse().unwrap();
    let pages = [
        json!({"url": "https://example.com/team", "fetched": time("2026-03-01"), "restricted": true,
            "title": "Erika Müller <script>\u{202e}",
            "text": "Sales: Erika Mueller\nPress: Max Mustermann"}),
        json!({"url": "https://partner.example/erika-m%C3%BCller", "fetched": time("2026-03-02")}),
    ];
    let query = Query::new(text).unwrap();
    let hits = pages.iter().filter_map(|page| query.find(&page.to_string()).unwrap());
    let case =
        Case { id: Some("<17>"), received: time("2026-03-03"), deadline: time("2026-04-03") };
    let answer = Answer {
        lang,
        profile: &Profile::parse(PROFILE.as_bytes()).unwrap(),
        date: time("2026-03-05"),
        case: Some(case),
        query: &query,
        site,
        searched: 2,
        hits: &Vec::from_iter(hits),
    };
    answer.render().unwrap().split_once("</head>").unwrap().1.into()
}

#[test]
fn the_answer_has_the_passages_and_every_point_of_article_15() {
    let html = answer("Erika Müller", Lang::En, None);
    assert!(('a'..='h').all(|letter| html.contains(&format!("Article 15(1)({letter})"))));
    assert!(
        !html.contains("Mustermann") && !html.contains("<script") && !html.contains('\u{202e}')
    );
    insta::assert_snapshot!("found_en", html);
}

#[test]
fn without_a_hit_the_answer_says_so_and_where_it_looked() {
    let html = answer("<John Doe>", Lang::De, Some("example.com"));
    insta::assert_snapshot!("not_found_de", html.split_once("<h2>Angaben").unwrap().0);
}
