//! A state as the `knigge` program uses it.

use std::ffi::OsStr;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

use knigge_gate::{Clock, Filter, Gate, Options, Purged, Receipt, Stamped, Status};
use knigge_policy::log::PublicKey;
use knigge_policy::{Profile, Url};

use crate::crawl::{self, CrawlOptions, stamping};
use crate::http::{Authority, Network};
use crate::{Error, ErrorKind, Result, Summary};

/// A [`Gate`] with an HTTP client: a crawl's queue, log and pages, in a folder or in PostgreSQL.
/// Any number of processes may share one.
pub struct State {
    gate: Gate,
    clock: Option<Arc<dyn Clock>>,
}

impl std::fmt::Debug for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "State({})", self.gate.location())
    }
}

impl State {
    /// See [`Gate::open_with`].
    pub fn open(location: impl AsRef<OsStr>, options: &Options) -> Result<Self> {
        let gate = Gate::open_with(location, options).map_err(|error| {
            let remedy = match error.kind() {
                ErrorKind::NoState => {
                    ": check --state, or start one with `knigge crawl --agent TOKEN --contact URL`"
                }
                ErrorKind::ProfileDiffers => {
                    "; leave out --profile, --agent and --contact to keep it, or replace it \
                     with `knigge reload` or `knigge crawl --change-profile`"
                }
                _ => return error,
            };
            Error::new(error.kind(), format!("{error}{remedy}"))
        })?;
        Ok(Self { gate, clock: options.dangerous_clock.clone() })
    }

    /// Queues the seeds and crawls whatever is due, resuming any earlier crawl.
    ///
    /// `progress` is called several times a second. If it breaks, the requests under way finish and
    /// no other starts.
    ///
    /// # Errors
    /// If the master key is wrong or missing, the log cannot be written, the clock is in doubt, or
    /// another process upgrades the state. A profile that another process has changed is taken up.
    pub fn crawl(
        &mut self,
        seeds: impl IntoIterator<Item = Url>,
        options: &CrawlOptions,
        mut progress: impl FnMut(&Summary) -> ControlFlow<()>,
    ) -> Result<Summary> {
        crawl::run(&self.gate, self.clock.as_deref(), seeds, options, &mut progress)
    }

    /// Has the RFC 3161 authority at `url` timestamp the log as it stands: see [`Gate::stamp`]. It
    /// is reached as by a crawl on `network`, but may have a private address.
    ///
    /// # Errors
    /// Also if the authority does not send a token for the checkpoint within 30 seconds.
    pub fn stamp(&mut self, url: &Url, network: &Network) -> Result<Stamped> {
        stamping::stamp(&self.gate, &Authority::on(network, &self.gate, url)?, stamping::TIMEOUT)
    }

    /// The gate behind it. A clone serves another thread while this one crawls.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// See [`Gate::profile`].
    pub fn profile(&self) -> &Profile {
        self.gate.profile()
    }

    /// See [`Gate::public_key`].
    pub fn public_key(&mut self) -> Result<PublicKey> {
        self.gate.public_key()
    }

    /// See [`Gate::status`].
    pub fn status(&mut self, host: Option<&str>) -> Result<Status> {
        self.gate.status(host)
    }

    /// See [`Gate::opt_out_all`].
    pub fn opt_out(
        &mut self,
        hosts: &[impl AsRef<str>],
        subdomains: bool,
    ) -> Result<Vec<Result<Receipt>>> {
        self.gate.opt_out_all(hosts, subdomains).map(Vec::from_iter)
    }

    /// See [`Gate::related_hosts`].
    pub fn related_hosts(&mut self, host: &str) -> Result<Vec<String>> {
        self.gate.related_hosts(host)
    }

    /// See [`Gate::hold`].
    pub fn hold(&mut self, host: &str, held: bool, note: Option<&str>) -> Result<Option<Receipt>> {
        self.gate.hold(host, held, note)
    }

    /// See [`Gate::purge`].
    pub fn purge(&mut self) -> Result<Purged> {
        self.gate.purge()
    }

    /// See [`Gate::export_pages`].
    pub fn export_pages(&mut self, filter: &Filter, out: impl Write) -> Result<u64> {
        self.gate.export_pages(filter, out)
    }

    /// See [`Gate::export_removals`].
    pub fn export_removals(&mut self, filter: &Filter, out: impl Write) -> Result<u64> {
        self.gate.export_removals(filter, out)
    }

    /// See [`Gate::export_log`].
    pub fn export_log(&mut self, filter: &Filter, out: impl Write) -> Result<u64> {
        self.gate.export_log(filter, out)
    }

    /// See [`Gate::export_warc`].
    pub fn export_warc(&mut self, filter: &Filter, out: impl Write) -> Result<u64> {
        self.gate.export_warc(filter, out)
    }
}
