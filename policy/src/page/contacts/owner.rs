//! Guesses whether an address on an imprint, contact or about page belongs to a legal person.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::email;

/// How many bytes before an address a legal form must stand for the address to be that body's.
const REACH: usize = 400;
/// How many bytes before a legal form or an address a word can say that it is someone else's.
const LEAD_IN: usize = 60;

static LEGAL_FORM: LazyLock<Regex> = LazyLock::new(|| {
    let german = r"g?GmbH|GMBH|mbH|AG|SE|KGaA|UG|eG|e\. ?V|Stiftung|KdöR|AöR";
    let others = r"Ltd|LTD|LLC|LLP|PLC|plc|Inc|Corp|Corporation|B\.V|N\.V|S\.A|SARL|S\.r\.l";
    // "Limited" before another word is an adjective.
    let pattern = format!(
        r"(?m)[\w.,)] (?:(?:{german}|{others})(?:$|[^\w-])|Limited(?:$|[,.;)]| [(|–-]| is ))"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Words with which an imprint turns to a supplier, an insurer or a private person.
static SOMEONE_ELSE: LazyLock<Regex> = LazyLock::new(|| {
    let german = "hoster|gehostet|gestaltung|realisierung|umsetzung|programmierung|fotos|bildnachweis|versicher|inhaber";
    let english = "hosting|hosted|webdesign|web design|design:|designed by|powered \
                   by|photos|insure|proprietor|freelance";
    let pattern =
        format!(r"(?i-u:{german}|{english}|privat(?:e|\b)|personal (?:e-?mail|address|site|blog))");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether the text names a legal person, as `Example GmbH` does.
pub(super) fn has_legal_form(text: &str) -> bool {
    LEGAL_FORM.is_match(text)
}

/// The addresses, in lower case, that follow a legal form or stand under a title with one, with no
/// word of doubt near.
pub(super) fn of_legal_person(title: &str, text: &str) -> BTreeSet<String> {
    let starts =
        |regex: &Regex| regex.find_iter(text).map(|found| found.start()).collect::<Vec<_>>();
    let last_before = |starts: &[usize], at| {
        starts[..starts.partition_point(|&start| start < at)].last().copied()
    };
    let (forms, doubts, is_company_page) =
        (starts(&LEGAL_FORM), starts(&SOMEONE_ELSE), has_legal_form(title));
    let addresses = email::find(text).filter(|span| {
        let form = last_before(&forms, span.start).filter(|form| span.start - form <= REACH);
        let block = form.or(is_company_page.then_some(span.start));
        let is_doubted = |start: usize| {
            last_before(&doubts, span.start).is_some_and(|doubt| doubt + LEAD_IN >= start)
        };
        block.is_some_and(|start| !is_doubted(start))
            && !email::is_private_mailbox(&text[span.clone()])
    });
    addresses.map(|span| text[span].to_lowercase()).collect()
}
