//! Telling a new page from an old one at a new address, as a session's id or a calendar makes them.

use url::Url;

use crate::base::host;

/// FNV-1a. A site that forges a collision only has fewer of its own pages counted.
const START: u64 = 0xcbf2_9ce4_8422_2325;
const PRIME: u64 = 0x0100_0000_01b3;

/// Takes in a page's title and visible text.
#[derive(Debug, Default)]
pub(super) struct Fingerprint {
    all_words: u64,
    /// Of the words that hold no digit.
    plain_words: u64,
}

impl Fingerprint {
    pub(super) fn push(&mut self, text: &[u8]) {
        for word in text.split(|&byte| byte <= b' ').filter(|word| !word.is_empty()) {
            let digest = digest(word);
            self.all_words = mix(self.all_words, digest);
            if !word.iter().any(u8::is_ascii_digit) {
                self.plain_words = mix(self.plain_words, digest);
            }
        }
    }

    pub(super) fn all_words(&self) -> u64 {
        self.all_words
    }

    /// Under an address with parameters or a date, pages that differ in numbers alone are one page.
    pub(super) fn finish(&self, url: &Url) -> u64 {
        let words = if is_generated(url) { self.plain_words } else { self.all_words };
        mix(words, digest(host::hostname(url).as_bytes()))
    }
}

/// What is left of an address with parameters or a date without them.
pub(crate) fn shape(url: &Url) -> Option<u64> {
    let path = url.path().split(';').next().filter(|_| is_generated(url))?;
    let has_date = has_date(url);
    let kept = path.bytes().filter(|byte| !(has_date && byte.is_ascii_digit()));
    Some(digest(&Vec::from_iter(host::origin(url).bytes().chain(kept))))
}

fn is_generated(url: &Url) -> bool {
    url.query().is_some() || url.path().contains(';') || has_date(url)
}

pub(super) fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(START, |state, &byte| (state ^ u64::from(byte)).wrapping_mul(PRIME))
}

/// The same for longer texts, eight bytes at a time.
pub(super) fn quick_digest(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    words.iter().fold(digest(rest), |state, word| mix(state, u64::from_le_bytes(*word)))
}

pub(super) fn mix(state: u64, digest: u64) -> u64 {
    (state.rotate_left(29) ^ digest).wrapping_mul(PRIME)
}

/// As in `/2027/01` or `/day-2027-1-5`.
fn has_date(url: &Url) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = url.path().split(['/', '-', '_', '.']);
    parts.clone().zip(parts.skip(1)).any(|(year, month)| {
        year.len() == 4 && matches!(month.len(), 1 | 2) && is_number(year) && is_number(month)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(address: &str, text: &str) -> u64 {
        let mut fingerprint = Fingerprint::default();
        fingerprint.push(text.as_bytes());
        fingerprint.finish(&format!("https://{address}").parse().unwrap())
    }

    #[test]
    fn a_page_is_its_words_on_its_host() {
        assert_eq!(of("a.example/1", "Green tea"), of("a.example/s/x7/1", " Green\n tea "));
        assert_eq!(of("a.example/1", "Green tea"), of("a.example/1?sid=x7", "Green tea x7"));
        assert_ne!(of("a.example/1", "Green tea"), of("a.example/1", "tea Green"));
        assert_ne!(of("a.example/1", "Green tea"), of("www.a.example/1", "Green tea"));
    }

    #[test]
    fn addresses_that_differ_in_parameters_or_a_date_have_one_shape() {
        let of = |path: &str| shape(&format!("https://a.example{path}").parse().unwrap());
        assert_eq!((of("/1?s=a"), of("/2027/05/")), (of("/1;s=b"), of("/1999/1/")));
        assert_ne!(of("/1?s=a"), of("/2?s=a"));
        assert_ne!(of("/2027/05/tea"), of("/2027/05/rice"));
        assert_eq!(of("/1"), None);
    }

    #[test]
    fn numbers_count_unless_the_address_has_parameters_or_a_date() {
        let differs = |path: &str| {
            let address = format!("a.example{path}");
            of(&address, "May 2027") != of(&address, "May 2028")
        };
        assert!(["/", "/page/2027", "/12345/6", "/2027/may"].into_iter().all(differs));
        assert!(!["/?m=5", "/p;sid=1", "/2027/05/", "/day-2027-5-1.html"].into_iter().any(differs));
    }
}
