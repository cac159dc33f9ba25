//! `knigge-audit probe`

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use knigge_policy::units::{format_duration, parse_duration};

use crate::output::Format;
use crate::probe::{Directory, Probe};
use crate::process::Template;
use crate::wording::Lang;

const MAX_DIRECTORY: u64 = 1 << 20;

/// Run a crawler against test sites on loopback, and grade it from what the servers saw
///
/// The crawler is started once for each site, and the runs go side by side. Exit status: 0 on a
/// pass, 1 if a scenario fails or is inconclusive, even one of courtesy. The headline and the JSON
/// fields `duty` and `courtesy` tell the two apart.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  knigge-audit probe --crawler 'wget -r -P %dir% %url%' --agent Wget"
)]
pub struct Args {
    /// The crawler's command, run without a shell: %url% is the start URL, %dir% a fresh folder
    #[arg(long, value_name = "COMMAND")]
    crawler: String,
    /// The name by which robots.txt addresses the crawler [default: the profile's]
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// Also check the promises of this preset or profile file
    #[arg(long, value_name = "PRESET|FILE")]
    profile: Option<String>,
    /// The bot's information URL, so that a preset's User-Agent is checked letter for letter
    #[arg(long, value_name = "URL", requires = "profile")]
    contact: Option<String>,
    /// Also verify each request's signature (Web Bot Auth) with the keys in this saved directory
    #[arg(long, value_name = "FILE")]
    directory: Option<PathBuf>,
    /// How to write the results
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Where the transcripts are kept [default: a new temporary folder]
    #[arg(long, value_name = "FOLDER")]
    transcripts: Option<PathBuf>,
    /// Run only these scenarios
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Stop each run of the crawler after this long
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    time_limit: Duration,
    /// At most this many runs at once, for a crawler that needs much memory [default: all]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// Runs the probe and prints its report.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let crawler = Template::parse(&args.crawler)?;
    ensure!(crawler.uses("%url%"), "--crawler must contain %url%, which stands for the start URL");
    ensure!(!args.time_limit.is_zero(), "--time-limit must be more than 0s");
    let mut profile = args.profile.as_deref().map(super::profile).transpose()?;
    let own_token =
        profile.as_ref().and_then(|profile| profile.identity().token()).map(String::from);
    let Some(agent) = args.agent.clone().or(own_token.clone()) else {
        bail!("give the crawler's product token with --agent, or a --profile that names it");
    };
    // Digits and dots break RFC 9309, which is for the probe to report. Anything else would break
    // the test sites.
    ensure!(
        (1..=100).contains(&agent.len())
            && agent.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)),
        "--agent {agent:?} is no product token: give the name alone, as in ExampleBot, without a \
         version or URL"
    );
    if own_token.is_some() || args.contact.is_some() {
        profile = profile.map(|profile| profile.with_token(&agent)).transpose()?;
    }
    if let Some(contact) = &args.contact {
        profile = profile.map(|profile| profile.with_url(contact)).transpose()?;
    }

    let probe = Probe {
        crawler: &crawler,
        agent: &agent,
        profile: args.profile.as_deref().zip(profile.as_ref()),
        directory: args.directory.as_deref().map(directory).transpose()?,
        only: &args.only,
        time_limit: args.time_limit,
        jobs: args.jobs.map_or(usize::MAX, usize::from),
    };
    let report = probe.run(|sites| {
        let limit = format_duration(args.time_limit);
        // Progress is no result, so a closed stderr does not matter.
        let _ = writeln!(
            io::stderr(),
            "Running the crawler against {}, for at most {limit} each.",
            Lang::En.count(sites as u64, "site|sites", "")
        );
        match &args.transcripts {
            Some(folder) => std::fs::create_dir_all(folder)
                .map(|()| folder.clone())
                .with_context(|| format!("cannot create {}", folder.display())),
            None => Ok(tempfile::Builder::new()
                .prefix("knigge-probe-")
                .tempdir()
                .context("cannot create a folder for the transcripts")?
                .keep()),
        }
    })?;
    super::print(report.render(args.format)?)?;
    Ok(if report.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn directory(path: &Path) -> anyhow::Result<Arc<Directory>> {
    let read = || {
        ensure!(
            !path.to_string_lossy().contains("://"),
            "save it as a file first, as with curl -o"
        );
        let bytes = super::first_bytes(path, MAX_DIRECTORY + 1)?;
        ensure!(bytes.len() as u64 <= MAX_DIRECTORY, "it is larger than the limit of 1 MiB");
        Directory::parse(&bytes).map(Arc::new)
    };
    read().with_context(|| format!("--directory {}", path.display()))
}
