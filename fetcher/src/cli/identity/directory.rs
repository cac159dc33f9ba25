//! `knigge identity directory`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::Bot;
use crate::cli::report;
use crate::identity::nginx;
use crate::policy::signature::Directory;
use crate::policy::{Profile, Timestamp, units};
use crate::{ErrorKind, Options, State};

/// A site's clock may be behind ours.
const BACKDATED: Duration = Duration::from_secs(300);

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// Print the public keys that sign requests, as the key directory of Web Bot Auth
///
/// The keys come from the state's master key. With --profile, a state that does not exist yet is
/// started.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    bot: Bot,
    /// Write it into this folder, with the signed headers to serve it with and a snippet for nginx
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// How long those signatures hold, from a day to a year
    #[arg(long, value_name = "DURATION", default_value = "30d", requires = "out")]
    #[arg(value_parser = units::parse_duration)]
    valid: Duration,
    /// With --out, print what was written as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // Sites keep a copy for a day.
        let range = Directory::MAX_AGE..=LONGEST;
        ensure!(range.contains(&self.valid), "--valid must be from a day to a year");
        let profile = self.bot.profile()?;
        // No state is started for a profile that needs none.
        Directory::new(profile.identity(), Vec::new())?;
        let directory = self.state(&profile)?.gate().directory(&profile)?;
        match &self.out {
            Some(folder) => self.write(&directory, folder),
            None => report::print(&(directory.body() + "\n")),
        }
    }

    fn state(&self, profile: &Profile) -> Result<State> {
        let opened = self.bot.state.open();
        let kind = opened.as_ref().err().and_then(|it| it.downcast_ref()).map(crate::Error::kind);
        if kind != Some(ErrorKind::NoState) {
            return opened;
        }
        let mut options = Options::default();
        options.profile = Some(profile.clone());
        let state = self.bot.state.open_to_write(options)?;
        tracing::warn!(
            "started a new state at {}: only it signs with these keys",
            state.gate().location()
        );
        Ok(state)
    }

    /// The files hold no secret, so they can be written where the master key is, and copied.
    fn write(&self, directory: &Directory, folder: &Path) -> Result<ExitCode> {
        let now = SystemTime::now();
        let [created, expires] = [now - BACKDATED, now + self.valid].map(Timestamp::from);
        let headers =
            directory.headers(created, expires).map(|(name, value)| format!("{name}: {value}\n"));
        let files = [
            ("http-message-signatures-directory", directory.body()),
            ("signatures-directory.headers", headers.concat()),
            ("signatures-directory.nginx.conf", nginx::snippet(directory, created, expires)),
        ];
        // nginx would look for a relative path in its own folder.
        let folder = &std::path::absolute(folder).context("--out")?;
        let files = files.map(|(name, text)| (folder.join(name), text));
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        for (path, text) in &files {
            std::fs::write(path, text)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let (url, paths) = (directory.url(), files.map(|file| file.0.display().to_string()));
        let (keys, expires) =
            (Vec::from_iter(directory.keys().iter().map(|key| key.id())), format!("{expires:.0}"));
        if self.json {
            return report::print_json(
                &serde_json::json!({"url": url, "keys": keys, "expires": expires, "files": paths}),
            );
        }
        let ([body, headers, snippet], key) = (paths, keys[0]);
        report::print(&format!(
            "Serve {url}\n  with nginx: include {snippet}\n  otherwise:  {body}, with the \
             headers in {headers}\nKey {key} signs. Write these files anew before {expires}.\n"
        ))
    }
}
