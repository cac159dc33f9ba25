//! `knigge check`.

mod show;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use crate::Checker;
use crate::policy::signals::tdmrep::TdmRep;
use crate::policy::signature::Key;
use crate::policy::{
    Engine, Inspection, Kind, Profile, Response, Site, Task, Timestamp, Url, host, robots,
};
use anyhow::{Context, Result, ensure};
use show::Finding;
pub(super) use show::reason_json;

use super::list::{ColumnArg, Line, List};
use super::{DEFAULT_STATE, NetworkArgs, ProfileArgs, StateArgs, report};
use crate::files;

const MAX_RESPONSE_MEBIBYTES: u64 = 256;

/// How many origins keep their parsed copy of the given files.
const KEPT_ORIGINS: usize = 64;

/// Explain whether the bot may fetch each URL, and what it may keep
///
/// Given any file, this uses no network. Given none, it fetches the control files and the page, at
/// the profile's pace. Exit status: 0 if every URL is allowed, 1 otherwise.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    profile: ProfileArgs,
    /// Take the profile from this state, unless --profile is given. Its waits are not consulted
    #[arg(long, value_name = "S")]
    state: Option<OsString>,
    /// The master key of that state, for a profile that signs its requests
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// A saved robots.txt
    #[arg(long, value_name = "FILE")]
    robots: Option<PathBuf>,
    /// A saved tdmrep.json
    #[arg(long, value_name = "FILE")]
    tdmrep: Option<PathBuf>,
    /// The page's HTTP response, as `curl -i` saves it
    #[arg(long, value_name = "FILE")]
    response: Option<PathBuf>,
    #[command(flatten)]
    column: ColumnArg,
    /// Print a JSON line for each URL
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    network: NetworkArgs,
    /// URLs, or `-` to read them from stdin
    #[arg(required = true, value_name = "URL")]
    urls: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let profile = self.profile.standalone(self.state.as_ref())?;
        ensure!(profile.identity().token().is_some(), "give the bot's product token with --agent");
        let files = [&self.robots, &self.tdmrep, &self.response].into_iter().flatten();
        let inputs = files.map(PathBuf::as_path).chain(self.urls.iter().map(Path::new));
        ensure!(
            inputs.filter(|path| *path == Path::new("-")).count() <= 1,
            "only one input can be `-`, for stdin"
        );
        let mut source = match [&self.robots, &self.tdmrep, &self.response] {
            [None, None, None] => {
                self.mind_route(&profile)?;
                let key = self.key(&profile)?;
                let checker = Checker::new(profile, &self.network.network())?;
                Source::Live(key.into_iter().fold(checker, Checker::signing_with))
            }
            _ => Source::Saved(Saved::read(&self, profile)?.into()),
        };
        let (mut status, mut is_empty) = (0, true);
        let mut check = |url: Result<Url, (&str, String)>| -> Result<()> {
            let finding = match url {
                Ok(url) => source.inspect(&url),
                Err((text, message)) => {
                    tracing::error!("{message}");
                    Finding::Invalid { text: text.into(), message }
                }
            };
            (status, is_empty) = (status.max(finding.exit_status()), false);
            if self.json {
                report::print_json(&finding.json())
            } else {
                report::print(&finding.to_string())
            }
            .map(drop)
        };
        for text in &self.urls {
            if text != "-" {
                check(argument(text).map_err(|message| (text.as_str(), message)))?;
                continue;
            }
            List::follow_stdin(&self.column, |line| match line {
                Line::Addresses(urls) => urls.into_iter().try_for_each(|url| check(Ok(url))),
                Line::Bad { text, message } => check(Err((&text, message))),
                Line::Heading(message) => {
                    tracing::warn!("{message}");
                    Ok(())
                }
            })?;
        }
        ensure!(!is_empty, "stdin holds no URL");
        Ok(status.into())
    }

    /// Sites are told that a request without a signature is not the bot's.
    fn key(&self, profile: &Profile) -> Result<Option<Key>> {
        if profile.identity().signature_agent().is_none() {
            return Ok(None);
        }
        let state = self.state.clone().unwrap_or(DEFAULT_STATE.into());
        let state = StateArgs { state, key_file: self.key_file.clone() }.open();
        let why = "this profile signs every request, with a key from the crawl's state";
        Ok(state.context(why)?.gate().directory(profile).context(why)?.keys().first().cloned())
    }

    /// Whoever names a state, or signs with its key, does not expect to bypass its proxy.
    fn mind_route(&self, profile: &Profile) -> Result<()> {
        let for_key = || profile.identity().signature_agent().map(|_| DEFAULT_STATE.into());
        let state = self.state.clone().or_else(for_key).filter(|_| self.network.proxy.is_none());
        let gate = state.and_then(|it| crate::gate::Gate::open_with(it, &Default::default()).ok());
        match gate.map(|gate| gate.route()).transpose()?.flatten() {
            Some(proxy) if proxy.contains("://") => {
                anyhow::bail!("this state crawls through a proxy: give --proxy {proxy}")
            }
            _ => Ok(()),
        }
    }
}

/// `robots.txt` and `urls.csv` are valid hostnames, but not what was meant.
fn argument(text: &str) -> Result<Url, String> {
    if Path::new(text).is_file() {
        return Err(format!(
            "{text:?} is a file, not a URL: name it after --robots, --tdmrep or --response, or \
             read a list of URLs with `- < FILE`"
        ));
    }
    host::parse_url(text).map_err(|error| error.to_string())
}

enum Source {
    Live(Checker),
    Saved(Box<Saved>),
}

impl Source {
    fn inspect(&mut self, url: &Url) -> Finding {
        let (inspection, not_fetched) = match self {
            Self::Saved(saved) => (saved.inspect(url), None),
            Self::Live(checker) => {
                let checked = checker.check(url);
                (checked.inspection, checked.not_fetched)
            }
        };
        // A task's URL has lost its password.
        let url = Task::seed(url.clone(), Default::default()).url().clone();
        Finding::Inspected { url, inspection: Box::new(inspection), not_fetched }
    }
}

/// Files that stand for those of every URL's origin.
struct Saved {
    engine: Engine,
    files: Vec<(Kind, Vec<u8>)>,
    response: Option<Response>,
    sites: HashMap<String, (Timestamp, Site)>,
}

impl Saved {
    fn read(args: &Args, profile: Profile) -> Result<Self> {
        let mut files = Vec::new();
        for (kind, path) in [(Kind::Robots, &args.robots), (Kind::Tdmrep, &args.tdmrep)] {
            let Some(path) = path else { continue };
            let bytes = files::read_start(path, robots::MAX_BYTES as u64 + 1)?;
            if kind == Kind::Robots && !args.json {
                show::diagnostics(path, &robots::diagnose(&bytes));
            }
            if kind == Kind::Tdmrep && TdmRep::parse(&bytes, profile.general().reading()).is_none()
            {
                tracing::warn!(
                    "{} holds no JSON array of rules, so it reserves nothing",
                    path.display()
                );
            }
            files.push((kind, bytes));
        }
        let read_response = |path: &Path| {
            // It stands for the response of every URL, so it has no address of its own.
            Response::saved("", &files::read_whole(path, MAX_RESPONSE_MEBIBYTES)?)
                .with_context(|| path.display().to_string())
        };
        let response = args.response.as_deref().map(read_response).transpose()?;
        Ok(Self {
            engine: Engine::for_inspection(profile)?.dangerous_assume_absent(),
            files,
            response,
            sites: HashMap::new(),
        })
    }

    fn inspect(&mut self, url: &Url) -> Inspection {
        if self.sites.len() > KEPT_ORIGINS {
            self.sites.clear();
        }
        let now = SystemTime::now().into();
        let (supplied, site) =
            self.sites.entry(url.origin().ascii_serialization()).or_insert_with(|| {
                let mut site = Site::new(host::site(host::hostname(url)));
                for (kind, bytes) in &self.files {
                    self.engine.dangerous_supply(&mut site, url, *kind, bytes, now);
                }
                (now, site)
            });
        let response = self.response.as_ref().and_then(Response::complete);
        self.engine.inspect(site, url, response, *supplied)
    }
}
