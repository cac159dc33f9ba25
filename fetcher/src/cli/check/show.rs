//! What `knigge check` prints for one URL.

use std::fmt;
use std::path::Path;

use crate::policy::robots::Diagnostic;
use crate::policy::units::format_duration;
use crate::policy::usage::Presence;
use crate::policy::{Code, Inspection, Kind, Purpose, Reason, Store, Url, printable};
use serde_json::{Map, Value, json};

use crate::cli::report::{BAD_INPUT, count};

const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

const SHOWN_DIAGNOSTICS: usize = 10;

const SIGNALS_A_LINE: usize = 3;

pub enum Finding {
    Inspected { url: Url, inspection: Box<Inspection>, not_fetched: Option<Reason> },
    Invalid { text: String, message: String },
}

pub fn diagnostics(path: &Path, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics.iter().take(SHOWN_DIAGNOSTICS) {
        tracing::warn!("{}: {diagnostic}", path.display());
    }
    if let Some(more @ 1..) = diagnostics.len().checked_sub(SHOWN_DIAGNOSTICS) {
        tracing::warn!("{}: {}.", path.display(), count(more as u64, "more such line"));
    }
}

impl Finding {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Inspected { inspection, .. } => u8::from(inspection.is_allowed() != Some(true)),
            Self::Invalid { .. } => BAD_INPUT,
        }
    }

    /// `verdict` is what the site and the profile's scope permit, or `delay` while a control file
    /// is unreachable. That a crawl would pass over the URL, for its type or as a trap, is only in
    /// `skipped`.
    pub fn json(&self) -> Value {
        let (url, inspection, not_fetched) = match self {
            Self::Inspected { url, inspection, not_fetched } => (url, inspection, not_fetched),
            Self::Invalid { text, message } => {
                let reasons = [json!({"code": Code::InvalidUrl, "text": message, "line": null})];
                return json!({"url": text, "verdict": "deny", "reasons": reasons, "crawl_delay": null});
            }
        };
        let usage = inspection.usage();
        let uses: Map<String, Value> = PURPOSES
            .iter()
            .map(|&purpose| (purpose.as_str().into(), usage.permission(purpose).as_str().into()))
            .collect();
        let signals: Map<String, Value> = usage
            .signals()
            .map(|(signal, presence)| (signal.as_str().into(), presence.as_str().into()))
            .collect();
        let mut line = json!({
            "url": url,
            "verdict": inspection.is_allowed().map_or("delay", |is_allowed| if is_allowed { "allow" } else { "deny" }),
            "reasons": inspection.reasons().iter().map(reason_json).collect::<Vec<_>>(),
            "crawl_delay": inspection.crawl_delay().map(|delay| delay.as_secs_f64()),
            "skipped": inspection.skipped().map(reason_json),
            "not_fetched": not_fetched.as_ref().map(reason_json),
            "assumed_absent": assumed_absent(inspection),
            "tdm_reserved": usage.tdm_reserved(),
            "tdm_policy": usage.tdm_policy(),
            "uses": uses,
            "signals": signals,
        });
        if let Some(level) = usage.use_level() {
            line["use_level"] = level.as_str().into();
        }
        if let Some(store) = inspection.store() {
            line["page"] = json!({
                "store": store,
                "index": usage.index() && store != Store::None,
                "follow": usage.follow(),
                "tdm_reserved": usage.tdm_reserved(),
                "max_snippet": usage.max_snippet(),
                "unavailable_after": usage.unavailable_after(),
                "title": inspection.title(),
                "links": inspection.links(),
            });
        }
        line
    }
}

fn assumed_absent(inspection: &Inspection) -> Vec<&'static str> {
    let name = |kind: &Kind| if *kind == Kind::Robots { "robots.txt" } else { "tdmrep.json" };
    inspection.assumed_absent().iter().map(name).collect()
}

pub fn reason_json(reason: &Reason) -> Value {
    json!({
        "code": reason.code(),
        "text": reason.to_string(),
        "source": reason.source(),
        "line": reason.line(),
        "quote": reason.quote(),
        "until": reason.until(),
        "overruled": reason.is_overruled(),
    })
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An invalid URL has been reported as an error.
        let Self::Inspected { url, inspection, not_fetched } = self else { return Ok(()) };
        let verdict = inspection
            .is_allowed()
            .map_or("DELAY", |is_allowed| if is_allowed { "ALLOW" } else { "DENY" });
        writeln!(f, "{verdict} {url}")?;
        inspection.reasons().iter().try_for_each(|reason| writeln!(f, "  {reason}"))?;
        let unsaid =
            |reason: &&Reason| inspection.reasons().iter().all(|said| said.code() != reason.code());
        if let Some(reason) = inspection.skipped().filter(unsaid) {
            writeln!(f, "  A crawl would skip it: {reason}")?;
        } else if let Some(reason) = not_fetched.as_ref().filter(unsaid) {
            writeln!(f, "  The page was not read: {reason}")?;
        }
        for file in assumed_absent(inspection) {
            writeln!(f, "  No {file} was given, so it is assumed to be absent.")?;
        }
        if let Some(delay) = inspection.crawl_delay() {
            writeln!(f, "  {:<13}{}", "Crawl-delay", format_duration(delay))?;
        }
        page(f, inspection)?;
        signals(f, inspection)
    }
}

fn page(f: &mut fmt::Formatter<'_>, inspection: &Inspection) -> fmt::Result {
    let (Some(store), usage) = (inspection.store(), inspection.usage()) else { return Ok(()) };
    let yes = |flag: bool| if flag { "yes" } else { "no" };
    if let Some(title) = inspection.title() {
        writeln!(f, "  {:<13}{}", "Title", printable(title))?;
    }
    writeln!(f, "  {:<13}{}", "Store", store.as_str())?;
    writeln!(f, "  {:<13}{}", "Index", yes(usage.index() && store != Store::None))?;
    let links =
        if usage.follow() { count(inspection.links().len() as u64, "link") } else { "no".into() };
    writeln!(f, "  {:<13}{links}", "Follow")?;
    match usage.max_snippet() {
        Some(0) => writeln!(f, "  {:<13}none", "Snippet"),
        Some(most) => writeln!(f, "  {:<13}at most {}", "Snippet", count(most.into(), "character")),
        None => Ok(()),
    }
}

fn signals(f: &mut fmt::Formatter<'_>, inspection: &Inspection) -> fmt::Result {
    let usage = inspection.usage();
    let uses = PURPOSES
        .map(|purpose| format!("{} {}", purpose.as_str(), usage.permission(purpose).as_str()));
    writeln!(f, "  {:<13}{}", "Uses", uses.join(", "))?;
    let labels = [
        ("Present", Presence::Present),
        ("Absent", Presence::Absent),
        ("Unreachable", Presence::Unreachable),
        ("Not checked", Presence::NotChecked),
    ];
    for (label, wanted) in labels {
        let names: Vec<&str> = usage
            .signals()
            .filter(|(_, presence)| *presence == wanted)
            .map(|(signal, _)| signal.as_str())
            .collect();
        for (index, names) in names.chunks(SIGNALS_A_LINE).enumerate() {
            writeln!(f, "  {:<13}{}", if index == 0 { label } else { "" }, names.join(", "))?;
        }
    }
    Ok(())
}
