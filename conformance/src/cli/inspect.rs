//! `knigge-audit inspect`

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, ensure};
use knigge_policy::profile::Addresses;
use knigge_policy::{Kind, Offline, Profile, Response, Url, host};

use super::report::{Form, conclude};
use super::verify::open;
use crate::promises::{Given, Standard};
use crate::report::{Format, Inspection, Report, Subject};
use crate::source::{self, Agent, Known, Selection};

/// One byte more shows that a robots.txt is cut.
const MAX_ROBOTS: u64 = (2 << 20) + 1;

/// Judge any crawler's past, from its WARC archives or a server's access log
///
/// Reads WARC and WACZ files, and access logs in the combined format (with or without a host) or
/// from Caddy, Cloudflare Logpush, CloudFront or IIS: gzipped or not, and in any order. Judges the
/// agent by RFC 9309, Crawl-delay and Retry-After.
///
/// Exits 0 on a pass, and 1 on a breach or on too little evidence.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    knigge-audit inspect crawl/ --agent ExampleBot --pages refused.jsonl\n  \
    knigge-audit inspect access.log* --agent ExampleBot --host example.com --robots robots.txt")]
pub struct Args {
    /// Archives, access logs or folders of them, or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The crawler's name in its User-Agent and in robots.txt [default: the profile's]
    #[arg(long, value_name = "TOKEN", required_unless_present = "profile")]
    agent: Option<String>,
    /// Also judge it by this preset or profile
    #[arg(long, value_name = "PRESET|FILE")]
    profile: Option<String>,
    /// Only this host and those under it; a log that names no host is this one's
    #[arg(long, value_name = "HOST")]
    host: Option<String>,
    /// That host's robots.txt as it stood at the time, in place of any in the archives
    #[arg(long, value_name = "FILE")]
    robots: Option<PathBuf>,
    /// Write every captured page with a refusal or a reservation to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pages: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    form: Form,
}

/// Prints the report.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let origin = args.host.as_deref().map(host::parse_url).transpose().context("--host")?;
    let hostname = origin.as_ref().map(|origin| host::hostname(origin).to_owned());
    let request = args.form.request(Subject::Inspection, args.format, hostname.clone())?;
    let promised = args.profile.as_deref().map(super::profile).transpose()?;
    let name = args.agent.as_deref().or(promised.as_ref().and_then(|it| it.identity().token()));
    let agent = Agent::new(name.context("--agent is needed, since the profile names no token")?)?;
    let addresses = promised.as_ref().map(Profile::identity).map(Addresses::of);
    let addresses = Known::throughout(addresses.unwrap_or_default());

    let named = |profile: Profile| -> anyhow::Result<Profile> {
        // What a crawler leaves out of its own accord is no refusal by a site.
        let has_list = profile.exclude_file().is_some();
        let profile = if has_list { profile.with_exclude_file(b"")? } else { profile };
        Ok(profile.with_token(agent.token()?.as_str())?)
    };
    let is_promised = promised.is_some();
    // Only the standard can accuse, but a dataset should heed what an owner plainly meant.
    let cautious = || Profile::parse(b"extends = 'rfc9309'\nusage.reading = 'cautious'");
    let for_pages = named(promised.clone().map_or_else(cautious, Ok)?)?;
    let profile = named(promised.map_or_else(|| Profile::preset("rfc9309"), Ok)?)?;
    let (max_body, judge) = (for_pages.general().max_body(), Offline::new(for_pages)?);
    let robots = args.robots.as_deref().map(|path| robots(path, &judge)).transpose()?;
    let inspection = Inspection {
        selection: Selection { agents: vec![agent], origin, addresses, is_by_site: is_promised },
        standard: Standard {
            profile,
            is_promised,
            robots: robots.map(|file| Given { hostname, file }),
        },
        robots_name: args.robots.as_ref().map(|path| path.display().to_string()),
        paths: args.files,
        judge,
        max_body,
    };
    let mut list = args.pages.as_deref().map(List::new).transpose()?;
    let out = list.as_mut().map(|list| &mut list.out as &mut dyn Write);
    let report = Report::inspect(&inspection, &request, out)?;
    list.map_or(Ok(()), |list| list.finish(report.has_pages()))?;
    conclude(&report, args.format)
}

fn robots(path: &Path, judge: &Offline) -> anyhow::Result<Arc<[u8]>> {
    let (name, mut bytes) = (path.display(), Vec::new());
    ensure!(!path.is_dir(), "--robots: {name} is a folder");
    open(path)?.take(MAX_ROBOTS).read_to_end(&mut bytes)?;
    let url = Url::parse(&format!("https://{}/robots.txt", source::UNNAMED_HOST))?;
    let response = Response::decoded(&url, 200, [("Content-Type", "text/plain")], &*bytes);
    // The wrong file would pass for one without rules, and clear the crawler.
    let text = encoding_rs::UTF_8.decode(&bytes).0.to_lowercase();
    let lines = text.split(['\r', '\n']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let is_robots = lines.peek().is_none_or(|first| !first.starts_with(['<', '{']))
        && (lines.peek().is_none()
            || lines.any(|line| line.starts_with("user") || line.starts_with("sitemap")));
    let file = judge.observe(&url, Kind::Robots, &response).1.filter(|_| is_robots);
    file.with_context(|| format!("--robots: {name} is not a robots.txt in plain text"))
}

/// The list of pages, which appears only once it is complete: a part of it would let pages through.
struct List {
    path: PathBuf,
    out: BufWriter<File>,
}

impl List {
    fn new(path: &Path) -> anyhow::Result<Self> {
        let start = if path.is_file() { super::first_bytes(path, 10)? } else { Vec::new() };
        // Such as the first of the archives, if the list's name was forgotten.
        ensure!(
            start.is_empty() || start == br#"{"format":"#,
            "--pages: {} exists and is no list of pages",
            path.display()
        );
        Ok(Self { path: path.into(), out: BufWriter::new(tempfile::tempfile()?) })
    }

    fn finish(self, has_pages: bool) -> anyhow::Result<()> {
        ensure!(has_pages, "--pages needs an archive, since an access log holds no page");
        let mut file = self.out.into_inner()?;
        std::io::Seek::rewind(&mut file)?;
        let written = File::create(&self.path).and_then(|mut to| std::io::copy(&mut file, &mut to));
        written
            .map(drop)
            .with_context(|| format!("--pages: {} cannot be written", self.path.display()))
    }
}
