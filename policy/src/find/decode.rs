//! Undoes the notations in which a page can hold a name.

use std::borrow::Cow;
use std::sync::LazyLock;

use html5gum::{DefaultEmitter, State, Token, Tokenizer};
use regex::{Captures, Regex};

/// The text of a page, and after it the values of its attributes and its comments, each on a line.
pub(super) fn html(source: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut rest) = (Vec::new(), Vec::new());
    let mut aside = |bytes: &[u8]| rest.extend([b"\n", bytes].concat());
    for token in Tokenizer::new_with_emitter(source, emitter).flatten() {
        match token {
            Token::String(string) => text.extend_from_slice(&string),
            Token::StartTag(tag) => {
                text.extend(gap(&tag.name));
                tag.attributes.values().for_each(|value| aside(value));
            }
            Token::EndTag(tag) => text.extend(gap(&tag.name)),
            Token::Comment(comment) => aside(&comment),
            _ => {}
        }
    }
    String::from_utf8_lossy(&[text, rest].concat()).into_owned()
}

/// What a tag puts between the words around it.
fn gap(tag: &[u8]) -> Option<u8> {
    match tag {
        b"a" | b"b" | b"em" | b"i" | b"span" | b"strong" | b"u" | b"wbr" => None,
        _ => Some(b'\n'),
    }
}

/// The values of JSON, each on a line. Unlike a parser this keeps their order, in which the parts
/// of an address follow each other, and reads the broken JSON that sites publish.
pub(super) fn json_values(json: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)"((?:[^"\\]|\\.)*)"?(\s*:)?|[^\s"{}\[\],:]+"#).expect("it is valid")
    });
    let values = TOKEN.captures_iter(json).filter(|token| token.get(2).is_none());
    let lines = values.map(|token| token.get(1).unwrap_or(token.get_match()).as_str());
    Vec::from_iter(lines).join("\n")
}

/// Undoes JSON's escapes, character references, percent-encoding and Punycode. Any field can have
/// any of them: a script in HTML, a reference in JSON-LD, an address in text.
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let json = r#"(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]"#;
        // The `&` of a reference is often escaped once more.
        let reference = r"(?:&|\\u0026)(?:amp;)?#?[0-9a-zA-Z]{2,32};?";
        let address = "(?:%(?:25)?[0-9a-fA-F]{2})+|xn--[0-9a-z-]{1,59}";
        Regex::new(&format!("{reference}|{json}|{address}")).expect("it is valid")
    });
    ESCAPES.replace_all(text, |escape: &Captures<'_>| {
        meaning(&escape[0]).unwrap_or_else(|| escape[0].into())
    })
}

fn meaning(escape: &str) -> Option<String> {
    match escape.as_bytes()[0] {
        b'\\' if escape.starts_with(r"\u0026") && !escape[1..].contains('\\') => {
            meaning(&escape.replacen(r"\u0026", "&", 1))
        }
        b'\\' => serde_json::from_str(&format!("\"{escape}\"")).ok(),
        b'&' => Some(reference(&reference(escape))),
        b'%' => {
            let once = Vec::from_iter(percent_encoding::percent_decode_str(escape));
            let bytes = Vec::from_iter(percent_encoding::percent_decode(&once));
            // Older sites write `%FC` for `ü`.
            let legacy = || encoding_rs::WINDOWS_1252.decode_without_bom_handling(&bytes).0;
            Some(str::from_utf8(&bytes).map_or_else(|_| legacy().into(), Into::into))
        }
        _ => idna::punycode::decode_to_string(&escape["xn--".len()..]),
    }
}

fn reference(written: &str) -> String {
    let mut tokens = Tokenizer::new(written);
    tokens.set_state(State::RcData);
    let text = |token| if let Token::String(text) = token { text.to_vec() } else { Vec::new() };
    String::from_utf8_lossy(&Vec::from_iter(tokens.flatten().flat_map(text))).into_owned()
}
