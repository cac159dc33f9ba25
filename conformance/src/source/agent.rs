//! Whose requests are asked about: a name in the User-Agent.

use anyhow::ensure;
use knigge_policy::Token;

#[derive(Debug, Clone)]
pub struct Agent(String);

impl Agent {
    /// Takes a name as it stands in a User-Agent, with or without its version.
    pub fn new(text: &str) -> anyhow::Result<Self> {
        let name = text.trim().split('/').next().unwrap_or_default();
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.bytes().all(is_in_name),
            "{text:?} is not a crawler's name: give one word of its User-Agent, such as ExampleBot"
        );
        Ok(Self(name.into()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// A group in robots.txt names a bot up to its first digit (RFC 9309 2.2.1).
    pub fn token(&self) -> Result<Token, knigge_policy::Error> {
        self.0.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default().parse()
    }

    /// Whether a User-Agent has the name as a word of its own. `ExampleBot-News` is another
    /// crawler, and so is one that links to `example.org/examplebot` or is "like ExampleBot".
    pub fn is_named_by(&self, user_agent: &[u8]) -> bool {
        self.occurrences(user_agent).any(|start| {
            let (before, after) = (&user_agent[..start], &user_agent[start + self.0.len()..]);
            let is_joined = |byte: &u8| is_in_name(*byte) || b"/.@=".contains(byte);
            let is_likeness =
                before.len() >= 5 && before[start - 5..].eq_ignore_ascii_case(b"like ");
            let goes_on = match after {
                [b'.', next, ..] => next.is_ascii_alphabetic(),
                [next, ..] => is_in_name(*next) || *next == b'@',
                [] => false,
            };
            !before.last().is_some_and(is_joined) && !is_likeness && !goes_on
        })
    }

    /// Whether a line that cannot be read may be one of this crawler's.
    pub fn is_mentioned_in(&self, line: &[u8]) -> bool {
        self.occurrences(line).next().is_some()
    }

    fn occurrences<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let name = self.0.as_bytes();
        let is_name = move |start: &usize| {
            text.get(*start..start + name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        let first = name[0];
        memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text)
            .filter(is_name)
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_as_a_word_of_its_own() {
        let agent = Agent::new("ExampleBot/2.1").unwrap();
        for (user_agent, is_named) in [
            ("ExampleBot", true),
            ("examplebot/1.0 (+https://example.org/bot)", true),
            ("Mozilla/5.0 (KHTML, like Gecko; compatible; ExampleBot/1.0)", true),
            ("Sent by ExampleBot.", true),
            ("ExampleBot-News/1.0", false),
            ("NotExampleBot/1.0", false),
            ("ExampleBot2", false),
            ("Other/1.0 (like ExampleBot)", false),
            ("Other/1.0 (+https://example.org/examplebot)", false),
            ("Other/1.0 (examplebot@example.org; examplebot.example)", false),
        ] {
            assert_eq!(agent.is_named_by(user_agent.as_bytes()), is_named, "{user_agent}");
        }
        assert_eq!(Agent::new("AB12bot").unwrap().token().unwrap().as_str(), "AB");
        assert!(["", "Example Bot", "1bot"].iter().all(|name| Agent::new(name).is_err()));
    }
}
