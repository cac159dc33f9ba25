//! The `__usage_ai-training` group of robots.txt (draft-kelley-aipref-training-preference-signal).
//!
//! ```
//! use knigge_policy::signals::training_group::TrainingGroup;
//! use knigge_policy::usage::Permission;
//! use knigge_policy::{Purpose, Reading};
//!
//! let group = TrainingGroup::parse(b"User-agent: __usage_ai-training\nDisallow: /paid/", Reading::Cautious).unwrap();
//! let preferences = group.check(&"https://example.com/paid/a".parse()?);
//! assert_eq!(preferences.permission(Purpose::AiTrain), Permission::Refused);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use url::Url;

use super::Preferences;
use crate::profile::{Purpose, Reading};
use crate::reason::{Code, Reason, Source};
use crate::robots::{self, Fit, Key, Record, Robots, Text};

const AGENT: &str = "__usage_ai-training";

/// The rules that say which paths may train generative models. Only a profile with that
/// purpose takes them to close a path.
#[derive(Debug)]
pub struct TrainingGroup {
    rules: Robots,
    text: Text,
    /// The line that names the group.
    line: u32,
    reading: Reading,
}

impl TrainingGroup {
    /// Reads the group from the bytes of a robots.txt. `None` if there is none: `*` never stands in
    /// for it (4.2).
    pub fn parse(robots_txt: &[u8], reading: Reading) -> Option<Self> {
        let mut line = None;
        robots::for_each_record(robots_txt, |record: Record<'_>| {
            let counts = record.fit != Fit::Loose || reading == Reading::Cautious;
            line = line.or((counts && opens_group(&record)).then_some(record.line));
        });
        let line = line?;
        Some(Self {
            rules: Robots::parse_own_group(robots_txt, AGENT, reading),
            text: Text::new(robots_txt),
            line,
            reading,
        })
    }

    /// What it says of an address. In the cautious reading only an `Allow` that matches is a grant.
    pub fn check(&self, url: &Url) -> Preferences {
        let found = self.rules.check(url);
        let mut preferences = Preferences::default();
        if !found.is_allowed() || found.line().is_some() || self.reading == Reading::Standard {
            let code = match found.code() {
                _ if found.is_allowed() => Code::TrainingGroupYes,
                Code::RobotsDisallow | Code::RobotsTooComplex => Code::TrainingGroupNo,
                _ => Code::MisspeltRefusal,
            };
            let line = found.line().unwrap_or(self.line);
            let reason =
                Reason::new(code).quoting(Source::RobotsTxt, self.text.line(line)).on_line(line);
            preferences.add(Purpose::AiTrain, !found.is_allowed(), reason);
        }
        preferences
    }
}

pub(crate) fn opens_group(record: &Record<'_>) -> bool {
    matches!(record.key, Key::UserAgent) && robots::names_agent(record.value, AGENT)
}
