//! What a site owner is told about each faulty line.

use knigge_policy::robots::{DiagnosticKind, MAX_BYTES, diagnose};

use crate::{for_all, utf16};

fn faults(file: impl AsRef<[u8]>) -> Vec<(u32, &'static str)> {
    diagnose(file.as_ref()).iter().map(|fault| (fault.line(), fault.kind().as_str())).collect()
}

#[test]
fn a_clean_file_has_none() {
    let file = "# Note\n\nSitemap: /s.xml\nuser-agent: * # all, really\n \t\nDISALLOW:\nAllow: *.css\nDisallow: /a\n\
        Crawl-delay: 1.5\nContent-Signal: search=yes\ncontent-usage: search=y\nLicense: /l.xml\nlicense: /l.xml\n  # Note";
    assert_eq!(faults(file), []);
    assert_eq!(faults(utf16(file, u16::to_le_bytes)), []);
}

#[test]
fn each_fault_has_its_name_and_a_sentence_that_gives_the_cause() {
    let rows = [
        ("Noindex: /a", "ignored", "is no known record"),
        ("Disallow /a /b", "ignored", "is no known record"),
        ("Disalow: /a", "misspelt", "read as Disallow"),
        ("site-map: /a", "misspelt", "read as Sitemap"),
        ("Allow /a", "missing_colon", "colon after Allow"),
        ("Disallow: a", "bad_pattern", "only the cautious reading obeys it"),
        ("Allow: https://example.com/a", "bad_pattern", "allows nothing"),
        ("User-agent:", "bad_agent", "names no crawler"),
        ("User-agent: \"ExampleBot\"", "bad_agent", "names no crawler"),
        ("User-agent:\u{A0}*", "bad_agent", "names no crawler"),
        ("User-agent: *Bot", "bad_agent", "names no crawler"),
        ("User-agent: A, B", "agent_list", "several agents"),
        ("Crawl-delay: 1,5", "bad_crawl_delay", "no number of seconds"),
    ];
    for (line, name, cause) in rows {
        assert_eq!(faults(for_all(line)), [(2, name)], "{line}");
        let sentence = diagnose(for_all(line).as_bytes())[0].to_string();
        assert!(sentence.starts_with("Line 2 ") && sentence.contains(cause), "{sentence}");
    }
}

#[test]
fn rules_above_the_first_group_are_reported() {
    let file = "Disallow: /a\nAllow: b\nCrawl-delay: 1\nUser-agent: A\nDisallow: /a";
    assert_eq!(faults(file), [1, 2, 3].map(|line| (line, "outside_group")));
}

#[test]
fn one_line_may_have_several() {
    assert_eq!(
        faults(for_all("Disalow a")),
        [(2, "misspelt"), (2, "missing_colon"), (2, "bad_pattern")]
    );
}

#[test]
fn after_a_hundred_only_the_excess_and_the_cut_are_reported() {
    assert_eq!(faults("<p>\n".repeat(100)).last(), Some(&(100, "ignored")));
    assert_eq!(faults("<p>\n".repeat(300))[99..], [(100, "ignored"), (101, "too_many")]);
    let long = format!("{}#{}\nDisallow: /", "<p>\n".repeat(300), "x".repeat(MAX_BYTES));
    assert_eq!(faults(&long)[100..], [(101, "too_many"), (301, "cut")]);
    assert_eq!(diagnose(long.as_bytes())[101].kind(), DiagnosticKind::Cut);
}
