//! Finds email addresses, also those written to slip past harvesters.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The longest local part (RFC 5321 4.5.3.1.1), with room for escapes.
const MAX_LOCAL: usize = 128;

const ROLES: &str = "abuse accounts admin anfrage anfragen bestellung bewerbung billing buchhaltung buero büro careers \
    contact customerservice datenschutz dpo dsb empfang enquiries feedback hallo hello help hi hilfe hr impressum info \
    inquiries jobs karriere kontakt kundendienst kundenservice legal mail marketing media newsletter noreply no-reply \
    office order orders post postmaster poststelle praxis press presse privacy redaktion reservierung sales security \
    sekretariat service shop support team verkauf vertrieb verwaltung vorstand webmaster zentrale";

const PRIVATE_PROVIDERS: &str = "aol freenet gmail gmx googlemail hotmail icloud live mailbox me outlook posteo proton protonmail t-online web yahoo";

/// As in `logo@2x.png`.
const FILE_TYPES: &str = "avif css gif jpeg jpg js json mjs png svg webp";

/// The place of each address, in order.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static AT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"@|＠|%40|%2540|[(\[{] ?(?:at|AT|At|ät|@) ?[)\]}]").expect("the pattern is valid")
    });
    static DOMAIN: LazyLock<Regex> = LazyLock::new(|| {
        let dot = r"(?:\.|%2[eE]| ?[(\[{] ?(?:dot|DOT|punkt|\.) ?[)\]}] ?)";
        Regex::new(&format!(r"^(?:[\p{{L}}0-9-]+{dot})+(\p{{L}}{{2,}})")).expect("the pattern is valid")
    });
    let mut done = 0;
    AT.find_iter(text).filter_map(move |at| {
        let (mut before, mut after) = (text.get(done..at.start())?, &text[at.end()..]);
        // Spaces belong to `kim (at) example.org` and `kim @ example.org`, but not to `follow @example.org`.
        if at.as_str().starts_with(['(', '[', '{']) || (before.ends_with(' ') && after.starts_with(' ')) {
            (before, after) = (before.strip_suffix(' ').unwrap_or(before), after.strip_prefix(' ').unwrap_or(after));
        }
        let is_local = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_' | '%' | '+' | '-');
        let local = before.char_indices().rev().take(MAX_LOCAL).take_while(|&(_, c)| is_local(c)).last()?.0;
        let domain = DOMAIN.find(&after[..after.floor_char_boundary(300)])?;
        if is_listed(FILE_TYPES, domain.as_str().rsplit('.').next()?) {
            return None;
        }
        let span = done + local..text.len() - after.len() + domain.end();
        done = span.end;
        Some(span)
    })
}

/// Whether the address is a function's, as `info@` is. Any other may name a person.
pub(super) fn names_role(address: &str) -> bool {
    is_listed(ROLES, address.split(['@', '＠', '%', '(', '[', '{', ' ']).next().unwrap_or_default())
}

/// Whether the address is with a provider of private mailboxes, and so shows no organisation.
pub(super) fn is_private_mailbox(address: &str) -> bool {
    let domain = address.split_once(['@', '＠', ')', ']', '}']).unwrap_or_default().1;
    is_listed(PRIVATE_PROVIDERS, domain.trim_start().split(['.', ' ', '(', '[', '{']).next().unwrap_or_default())
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
