//! Telling a new page from an old one at a new address, as a session's id or a calendar makes them.

use std::hint::select_unpredictable as pick;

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
        let (mut all, mut plain) = (self.all_words, self.plain_words);
        let (mut word, mut is_word, mut is_plain) = (START, false, true);
        // Without a branch for each byte, since no predictor knows where a word ends.
        for &byte in text.trim_ascii().iter().chain(b" ") {
            let (is_space, ends) = (byte <= b' ', (byte <= b' ') & is_word);
            all = pick(ends, mix(all, word), all);
            plain = pick(ends & is_plain, mix(plain, word), plain);
            word = pick(is_space, START, (word ^ u64::from(byte)).wrapping_mul(PRIME));
            (is_word, is_plain) = (!is_space, is_space | is_plain & !byte.is_ascii_digit());
        }
        (self.all_words, self.plain_words) = (all, plain);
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

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(21),
            ..Default::default()
        })]

        /// Tasks keep fingerprints, so the fast loop must give just these.
        #[test]
        fn it_mixes_the_digest_of_each_word(text in "[ \\n\\x01ab1ä]{0,30}") {
            let mut fingerprint = Fingerprint::default();
            fingerprint.push(text.as_bytes());
            let words = text.as_bytes().split(|byte| *byte <= b' ').filter(|word| !word.is_empty());
            let plain = words.clone().filter(|word| !word.contains(&b'1'));
            assert_eq!(fingerprint.all_words, words.map(digest).fold(0, mix));
            assert_eq!(fingerprint.plain_words, plain.map(digest).fold(0, mix));
        }
    }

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
