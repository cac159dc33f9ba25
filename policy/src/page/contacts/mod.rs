//! Masks email addresses and phone numbers, except an organisation's own. Doubt means masking.

mod email;
mod json_ld;
mod phone;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use url::Url;

use super::topic::Topic;

const EMAIL: &str = "[email]";
const PHONE: &str = "[phone]";

/// How many bytes before an address a legal form must stand for the address to be that body's.
const REACH: usize = 400;

/// What kind of string is being masked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Prose,
    Address,
    Markup,
    JsonLd,
}

/// The contact details that a page may keep. By default, none.
#[derive(Debug, Default)]
pub(super) struct Kept {
    /// Phone numbers, and addresses of a role such as `info@`.
    impersonal: bool,
    /// Addresses that may name a person, in lower case.
    personal: BTreeSet<String>,
    /// The page's site, whose organisation data is kept.
    site: String,
}

impl Kept {
    pub(super) fn on_page(url: &Url, title: Option<&str>, heading: Option<&str>, text: &str) -> Self {
        let title = title.unwrap_or_default();
        let labels = title.split(['|', '–', '—', '·', '•', ':']).flat_map(|part| part.split(" - ")).chain(heading);
        let mut topics = labels.filter_map(Topic::of_label).chain(Topic::of_path(url.path()));
        let impersonal = topics.any(|topic| topic != Topic::Privacy);
        let mut personal = BTreeSet::new();
        if impersonal {
            let is_company_page = has_legal_form(title);
            let mut forms = LEGAL_FORM.find_iter(text).map(|form| form.start()).peekable();
            let mut last_form = None;
            for span in email::find(text) {
                while let Some(form) = forms.next_if(|&form| form < span.start) {
                    last_form = Some(form);
                }
                let is_near = last_form.is_some_and(|form| span.start - form <= REACH);
                if (is_company_page || is_near) && !email::is_private_mailbox(&text[span.clone()]) {
                    personal.insert(text[span].to_lowercase());
                }
            }
        }
        Self { impersonal, personal, site: crate::host::site(crate::host::hostname(url)).into() }
    }

    pub(super) fn mask(&self, text: &mut String, medium: Medium) {
        match medium {
            Medium::JsonLd => return json_ld::mask(text, self),
            Medium::Markup => unescape(text),
            Medium::Prose | Medium::Address => {}
        }
        let is_kept = |address: &str| {
            self.impersonal && (email::names_role(address) || self.personal.contains(&address.to_lowercase()))
        };
        let emails: Vec<_> = email::find(text).filter(|span| !is_kept(&text[span.clone()])).collect();
        replace(text, &emails, EMAIL);
        if !self.impersonal {
            let phones = phone::find(text, medium == Medium::Address);
            replace(text, &phones, PHONE);
        }
    }
}

static LEGAL_FORM: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"g?GmbH|GMBH|mbH|AG|SE|KGaA|UG|eG|e\. ?V|Ltd|LTD|Limited|LLC|LLP|PLC|plc|Inc|Corp|Corporation|B\.V|N\.V|S\.A|SARL|S\.r\.l|Stiftung|KdöR|AöR";
    Regex::new(&format!(r"[\w.,)][ \u{{a0}}](?:{forms})(?:$|[^\w-])")).expect("the pattern is valid")
});

/// Whether the text names a legal person, as `Muster GmbH` does.
fn has_legal_form(text: &str) -> bool {
    LEGAL_FORM.is_match(text)
}

fn replace(text: &mut String, spans: &[Range<usize>], mask: &str) {
    if spans.is_empty() {
        return;
    }
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for span in spans {
        masked.extend([&text[copied..span.start], mask]);
        copied = span.end;
    }
    *text = masked + &text[copied..];
}

/// Undoes the character references and JSON escapes that hide a contact's letters from a search.
fn unescape(text: &mut String) {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"&#([0-9]{2,7});?|(?:&#[xX]|\\u)0*([0-9a-fA-F]{2});?|&commat;|&nbsp;")
            .expect("the pattern is valid")
    });
    let plain = ESCAPE.replace_all(text, |found: &Captures<'_>| {
        let code = match (found.get(1), found.get(2)) {
            (Some(decimal), _) => decimal.as_str().parse().ok(),
            (_, Some(hex)) if found[0].ends_with(';') || found[0].len() == 6 => {
                u8::from_str_radix(hex.as_str(), 16).ok()
            }
            (_, Some(_)) => None,
            _ => Some(if &found[0] == "&nbsp;" { 0xa0 } else { b'@' }),
        };
        let code = code.filter(|code| code.is_ascii_alphanumeric() || b"@.+-_:\xa0".contains(code));
        code.map_or_else(|| found[0].to_owned(), |code| char::from(code).into())
    });
    if let Cow::Owned(plain) = plain {
        *text = plain;
    }
}
