use proptest::prelude::*;
use serde_json::json;

use super::*;

fn find(query: &str, mut page: Value) -> Option<Hit> {
    let fields = page.as_object_mut().unwrap();
    fields.entry("url").or_insert("https://example.com/".into());
    fields.insert("fetched".into(), "2026-03-03T12:00:00Z".into());
    Query::new(query).unwrap().find(&page.to_string()).unwrap()
}

/// The passages, with each match in brackets.
fn shown(query: &str, page: Value) -> Vec<String> {
    let piece = |(is_match, text)| if is_match { format!("[{text}]") } else { String::from(text) };
    let passages = find(query, page).map(|hit| hit.passages).unwrap_or_default();
    passages.iter().map(|passage| passage.pieces().map(piece).collect()).collect()
}

#[test]
fn each_spelling_finds_each_other_one() {
    for spellings in [
        &["Müller", "Muller", "MUELLER", "Mu\u{308}ller", "Mül\u{ad}ler", "Ｍüller"][..],
        &["Straße", "STRASSE", "STRAẞE"],
        &["Søren Łukasz", "Soren Lukasz", "SOEREN ŁUKASZ"],
        &["Zoë Malmö", "Zoe Malmoe", "ZOE MALMO"],
        &["Işık İpek", "Isik Ipek"],
        &["Οδυσσέας", "ΟΔΥΣΣΕΑΣ"],
        &["Nguyễn Đức", "Nguyen Duc"],
        &["O'Brien", "O’Brien", "OBrien"],
        &[
            "Musterweg 1a, 12345 Stadt",
            "Musterweg\u{a0}1 a\r\n  12345\tStadt",
            "Muster-\nweg 1a 12345 Stadt",
        ],
        &["Erika@Example.org", "erika @ example.org"],
        &["山田 太郎", "山田太郎"],
    ] {
        for (query, text) in spellings.iter().flat_map(|a| spellings.iter().map(move |b| (a, b))) {
            let found = shown(query, json!({"text": format!("An {text}.")}));
            assert_eq!(found, [format!("An [{}].", passage::one_line(text))], "{query}");
        }
    }
}

#[test]
fn a_part_of_a_word_is_found_unless_only_folding_makes_it_one() {
    for (query, text, is_found) in [
        ("Müller", "Frau Müllers Garten", true),
        ("Mueller", "Müllerstraße", true),
        ("Erika Müller", "erikamueller@example.org", true),
        ("Anna Engel", "annaengel@example.org", true),
        ("Anna", "an nation", false),
        ("Joe", "a job", false),
        ("Noel", "technology", false),
        ("Bauer", "Baur", false),
        ("Musterweg 1", "Musterweg 12", false),
        ("Musterweg 1", "Musterweg 1, 12345 Stadt", true),
        ("@example.org", "www.example.org", false),
    ] {
        assert_eq!(find(query, json!({"text": text})).is_some(), is_found, "{query} in {text}");
    }
}

#[test]
fn every_field_is_searched_through_its_escapes() {
    for (key, value) in [
        ("url", json!("https://example.com/team/erika-m%C3%BCller")),
        ("url", json!("https://xn--erika-mller-zhb.example/")),
        ("copies", json!(["https://example.com/?name=Erika+M%FCller"])),
        ("tdm_policy", json!("https://example.com/erika_mueller")),
        ("links", json!(["https://example.com/?to=Erika%2520M%25C3%25BCller"])),
        ("images", json!([{"url": "https://example.com/1.jpg", "alt": "Erika Müller"}])),
        ("geo", json!({"geo.placename": "Hof Erika Müller"})),
        ("snippet", json!("Erika Müller")),
        ("structured_data", json!([r#"{"name": "Erika\nM\u00fcller"}"#])),
        ("structured_data", json!([r#"{"givenName": "Erika", "familyName": "M&uuml;ller",}"#])),
        ("structured_data", json!([r#"{"name": "Erika M\u0026uuml;ller"#])),
        ("html", json!("<p>Erika&nbsp;<b>M&uuml;l&shy;ler</b>")),
        ("html", json!("<td>Erika</td><td>M&#xFC;ller</td>")),
        ("html", json!("<img alt='Erika M&amp;#252;ller'>")),
        ("html", json!("<!-- Erika Müller -->")),
        ("html", json!(r"<script>if (a<b) show('Erika M\u00fcller')</script>")),
    ] {
        let hit = find("Erika Müller", json!({key: value}));
        assert_eq!(hit.map(|hit| hit.passages[0].place), Place::of(key), "{value}");
    }
    assert!(find("Regina", json!({"links": ["https://example.com/?a&regina"]})).is_some());
}

#[test]
fn names_of_fields_and_our_bookkeeping_are_not_searched() {
    let page = json!({
        "store": "full", "title": "A", "images": [{"alt": "B"}], "html": "<span lang=de>C</span>",
        "structured_data": [r#"{"author": {"name" : "D"}}"#],
    });
    for query in ["full", "store", "title", "alt", "span", "lang", "author", "name", "2026"] {
        assert_eq!(find(query, page.clone()), None, "{query}");
    }
}

#[test]
fn a_passage_keeps_to_its_line_and_shows_little_of_that() {
    let filler = "word ".repeat(40);
    let text = format!("Max Mustermann\n Erika, or Erika \nJohn Doe\n{filler}Erika {filler}");
    let page = json!({"text": text, "main_text": text, "snippet": "Max Mustermann Erika"});
    let few = "word ".repeat(11);
    assert_eq!(shown("erika", page), ["[Erika], or [Erika]", &format!("… {few}[Erika] {few}…")]);
}

#[test]
fn a_restricted_page_says_so() {
    let is_restricted = |page| find("example", page).unwrap().restricted;
    assert!(is_restricted(json!({"restricted": true})) && !is_restricted(json!({})));
}

#[test]
fn a_query_without_a_letter_or_of_great_length_is_refused() {
    for text in ["", " \n", "\u{ad}", "\u{308}", "@.-", &"a".repeat(1001)] {
        assert!(Query::new(text).is_err(), "{text:?}");
    }
}

/// At a quadratic cost, this would take hours.
#[test]
fn a_page_that_matches_everywhere_gives_no_more_than_it_holds() {
    let text = "a".repeat(300_000);
    let hit = find(&text[..1000], json!({"text": text})).unwrap();
    assert_eq!(Vec::from_iter(hit.passages.iter().map(|it| it.text.len())), [text.len()]);
}

proptest! {
    #[test]
    fn a_line_finds_itself(
        before in "\\PC{0,20}", line in "[a-zäß]\\PC{0,20}", after in "\\PC{0,20}",
    ) {
        let found = shown(&line, json!({"text": format!("{before}\n{line}\n{after}")}));
        prop_assert!(!found.is_empty());
    }
}
