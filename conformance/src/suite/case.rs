//! The format of a case file, version 1.

use std::fmt;

use anyhow::{Context, bail, ensure};
use knigge_policy::{Profile, Token};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use url::Url;

use super::content::Content;
use super::engine::OwnEngine;
use super::scenario::{Header, Kept, Route, Step};

/// The origin of an address that is only a path.
pub const HOME: &str = "https://example.com";

/// The page that a case's `headers`, `html` and `page` speak of.
pub const PAGE: &str = "/dir/page.html";

/// A score of its own.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    #[strum(to_string = "RFC 9309")]
    Rfc9309,
    #[strum(to_string = "Other signals")]
    Signals,
    #[strum(to_string = "The presets' promises")]
    Promises,
    #[default]
    #[strum(to_string = "Own requirements")]
    Own,
}

/// The keywords of RFC 2119, weakest first. A MAY case records a choice and never fails, so an
/// input that its source leaves open is one too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "UPPERCASE", try_from = "String")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    May,
    Should,
    Must,
}

impl TryFrom<String> for Level {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_ascii_uppercase().as_str() {
            "MUST" | "MUST NOT" => Ok(Self::Must),
            "SHOULD" | "SHOULD NOT" => Ok(Self::Should),
            "MAY" => Ok(Self::May),
            _ => Err(format!("{text:?} is no level: write MUST, SHOULD or MAY")),
        }
    }
}

/// Whom a requirement addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Binds {
    #[default]
    Crawlers,
    Servers,
}

/// One clause of a standard, or one promise.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub id: String,
    #[serde(default)]
    pub class: Class,
    pub level: Level,
    #[serde(default)]
    pub source: String,
    pub text: String,
    #[serde(default)]
    pub binds: Binds,
}

/// One input and its expected result.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub id: String,
    pub clause: String,
    pub level: Level,
    pub why: String,
    #[serde(default = "default_agent")]
    pub agent: String,
    pub robots: Option<Content>,
    #[serde(default)]
    pub allow: Vec<Address>,
    #[serde(default)]
    pub deny: Vec<Address>,
    /// Empty for all of them, unless the file names some.
    #[serde(default)]
    pub presets: Vec<String>,
    #[serde(default)]
    pub profile: toml::Table,
    pub invalid_token: Option<String>,
    pub tdmrep: Option<Content>,
    #[serde(default)]
    pub headers: Vec<Header>,
    pub html: Option<Content>,
    pub page: Option<Kept>,
    #[serde(default)]
    pub serve: Vec<Route>,
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The name of the file that holds the case.
    #[serde(skip)]
    pub file: String,
    /// The case as that file writes it.
    #[serde(skip)]
    pub source: String,
}

fn default_agent() -> String {
    "ExampleBot".into()
}

impl Case {
    /// Whether a program that only knows a file, an agent and a URL can answer it.
    pub fn is_for_parsers(&self) -> bool {
        let has_site = self.tdmrep.is_some() || !self.serve.is_empty();
        self.presets.is_empty()
            && self.profile.is_empty()
            && !has_site
            && !self.expects_more_than_answers()
    }

    fn expects_more_than_answers(&self) -> bool {
        self.page.is_some() || !self.steps.is_empty() || self.invalid_token.is_some()
    }

    /// The presets under which a scenario is played.
    pub fn presets(&self) -> Vec<&str> {
        match &self.presets[..] {
            [] => Profile::presets().map(|name| name as &str).collect(),
            names => names.iter().map(String::as_str).collect(),
        }
    }

    /// Each address, and whether it is expected to be allowed.
    pub fn questions(&self) -> impl Iterator<Item = (&Address, bool)> {
        self.deny.iter().map(|url| (url, false)).chain(self.allow.iter().map(|url| (url, true)))
    }

    pub fn validate(&self) -> anyhow::Result<()> {
        check_id(&self.id)?;
        self.agent.parse::<Token>()?;
        let expects = self.questions().next().is_some() || self.expects_more_than_answers();
        ensure!(expects, "it expects nothing: give `allow`, `deny`, `page` or `steps`");
        ensure!(self.robots.is_some() || !self.is_for_parsers(), "it has no `robots`");
        let has_page = self.html.is_some() || !self.headers.is_empty();
        ensure!(
            !has_page || self.page.is_some() || !self.steps.is_empty(),
            "`html` and `headers` need `page`"
        );
        ensure!(self.page != Some(Kept::default()), "`page` expects nothing");
        for preset in self.presets() {
            if !self.profile.is_empty() || !Profile::presets().any(|name| name == preset) {
                OwnEngine::default()
                    .start(preset, &self.agent, self)
                    .context("in the profile that it asks for")?;
            }
        }
        if let Some(route) =
            self.serve.iter().find(|route| !(100..600).contains(&route.status.unwrap_or(200)))
        {
            bail!("the `status` of {} must be 100 to 599", route.url);
        }
        for (index, step) in self.steps.iter().enumerate() {
            step.validate().with_context(|| format!("step {}", index + 1))?;
        }
        if let Some(both) = self.allow.iter().find(|url| self.deny.contains(url)) {
            bail!("{both} is in both `allow` and `deny`");
        }
        Ok(())
    }
}

/// An id also names a file and an anchor in a page.
pub fn check_id(id: &str) -> anyhow::Result<()> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure!(
        is_plain && (1..=100).contains(&id.len()),
        "an id is 1 to 100 letters, digits, `-`, `_` and `.`"
    );
    Ok(())
}

/// An http or https URL, or a path on `https://example.com`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Address {
    /// A parser gets this, since normalising it is part of what is tested.
    pub written: String,
    pub url: Url,
}

impl TryFrom<String> for Address {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        let written = if text.starts_with('/') { format!("{HOME}{text}") } else { text };
        let url = Url::parse(&written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|_| !written.contains(char::is_control));
        let url = url.with_context(|| {
            format!("{written:?} is neither an http(s) URL nor a path that starts with /")
        })?;
        Ok(Self { written, url })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
