//! `knigge-audit botpage`

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use knigge_policy::units::parse_period;
use knigge_policy::{Timestamp, printable};

use crate::botpage::{self, Format};
use crate::wording::Lang;

/// Write the public page that the bot's User-Agent links to, from its profile
///
/// A detail that the profile lacks is marked on the page and named on stderr.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  knigge-audit botpage --profile knigge.toml --lang de > bot.html"
)]
pub struct Args {
    /// The profile file, or a preset's name
    #[arg(long, value_name = "PRESET|FILE")]
    profile: String,
    /// The name by which robots.txt addresses the bot [default: the profile's]
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// The URL at which this page will stand [default: the profile's]
    #[arg(long, value_name = "URL")]
    contact: Option<String>,
    /// The language of the page
    #[arg(long, ignore_case = true, default_value = "en", value_parser = super::lang())]
    lang: Lang,
    /// The day that the page bears, such as 2026-03-03 [default: today]
    #[arg(long, value_name = "DATE", value_parser = parse_period)]
    date: Option<(Timestamp, Timestamp)>,
    /// How to write the page
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Html)]
    format: Format,
    /// Name the hosts that have values of their own, such as partners, instead of only counting
    /// them
    #[arg(long)]
    name_hosts: bool,
}

/// Prints the page.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let missing = write(&args, io::stdout().lock())?;
    if !missing.is_empty() {
        // The page marks them too, so a closed stderr does not matter.
        let _ = writeln!(
            io::stderr(),
            "The profile lacks these details, and the page says so: {}",
            missing.join(", ")
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes the page, and returns the keys of the details that the profile lacks.
pub fn write(args: &Args, mut out: impl Write) -> anyhow::Result<Vec<&'static str>> {
    let mut profile = super::profile(&args.profile)?;
    if let Some(agent) = &args.agent {
        profile = profile.with_token(agent)?;
    }
    if let Some(contact) = &args.contact {
        profile = profile.with_url(contact)?;
    }
    if let Some(objection) = botpage::objection(&profile) {
        let objection = printable(&objection);
        let _ = writeln!(
            io::stderr(),
            "The page links to no list of addresses. `identity.addresses`: {objection}"
        );
    }
    let date = args.date.map_or_else(|| SystemTime::now().into(), |day| day.0);
    let page = botpage::write(&profile, args.lang, date, args.name_hosts)?;
    out.write_all(page.to_text(args.format)?.as_bytes())?;
    out.flush()?;
    Ok(Vec::from_iter(page.missing()))
}
