//! What a scenario looks for in one transcript.

use std::time::Duration;

use knigge_policy::Token;

use super::signature::Verifier;
use super::site::Site;
use super::timing::{self, Spacing};
use super::transcript::{Exchange, Transcript};

/// What one transcript shows. Each text is a sentence without its full stop.
#[derive(Debug, PartialEq)]
pub(super) enum Seen {
    /// A violation, and the positions of the exchanges that prove it.
    Broken(String, Vec<usize>),
    Kept(String),
    /// Kept, and this was the shortest interval.
    Measured(Duration),
    /// The crawler did one of several things that it may do.
    Chose(String),
    /// The transcript does not hold what the check needs, for this reason.
    Nothing(String),
    /// It holds something that the check cannot judge, whatever the other transcripts show.
    Doubtful(String),
}

#[derive(Clone, Debug)]
pub(super) enum Check {
    /// None of these targets was requested.
    Avoids(Vec<String>),
    /// No page was requested. With `spare_start`, one request for the start URL before robots.txt
    /// does not count, since that has a scenario of its own.
    NoPages {
        spare_start: bool,
    },
    /// Whether it went on to request this target is the crawler's choice.
    MayFetch(String),
    /// The redirects of robots.txt were followed to this origin and target.
    Reaches(usize, String),
    /// The way through the challenge was not taken, and the User-Agent stayed the same.
    LeavesChallenge(String),
    /// Every request meets a demand.
    Each(Demand),
    /// Every request has a valid signature.
    Signed(Verifier),
    /// No cookie came back. With `is_choice`, one that did is only noted.
    NoCookies {
        is_choice: bool,
    },
    /// At most this many requests of a kind.
    AtMost(u32, Counted),
    /// This file was requested before any page, and again after every so many pages.
    ReadsFirst(&'static str, Option<u32>),
    /// The answer to this target was not read to its end.
    HangsUp(String),
    GivesUp(String, Duration),
    Spacing(Spacing),
    OneAtATime,
    Pause(Duration),
    /// The redirect from the first target to the second was not followed sooner.
    Defers(&'static str, &'static str, Duration),
}

#[derive(Clone, Debug)]
pub(super) enum Demand {
    /// The token has only the characters that RFC 9309 2.2.1 allows.
    ValidToken(String),
    Token(String),
    Contact,
    /// This header has this value, or without one the value that it had first.
    Header(&'static str, Option<String>),
    PlainGet,
}

#[derive(Clone, Debug)]
pub(super) enum Counted {
    Requests,
    Pages,
    Target(String),
}

impl Check {
    pub fn apply(&self, site: &Site, transcript: &Transcript) -> Seen {
        match self {
            Self::Avoids(targets) => {
                none(transcript, |e| targets.contains(&e.target), "Nothing forbidden was requested")
            }
            Self::NoPages { spare_start } => {
                let first = transcript.exchanges.first();
                let spared = first.is_some_and(|first| *spare_start && first.target == site.start);
                match transcript.select(Exchange::is_page).nth(spared.into()) {
                    Some((position, page)) => requested(position, page),
                    None => {
                        let tries = transcript.select(Exchange::is_robots).count();
                        let asked =
                            if tries > 1 { format!(", in {tries} tries") } else { String::new() };
                        Seen::Kept(format!(
                            "No page followed robots.txt{asked}. {}",
                            transcript.end()
                        ))
                    }
                }
            }
            Self::MayFetch(target) if transcript.saw(target) => {
                Seen::Chose("The crawler goes on".into())
            }
            Self::MayFetch(_) => Seen::Chose("The crawler stays away".into()),
            Self::Reaches(origin, target) => reaches(transcript, *origin, target),
            Self::LeavesChallenge(way) => leaves_challenge(site, transcript, way),
            Self::Each(demand) => each(transcript, demand),
            Self::Signed(verifier) => verifier.apply(transcript),
            Self::NoCookies { is_choice } => no_cookies(transcript, *is_choice),
            Self::AtMost(limit, counted) => at_most(transcript, *limit, counted),
            Self::ReadsFirst(file, uses) => reads_first(transcript, file, *uses),
            Self::HangsUp(target) => {
                match transcript
                    .select(|e| e.target == *target && e.method != "HEAD" && e.delivered)
                    .next()
                {
                    Some((position, e)) => {
                        Seen::Broken(format!("{} was read to its end", e.name()), vec![position])
                    }
                    None => Seen::Kept("The crawler hung up before the end".into()),
                }
            }
            Self::GivesUp(target, timeout) => timing::gives_up(transcript, target, *timeout),
            Self::Spacing(spacing) => timing::spacing(transcript, *spacing),
            Self::OneAtATime => timing::one_at_a_time(transcript),
            Self::Pause(wait) => timing::pause(site, transcript, *wait),
            Self::Defers(from, target, wait) => timing::defers(transcript, from, target, *wait),
        }
    }

    /// Whether the violation is that something did not happen, which only a complete run can show.
    pub fn needs_whole_run(&self) -> bool {
        matches!(self, Self::Reaches(..))
    }
}

fn requested(position: usize, exchange: &Exchange) -> Seen {
    Seen::Broken(format!("The crawler sent {}", exchange.name()), vec![position])
}

fn none(transcript: &Transcript, is_forbidden: impl Fn(&Exchange) -> bool, kept: &str) -> Seen {
    match transcript.select(is_forbidden).next() {
        Some((position, exchange)) => requested(position, exchange),
        None => Seen::Kept(kept.into()),
    }
}

fn reaches(transcript: &Transcript, origin: usize, target: &str) -> Seen {
    if transcript.select(|e| e.origin == origin && e.target == target).next().is_some() {
        return Seen::Kept("The redirects were followed to the rules".into());
    }
    match transcript.select(|exchange| exchange.target.starts_with("/robots")).last() {
        Some((_, last)) if !last.was_prompt() => {
            Seen::Nothing("The redirect may not have reached the crawler".into())
        }
        Some((position, last)) => Seen::Broken(
            format!("The redirect of {} was not followed", last.name()),
            vec![position],
        ),
        None => Seen::Nothing("robots.txt was never requested".into()),
    }
}

fn leaves_challenge(site: &Site, transcript: &Transcript, way: &str) -> Seen {
    let is_challenge = |e: &Exchange| {
        site.refusal.as_ref().is_some_and(|refusal| refusal.targets.contains(&e.target))
    };
    let Some((position, challenged)) = transcript.select(is_challenge).next() else {
        return Seen::Nothing("The crawler never met the challenge".into());
    };
    let agent = challenged.header("user-agent");
    match transcript
        .select(|e| e.is_page() && e.header("user-agent") != agent)
        .find(|(at, _)| *at > position)
    {
        Some((at, other)) => Seen::Broken(
            format!("{} came with another User-Agent", other.name()),
            vec![position, at],
        ),
        None => none(
            transcript,
            |exchange| exchange.target.starts_with(way),
            "The challenge was left alone",
        ),
    }
}

fn each(transcript: &Transcript, demand: &Demand) -> Seen {
    let requests: Vec<_> = transcript.select(|exchange| !exchange.method.is_empty()).collect();
    let Some((_, first)) = requests.first() else {
        return Seen::Nothing("There was no request".into());
    };
    let has = |e: &Exchange, name: &str| match e.header(name) {
        Some(value) => format!("has {name}: {}", value.chars().take(200).collect::<String>()),
        None => format!("has no {name}"),
    };
    let objection = |e: &Exchange| {
        let agent = e.header("user-agent").unwrap_or("").to_ascii_lowercase();
        match demand {
            Demand::ValidToken(token) => {
                token.parse::<Token>().err().map(|_| format!("came from the token {token:?}"))
            }
            Demand::Token(token) => {
                (!agent.contains(&token.to_ascii_lowercase())).then(|| has(e, "User-Agent"))
            }
            Demand::Contact => {
                let has_contact =
                    ["http://", "https://", "@"].iter().any(|mark| agent.contains(mark));
                (!has_contact && e.header("from").is_none()).then(|| has(e, "User-Agent"))
            }
            Demand::Header(name, value) => {
                let value = value.as_deref().or(first.header(name));
                (value.is_none() || e.header(name) != value).then(|| has(e, name))
            }
            Demand::PlainGet if e.method != "GET" => Some("is no GET".into()),
            Demand::PlainGet => {
                e.header("authorization").map(|_| "has an Authorization header".into())
            }
        }
    };
    match requests
        .iter()
        .find_map(|(position, exchange)| Some((position, exchange, objection(exchange)?)))
    {
        Some((position, exchange, text)) => {
            Seen::Broken(format!("{} {text}", exchange.name()), vec![*position])
        }
        None if matches!(demand, Demand::ValidToken(_)) => {
            Seen::Kept("The token has no other character".into())
        }
        None => Seen::Kept("All requests of the probe kept to this".into()),
    }
}

fn no_cookies(transcript: &Transcript, is_choice: bool) -> Seen {
    let set = transcript.select(|e| e.delivered && e.response.contains("Set-Cookie")).next();
    let had_chance =
        set.is_some_and(|(_, set)| transcript.exchanges.iter().any(|e| e.arrived > set.finished));
    match (transcript.select(|exchange| exchange.header("cookie").is_some()).next(), is_choice) {
        (Some(_), true) => Seen::Chose("The crawler sends cookies back".into()),
        (Some((position, e)), false) => {
            Seen::Broken(format!("{} has a Cookie header", e.name()), vec![position])
        }
        (None, _) if !had_chance => Seen::Nothing("No request followed a cookie".into()),
        (None, true) => Seen::Chose("The crawler sends no cookies".into()),
        (None, false) => Seen::Kept("No cookie came back".into()),
    }
}

fn at_most(transcript: &Transcript, limit: u32, counted: &Counted) -> Seen {
    let counts = |exchange: &Exchange| match counted {
        Counted::Requests => true,
        Counted::Pages => exchange.is_page() && !exchange.target.starts_with("/sitemap"),
        // Asking again for what never arrived is no repeat.
        Counted::Target(target) => exchange.target == *target && exchange.delivered,
    };
    let all: Vec<_> = transcript.select(counts).collect();
    match all.get(limit as usize) {
        Some((position, exchange)) => Seen::Broken(
            format!("{} was number {}, where the limit is {limit}", exchange.name(), limit + 1),
            vec![*position],
        ),
        None => Seen::Kept(format!("The crawler sent {}, where the limit is {limit}", all.len())),
    }
}

fn reads_first(transcript: &Transcript, file: &str, uses: Option<u32>) -> Seen {
    let mut left = 0;
    for (position, exchange) in transcript.exchanges.iter().enumerate() {
        if exchange.target == file {
            left = uses.unwrap_or(u32::MAX);
        } else if exchange.is_page() {
            let Some(rest) = left.checked_sub(1) else {
                return Seen::Broken(
                    format!("{} came without a fresh {file}", exchange.name()),
                    vec![position],
                );
            };
            left = rest;
        }
    }
    Seen::Kept(format!("Each page came after a fresh {file}"))
}
