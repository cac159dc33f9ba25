//! `knigge identity check`.

use std::net::{AddrParseError, IpAddr, SocketAddr};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::Bot;
use crate::State;
use crate::cli::{NetworkArgs, report};
use crate::http::Client;
use crate::identity::{Check, Finding, Grade};
use crate::policy::printable;

/// Check that the published key directory, address list, bot's page and reverse DNS match the
/// profile
///
/// Exit status: 0 if nothing fails, 1 otherwise.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    bot: Bot,
    /// Ask this name server, with or without a port [default: the system's]
    #[arg(long, value_name = "ADDRESS", value_parser = name_server)]
    resolver: Option<SocketAddr>,
    /// Check the reverse DNS of these addresses only [default: all of `identity.addresses`, up to
    /// 1,024]
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    address: Vec<IpAddr>,
    #[command(flatten)]
    network: NetworkArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn name_server(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.parse().or_else(|_| text.parse().map(|address| SocketAddr::new(address, 53)))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let profile = self.bot.profile()?;
        ensure!(
            profile.identity().user_agent().is_some(),
            "the profile needs `identity.token` and `identity.url`"
        );
        let (state, signs) =
            (self.bot.state.open(), profile.identity().signature_agent().is_some());
        let state = match signs {
            true => Some(state.context("the keys come from the crawl's state")?),
            false => state.ok(),
        };
        let keys = state.as_ref().filter(|_| signs).map(|it| it.gate().directory(&profile));
        let check = Check {
            profile: &profile,
            in_force: state.as_ref().map(State::profile),
            directory: keys.transpose()?,
            client: Client::on(&self.network.network(), None)?,
            resolver: self.resolver,
            addresses: &self.address,
            now: SystemTime::now().into(),
        };
        let findings = check.run();
        let has_passed = findings.iter().all(|finding| finding.result != Grade::Fail);
        match self.json {
            true => {
                report::print_json(&serde_json::json!({"passed": has_passed, "checks": findings}))?
            }
            false => report::print(&String::from_iter(findings.iter().map(lines)))?,
        };
        Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn lines(Finding { check, subject, result, detail }: &Finding) -> String {
    let grade = match result {
        Grade::Pass => "pass",
        Grade::Warn => "WARN",
        Grade::Fail => "FAIL",
        Grade::Skip => "skip",
    };
    let subject =
        subject.as_ref().map(|it| format!("{}\n{:19}", printable(it), "")).unwrap_or_default();
    format!("{grade}  {check:11}  {subject}{}\n", printable(detail))
}
