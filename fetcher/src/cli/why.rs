//! `knigge why`.

use std::process::ExitCode;

use crate::gate::{Gate, Why};
use crate::policy::{Code, Kind, LastAnswer, Next, Reason, Store, host, printable};
use anyhow::Result;
use serde_json::{Value, json};

use super::check::reason_json;
use super::{StateArgs, report};

const TROUBLE: [Code; 5] =
    [Code::NoAnswer, Code::OwnOutage, Code::ServerError, Code::ClientError, Code::Redirect];

/// Say whether a page is stored, which rule decides, how it last answered, and what happens next
///
/// It reads the state alone: nothing is requested, changed or logged.
#[derive(clap::Args)]
pub struct Args {
    /// A page or a sitemap, known or not
    url: String,
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let why = ask(self.state.open()?.gate(), &self.url)?;
        if self.json { report::print_json(&json(&why)) } else { report::print(&text(&why)) }
    }
}

/// An address without a scheme means `https`, unless the state knows it only by `http`.
pub fn ask(gate: &Gate, typed: &str) -> Result<Why> {
    let why = gate.why(&host::parse_url(typed)?)?;
    let has_scheme = typed.trim().to_lowercase().starts_with(&format!("{}://", why.url.scheme()));
    if has_scheme || why.is_known {
        return Ok(why);
    }
    let plain = gate.why(&host::parse_url(&format!("http://{}", typed.trim()))?)?;
    let has_rules = why.outlook.files.is_empty() && !plain.outlook.files.is_empty();
    Ok(if plain.is_known || has_rules { plain } else { why })
}

/// The control file that the address itself is.
fn own_file(why: &Why) -> Option<&LastAnswer> {
    why.outlook.files.iter().find(|file| file.url == why.url && !why.is_known)
}

/// Its own, or if it has none, that of the control file which it waits on.
fn last_answer(why: &Why) -> Option<&LastAnswer> {
    let unreachable = why.outlook.files.iter().find(|file| !file.reasons.is_empty());
    why.answer.as_ref().or(own_file(why)).or(unreachable.filter(|_| why.earlier_answer.is_none()))
}

/// Those that decide why nothing is requested, or less than all is stored.
fn deciding(why: &Why) -> Vec<&Reason> {
    let outlook = &why.outlook;
    let answered = why.answer.iter().flat_map(|answer| &answer.reasons);
    let is_unread = |rule: &&Reason| rule.code() == Code::RobotsNeeded;
    let bars =
        outlook.reasons.iter().filter(|it| outlook.is_allowed != Some(true) && !is_unread(it));
    let is_plain = |it: &&Reason| matches!(it.code(), Code::Fetched | Code::NotModified);
    let is_cut = outlook.kept.is_none_or(|kept| kept.store != Store::Full);
    let cuts = why.review.iter().chain(answered).filter(|it| is_cut && !is_plain(it));
    bars.chain(&why.skipped).chain(cuts).collect()
}

fn distinct<'a>(all: impl Iterator<Item = &'a Reason>) -> Vec<&'a Reason> {
    let mut reasons = Vec::new();
    for reason in all {
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    reasons
}

/// All of them, with the deciding ones first.
fn reasons(why: &Why) -> Vec<&Reason> {
    let answered = why.answer.iter().flat_map(|answer| &answer.reasons);
    let rest = answered.chain(&why.review).chain(&why.outlook.waits).chain(&why.outlook.reasons);
    distinct(deciding(why).into_iter().chain(rest))
}

/// `allowed` is null while a control file is unread. `known` says whether the URL is queued, and
/// `earlier_answer` is the code of an answer too far back in the log. `next.action` is `request`,
/// `reconsider`, `await_resume`, `never`, or `none` if it is not queued. `next.first` is a control
/// file that comes before it.
pub fn json(why: &Why) -> Value {
    let outlook = &why.outlook;
    let list = |reasons: &[Reason]| Vec::from_iter(reasons.iter().map(reason_json));
    let answer = |it: &LastAnswer| {
        let reasons = list(&it.reasons);
        json!({"url": it.url, "at": it.at, "status": it.status, "reasons": reasons})
    };
    let copy = outlook.kept.map(|kept| {
        json!({
            "store": kept.store,
            "index": kept.is_indexed,
            "fetched": why.fetched,
            "seen": kept.seen,
            "expires": kept.expires,
        })
    });
    let is_planned = why.is_known || outlook.next == Next::Never;
    json!({
        "url": why.url,
        "kind": why.kind,
        "now": why.now,
        "known": why.is_known,
        "similar": why.similar,
        "stored": copy.is_some(),
        "copy": copy,
        "original": why.original,
        "allowed": outlook.is_allowed,
        "reasons": Vec::from_iter(reasons(why).into_iter().map(reason_json)),
        "last_answer": last_answer(why).map(answer),
        "earlier_answer": why.earlier_answer,
        "control_files": Vec::from_iter(outlook.files.iter().map(answer)),
        "next": {
            "action": if is_planned { json!(outlook.next) } else { "none".into() },
            "at": outlook.at.filter(|_| is_planned),
            "first": outlook.first.as_ref().filter(|_| is_planned),
            "waits": list(&outlook.waits),
            "text": next(why),
        },
    })
}

pub fn text(why: &Why) -> String {
    let mut next = vec![next(why)];
    next.extend(why.outlook.waits.iter().filter(|_| why.skipped.is_none()).map(Reason::to_string));
    next.extend(why.similar.iter().map(|url| format!("The crawl knows a similar one: {url}")));
    let parts = [
        ("Stored", stored(why)),
        ("Rule", rule(why)),
        ("Last answer", answer(why)),
        ("Next", next),
    ];
    let mut text = format!("{}\n", printable(why.url.as_str()));
    for (label, lines) in parts {
        for (index, line) in lines.iter().enumerate() {
            text += &format!("  {:<13}{}\n", if index == 0 { label } else { "" }, printable(line));
        }
    }
    text
}

fn stored(why: &Why) -> Vec<String> {
    let mut lines = match why.outlook.kept {
        None if why.kind == Kind::Sitemap => vec!["No. A sitemap is only read.".into()],
        None => vec![match &why.original {
            Some(original) => format!("No. The same page is stored as {original}"),
            None => "No.".into(),
        }],
        Some(kept) => {
            let amount =
                if kept.store == Store::Full { "in full" } else { "title and description only" };
            let since = why.fetched.map(|at| format!(", since {at:.0}")).unwrap_or_default();
            let mut lines = vec![format!("Yes, {amount}{since}.")];
            if why.fetched.is_none_or(|fetched| fetched < kept.seen) {
                lines.push(format!("It was last confirmed at {:.0}.", kept.seen));
            }
            lines.extend((!kept.is_indexed).then(|| "A search index may not have it.".into()));
            lines.push(match kept.expires > why.now {
                true => format!("It is kept until {:.0}, unless it is seen again.", kept.expires),
                false => format!("It expired at {:.0}. Run `knigge purge`.", kept.expires),
            });
            lines
        }
    };
    lines.extend(why.review.iter().map(|reason| format!("Since its last answer: {reason}")));
    lines
}

fn rule(why: &Why) -> Vec<String> {
    // What the server answered stands under its own heading, unless a rule has judged it.
    let is_rule = |it: &&Reason| {
        why.outlook.reasons.contains(it) || it.until().is_none() && !TROUBLE.contains(&it.code())
    };
    let rules = distinct(deciding(why).into_iter().filter(is_rule).chain(&why.outlook.reasons));
    let sentence = |reason: &Reason| match reason.code() {
        Code::RobotsNeeded if !why.is_known => "No current robots.txt is known here.".into(),
        _ => reason.to_string(),
    };
    let mut lines = Vec::from_iter(rules.into_iter().map(sentence));
    let has_copy = |file: &&LastAnswer| file.reasons.is_empty();
    let copies = why.outlook.files.iter().take(1).filter(has_copy);
    lines.extend(copies.map(|file| format!("{} was last checked at {:.0}.", file.url, file.at)));
    lines
}

fn answer(why: &Why) -> Vec<String> {
    let Some(answer) = last_answer(why) else {
        return vec![match why.earlier_answer {
            Some(code) => format!("{}. The details are far back in the log.", code.sentence()),
            None => "None is on record.".into(),
        }];
    };
    let status = answer.status.map_or("No status".into(), |status| format!("Status {status}"));
    let file = if answer.url == why.url { String::new() } else { format!(", for {}", answer.url) };
    let first = format!("{status} at {:.0}{file}.", answer.at);
    [first].into_iter().chain(answer.reasons.iter().map(Reason::to_string)).collect()
}

fn next(why: &Why) -> String {
    let outlook = &why.outlook;
    let when = match outlook.at.filter(|at| *at > why.now) {
        Some(at) => format!("at {at:.0} at the earliest"),
        None => "as soon as a crawl gets to it".into(),
    };
    let has = |code| outlook.reasons.iter().any(|reason| reason.code() == code);
    let unseen = match why.skipped {
        Some(_) => "Nothing: links do not put it in the queue.",
        None => {
            "Nothing: no seed, sitemap, redirect or followed link within --scope has queued it."
        }
    };
    match (outlook.next, &outlook.first) {
        // What had led to it is erased.
        _ if has(Code::OptedOut) || has(Code::PageErased) => {
            "Nothing: it is never requested.".into()
        }
        _ if has(Code::PageRestricted) => "Nothing, until `knigge restrict --lift`.".into(),
        _ if own_file(why).is_some() => {
            "It is a control file, and is read again when a page needs a current copy.".into()
        }
        (Next::Never | Next::Reconsider, _) if !why.is_known => {
            format!("{unseen} It would be refused.")
        }
        _ if !why.is_known => format!("{unseen} `knigge recrawl` would."),
        (Next::Never, _) => "Nothing: it is not requested.".into(),
        (Next::AwaitResume, _) => {
            format!("Nothing, until `knigge resume {}`.", host::hostname(&why.url))
        }
        (Next::Reconsider, _) => format!("It is not requested, but judged again {when}."),
        (Next::Request, None) => format!("It is requested {when}."),
        (Next::Request, Some(file)) => {
            format!("{file} is requested {when}, and then this address if it allows that.")
        }
    }
}
