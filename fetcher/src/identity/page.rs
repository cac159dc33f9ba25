//! Whether the bot's public page is that of the profile.

use std::collections::BTreeSet;

use html5gum::{Token, Tokenizer};
use knigge_policy::Profile;
use knigge_policy::profile::Addresses;

use super::{Grade, Judged};

pub(super) fn judge(profile: &Profile, body: &[u8]) -> Judged {
    let (identity, text) = (profile.identity(), text(body));
    let written = identity.addresses().unwrap_or_default();
    let (ours, lower) = (Addresses::read(written), text.to_lowercase());
    let directory = identity.directory_url().map(String::from);
    let stated = [identity.user_agent(), identity.addresses_url().map(Into::into), directory];
    let stated = stated.into_iter().flatten().map(|it| words(&it));
    let mut missing = Vec::from_iter(stated.filter(|it| !text.contains(it)));
    missing.extend(ours.names().iter().filter(|name| !lower.contains(*name)).cloned());
    // A page may leave the ranges to the list that it links to, or spell them in its own way.
    if identity.addresses_url().is_none() && !text.contains(&words(written)) {
        let theirs = BTreeSet::from_iter(Addresses::read(&text).ranges());
        missing.extend(ours.ranges().filter(|range| !theirs.contains(range)));
    }
    let mark = profile.page_mark();
    match (text.contains(&mark), text.contains(mark.trim_end_matches(char::is_alphanumeric))) {
        _ if !missing.is_empty() => (Grade::Fail, format!("it lacks {}", missing.join(", "))),
        (true, _) => (Grade::Pass, "it has the profile's identity and mark".into()),
        (false, true) => {
            let remedy = "write it anew with `knigge-audit botpage`";
            (Grade::Fail, format!("it was written from another profile: {remedy}"))
        }
        (false, false) => {
            let limit = "`knigge-audit botpage` did not write it, so its promises are not compared";
            (Grade::Warn, format!("it has the profile's identity, but {limit}"))
        }
    }
}

/// What a reader sees, and where its links lead.
fn text(body: &[u8]) -> String {
    let (source, mut text) = (encoding_rs::UTF_8.decode(body).0, Vec::new());
    for token in Tokenizer::new(&*source).flatten() {
        match token {
            Token::String(string) => text.extend_from_slice(&string),
            Token::StartTag(tag) => {
                let link = tag.attributes.get(&b"href"[..]).map_or(&[][..], |it| it);
                text.extend([b" ", link, b" "].concat());
            }
            _ => text.push(b' '),
        }
    }
    words(&String::from_utf8_lossy(&text))
}

fn words(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
