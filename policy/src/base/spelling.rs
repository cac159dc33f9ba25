//! The one spelling that all spellings of an address share (RFC 3986 6.2.2).

use std::borrow::Cow;

use url::Url;

/// Decodes the escapes of unreserved characters, and writes the others in capitals. [`Url`] has
/// done the rest: the case of scheme and host, and dot segments.
pub(crate) fn normal(url: &Url) -> Cow<'_, str> {
    let text = url.as_str();
    text.contains('%').then(|| respell(text)).flatten().map_or(text.into(), Into::into)
}

/// `None` if a `%` starts no escape. That is no URI, and decoding could make another address of it.
fn respell(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut normal = parts.next()?.to_owned();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        let value =
            digits.chars().try_fold(0, |sum, digit| Some(sum * 16 + digit.to_digit(16)?))?;
        match char::from_u32(value)? {
            bare @ ('a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '.' | '_' | '~') => normal.push(bare),
            _ => normal.extend(['%'].into_iter().chain(digits.to_ascii_uppercase().chars())),
        }
        normal.push_str(rest);
    }
    Some(normal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_rfc_calls_equivalent_is_respelt() {
        for (path, expected) in [
            ("/%7esmith/%41%2d%5F%30?%61=%7E", "/~smith/A-_0?a=~"),
            ("/a%2fb%3a?c%3d%c3%a4", "/a%2Fb%3A?c%3D%C3%A4"),
            ("/%257e", "/%257e"),
            ("/A/./b/%2e%2E/c", "/A/c"),
            ("/%%32%46", "/%%32%46"),
            ("/%7e%+1", "/%7e%+1"),
            ("/%7e%", "/%7e%"),
        ] {
            let url = format!("HTTP://A.example:80{path}").parse().unwrap();
            assert_eq!(normal(&url), format!("http://a.example{expected}"));
        }
    }
}
