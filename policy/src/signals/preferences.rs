//! Grants and refusals of purposes, with the statements behind them.

use nom::bytes::complete::take_while1;
use nom::character::complete::{one_of, space0};
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, separated_pair};
use nom::{IResult, Parser};
use serde::{Deserialize, Serialize};

use crate::profile::{Purpose, Reading};
use crate::reason::{Code, Reason, Source};
use crate::robots::Key;

/// In the order of [`Stances`].
pub(crate) const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

/// What a site says of one purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    /// A statement grants it, and none refuses it.
    Granted,
    /// A statement refuses it.
    Refused,
    /// Nothing is said, which is not a grant.
    Unstated,
}

impl Permission {
    /// The name used in logs and JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn is_refused(self) -> bool {
        self == Self::Refused
    }
}

/// What one statement says of one purpose. Of two at the same scope, the later variant wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stance {
    #[default]
    Silent,
    Grants,
    /// Refuses through a broader or older key.
    Implies,
    Misspells,
    Refuses,
}

impl Stance {
    pub(crate) fn is_refusal(self) -> bool {
        self > Self::Grants
    }
}

/// What one statement says of each purpose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stances([Stance; PURPOSES.len()]);

impl Stances {
    pub(crate) fn of(self, purpose: Purpose) -> Stance {
        self.0[purpose as usize]
    }

    pub(crate) fn raise(&mut self, purpose: Purpose, stance: Stance) {
        self.0[purpose as usize] = self.of(purpose).max(stance);
    }
}

/// What tells Content-Signal and Content-Usage apart.
#[derive(Debug)]
pub(crate) struct Dialect {
    pub(crate) header: &'static str,
    /// Of its lines in robots.txt.
    pub(crate) key: Key,
    pub(crate) read: fn(&str, Reading) -> Stances,
    pub(crate) granted: Code,
    pub(crate) refused: Code,
    /// Whether a line is a rule of robots.txt: it ends a run of `User-agent` lines, and only the
    /// longest path counts.
    pub(crate) is_rule: bool,
}

impl Dialect {
    pub(crate) fn code(&self, stance: Stance) -> Code {
        match stance {
            Stance::Silent | Stance::Grants => self.granted,
            Stance::Implies => Code::ImpliedRefusal,
            Stance::Misspells => Code::MisspeltRefusal,
            Stance::Refuses => self.refused,
        }
    }

    pub(crate) fn read_header(&self, value: &str, reading: Reading) -> Preferences {
        let stances = (self.read)(value, reading);
        let mut preferences = Preferences::default();
        for purpose in PURPOSES.into_iter().filter(|&purpose| stances.of(purpose) != Stance::Silent)
        {
            let stance = stances.of(purpose);
            let reason = Reason::new(self.code(stance))
                .quoting(Source::Header, format!("{}: {value}", self.header));
            preferences.add(purpose, stance.is_refusal(), reason);
        }
        preferences
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Claim {
    purpose: Purpose,
    refuses: bool,
    reason: Reason,
}

/// What a signal says of each purpose for one address, and why. A refusal beats a grant.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Preferences(Vec<Claim>);

impl Preferences {
    /// Whether the purpose is granted, refused or not spoken of.
    pub fn permission(&self, purpose: Purpose) -> Permission {
        let standing =
            self.0.iter().filter(|claim| claim.purpose == purpose && !claim.reason.is_overruled());
        match standing.map(|claim| claim.refuses).max() {
            Some(true) => Permission::Refused,
            Some(false) => Permission::Granted,
            None => Permission::Unstated,
        }
    }

    /// The statements, refusals first. One that lost a conflict is marked as overruled.
    pub fn reasons(&self) -> Vec<Reason> {
        let mut claims: Vec<_> = self.0.iter().map(|claim| (self.has_lost(claim), claim)).collect();
        claims.sort_by_key(|(lost, claim)| (*lost, !claim.refuses));
        let mut reasons = Vec::new();
        for (lost, claim) in claims {
            let reason = if lost { claim.reason.clone().overruled() } else { claim.reason.clone() };
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons
    }

    fn has_lost(&self, claim: &Claim) -> bool {
        claim.reason.is_overruled()
            || (!claim.refuses && self.permission(claim.purpose) == Permission::Refused)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, purpose: Purpose, refuses: bool, reason: Reason) {
        self.0.push(Claim { purpose, refuses, reason });
    }

    /// The statements that refuse the purpose, and stand.
    pub(crate) fn refusing(&self, purpose: Purpose) -> impl Iterator<Item = Reason> {
        let claims = self.0.iter().filter(move |claim| claim.purpose == purpose && claim.refuses);
        claims.map(|claim| claim.reason.clone()).filter(|reason| !reason.is_overruled())
    }

    /// The refusals that stand, without any grant.
    pub(crate) fn into_refusals(mut self) -> Self {
        self.0.retain(|claim| claim.refuses && !claim.reason.is_overruled());
        self
    }

    pub(crate) fn merge(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }
}

/// The keys that a list refuses, however it is spelt, in lower case and without `-` and `_`.
pub(super) fn refused_keys(list: &str) -> impl Iterator<Item = String> {
    let mut rest = list;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(|c| !is_word(c));
            if rest.is_empty() {
                return None;
            }
            let pair = loose_pair(rest).ok().filter(|(_, (_, value))| super::means_no(value));
            rest = rest.trim_start_matches(is_word);
            if let Some((_, (key, _))) = pair {
                return Some(key.replace(['-', '_'], "").to_ascii_lowercase());
            }
        }
    })
}

fn loose_pair(text: &str) -> IResult<&str, (&str, &str)> {
    let quote = || opt(one_of("\"'“”"));
    let equals = (quote(), delimited(space0, one_of("=:"), space0));
    separated_pair(take_while1(is_word), equals, preceded(quote(), take_while1(is_word)))
        .parse(text)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '?')
}

/// The purpose that a key from [`refused_keys`] names in either vocabulary, since owners mix them
/// up.
pub(super) fn purpose_of(key: &str) -> Option<Purpose> {
    match key {
        "search" => Some(Purpose::Search),
        "aiinput" | "inputai" | "aiuse" => Some(Purpose::AiInput),
        "aitrain" | "trainai" | "aitraining" => Some(Purpose::AiTrain),
        _ => None,
    }
}
