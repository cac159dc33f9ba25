//! A slow, obvious reading of robots.txt, which shares no code with the library.

use knigge_policy::profile::Groups;
use knigge_policy::{Code, Reading, Url};

#[derive(Debug, Clone)]
pub struct Group {
    pub agents: Vec<&'static str>,
    /// Whether it is an Allow, and its value.
    pub rules: Vec<(bool, String)>,
    /// Whether Cloudflare's markers stand around it.
    pub is_managed: bool,
}

struct Rule {
    line: u32,
    allows: bool,
    pattern: Vec<u8>,
    is_repaired: bool,
    is_cloudflares: bool,
    agents: Vec<&'static str>,
}

/// A file for `https://example.com`, as ExampleBot reads it.
pub struct File {
    pub text: String,
    rules: Vec<Rule>,
}

pub const OWN: &str = "examplebot";
pub const LIST: &str = "Other, ExampleBot";

impl File {
    pub fn new(groups: &[Group]) -> Self {
        let (mut lines, mut rules) = (Vec::new(), Vec::new());
        for group in groups {
            lines.push(format!(
                "# {} Cloudflare Managed content",
                if group.is_managed { "BEGIN" } else { "END" }
            ));
            lines.extend(group.agents.iter().map(|agent| format!("User-agent: {agent}")));
            for (allows, value) in &group.rules {
                lines.push(format!("{}: {value}", if *allows { "Allow" } else { "Disallow" }));
                let value = value.trim();
                let is_repaired = !value.starts_with(['/', '*']);
                let pattern = match value.strip_prefix("https://example.com") {
                    _ if value.is_empty()
                        || is_repaired && *allows
                        || value.starts_with("http:") =>
                    {
                        continue;
                    }
                    Some(path) => path.to_owned(),
                    None if is_repaired => format!("/{value}"),
                    None => value.to_owned(),
                };
                rules.push(Rule {
                    line: lines.len() as u32,
                    allows: *allows,
                    pattern: spell(&pattern, true),
                    is_repaired,
                    is_cloudflares: group.is_managed && *allows && value == "/",
                    agents: group.agents.clone(),
                });
            }
        }
        Self { text: lines.join("\n"), rules }
    }

    /// The code and the deciding line.
    pub fn answer(&self, url: &Url, reading: Reading, groups: Groups) -> (Code, Option<u32>) {
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = spell(&format!("{}{query}", url.path()), false);
        let matching: Vec<_> =
            self.rules.iter().filter(|rule| matches(&rule.pattern, &target, 0)).collect();
        let best = |agents: &[&str], is_cautious: bool| {
            let counts =
                |rule: &Rule| if is_cautious { !rule.is_cloudflares } else { !rule.is_repaired };
            let binds = |rule: &Rule| rule.agents.iter().any(|agent| agents.contains(agent));
            // Of equal rules `max_by_key` gives the last that it meets.
            let rules = matching.iter().rev().filter(|rule| counts(rule) && binds(rule));
            rules.max_by_key(|rule| (rule.pattern.len(), rule.allows))
        };
        let chosen = if self.text.contains(&format!("User-agent: {OWN}")) { OWN } else { "*" };
        let second = if groups == Groups::OwnAndAny { "*" } else { chosen };
        let mut refusals = vec![
            (best(&[chosen], false), Code::RobotsDisallow),
            (best(&[second], false), Code::RobotsAnyGroup),
        ];
        if reading == Reading::Cautious {
            for rule in [best(&[chosen], true), best(&[second], true)] {
                let is_repaired = rule.is_some_and(|rule| rule.is_repaired);
                refusals.push((
                    rule,
                    if is_repaired { Code::RobotsRepairedRule } else { Code::RobotsManagedTie },
                ));
            }
            refusals.push((best(&[OWN, LIST], true), Code::RobotsAgentList));
        }
        let refusal = refusals
            .into_iter()
            .find_map(|(rule, code)| Some((code, Some(rule.filter(|rule| !rule.allows)?.line))));
        let permission = best(&[chosen], false).map(|rule| (Code::RobotsAllow, Some(rule.line)));
        refusal.or(permission).unwrap_or((Code::RobotsNoMatch, None))
    }
}

/// RFC 9309 2.2.2, with the sets of RFC 3986 2.2 and 2.3.
fn spell(text: &str, is_pattern: bool) -> Vec<u8> {
    let (bytes, mut spelt, mut at) = (text.as_bytes(), Vec::new(), 0);
    while at < bytes.len() {
        let digits =
            text.get(at + 1..at + 3).filter(|digits| bytes[at] == b'%' && !digits.starts_with('+'));
        let escape = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let byte = escape.unwrap_or(bytes[at]);
        let is_operator = is_pattern && (byte == b'*' || byte == b'$' && at + 1 == bytes.len());
        let is_bare = byte.is_ascii_alphanumeric()
            || b"-._~".contains(&byte)
            || b":/'".contains(&byte) && spelt.contains(&b'?')
            || escape.is_none() && (is_operator || b":/?[]@!&'()+,;=%".contains(&byte));
        spelt.extend(if is_bare { vec![byte] } else { format!("%{byte:02X}").into_bytes() });
        at += if escape.is_some() { 3 } else { 1 };
    }
    spelt
}

/// Tries every length for every star.
fn matches(pattern: &[u8], target: &[u8], at: usize) -> bool {
    let next = |byte: u8, rest| target.get(at) == Some(&byte) && matches(rest, target, at + 1);
    let in_query = || target[..at].contains(&b'?');
    match pattern {
        [] => true,
        [b'$'] => at == target.len(),
        [b'*', rest @ ..] => (at..=target.len()).any(|at| matches(rest, target, at)),
        [b'%', b'2', b'F', rest @ ..] if in_query() => next(b'/', rest),
        [b'%', b'3', b'A', rest @ ..] if in_query() => next(b':', rest),
        [b'%', b'2', b'7', rest @ ..] if in_query() => next(b'\'', rest),
        [byte, rest @ ..] => next(*byte, rest),
    }
}
