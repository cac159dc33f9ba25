//! Opt-outs and holds as an operator gives them. The policy's ledger says what follows.

mod purge;

use knigge_policy::erasure::Hold;
pub use knigge_policy::erasure::Receipt;
use knigge_policy::host;
pub use purge::Purged;

use crate::State;
use crate::error::{Error, Result};
use crate::step::{OnDoubt, Step, ledger_of, sites_under, standing_opt_out};
use crate::store::{Mode, holds, hosts};

impl State {
    /// Blocks each host for good, drops its queue, erases its pages and its key, and puts its URLs
    /// on the removals feed. A crawl in another process heeds this from the commit on. A repeated
    /// opt-out keeps its first deadlines.
    ///
    /// Hosts may be typed as [`host::parse_hostname`] reads them. The results are in their order:
    /// one that fails does not stop the rest. No master key is needed, and a wrong clock is no
    /// obstacle: the opt-out is then dated at the state's last step.
    ///
    /// # Errors
    /// If the hosts' rows cannot all be deleted. They are blocked all the same, and a purge
    /// finishes.
    pub fn opt_out(
        &mut self,
        hosts: &[impl AsRef<str>],
        subdomains: bool,
    ) -> Result<Vec<Result<Receipt>>> {
        self.take_over(OnDoubt::UseLastStep)?;
        // A step that meets a new host under it must either see the opt-out, or be seen by it.
        let mode = if subdomains { Mode::Exclusive } else { Mode::Global };
        let block = |text: &str| -> Result<String> {
            let hostname = host::parse_hostname(text)?;
            self.step_on_doubt(mode, OnDoubt::UseLastStep, |step| {
                step.opt_out(&hostname, subdomains)
            })?;
            Ok(hostname)
        };
        let blocked: Vec<Result<String>> = hosts.iter().map(AsRef::as_ref).map(block).collect();
        let hostnames: Vec<&str> = blocked.iter().flatten().map(String::as_str).collect();
        self.erase_content(Some(&hostnames), OnDoubt::UseLastStep).map_err(|error| {
            Error::new(format!(
                "the hosts are blocked, but `knigge purge` must finish their erasure: {error}"
            ))
        })?;
        self.db.transaction(Mode::Read, |db| {
            let mut receipt = |hostname: String| {
                let receipt = ledger_of(db, &hostname)?.receipt(&hostname, subdomains);
                receipt.ok_or_else(|| Error::damaged("an opt-out is missing"))
            };
            Ok(blocked.into_iter().map(|hostname| hostname.and_then(&mut receipt)).collect())
        })
    }

    /// The hosts that are still crawled although their owner may have meant them by an opt-out of
    /// `host`: those under it, or under it without its `www.`.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    pub fn related_hosts(&mut self, host: &str) -> Result<Vec<String>> {
        let hostname = host::parse_hostname(host)?;
        let parent = hostname.strip_prefix("www.").unwrap_or(&hostname);
        self.db.transaction(Mode::Read, |db| {
            let mut related = Vec::new();
            for known in hosts::find(db, parent, true)? {
                related.extend(
                    standing_opt_out(db, &known.hostname)?.is_none().then_some(known.hostname),
                );
            }
            related.sort_unstable();
            related.dedup();
            Ok(related)
        })
    }

    /// Keeps a host's log entries past the erasure deadline of its opt-out, or with `held` false
    /// ends that. The hold may come first. Returns the opt-out that it bears on. `note` stays in
    /// the log for good.
    ///
    /// # Errors
    /// If the entries are erased already, there is no hold to end, or the clock is in doubt.
    pub fn hold(&mut self, host: &str, held: bool, note: Option<&str>) -> Result<Option<Receipt>> {
        let hostname = host::parse_hostname(host)?;
        self.take_over(OnDoubt::Stop)?;
        self.step(Mode::Global, |step| {
            let own = host::site(&hostname);
            let names = |step: &mut Step<'_>| {
                Ok::<_, Error>(ledger_of(step.db, &hostname)?.sites_of_hold(&hostname, own, held)?)
            };
            let locked = names(step)?;
            step.lock_all(&locked)?;
            // Again under the locks, since a purge may have come first.
            for name in names(step)? {
                // The operator's reference is no business of another owner, who may get that site's
                // chain.
                let note = note.filter(|_| host::is_within(&hostname, &name));
                step.on_site(&name, |step, site| {
                    step.log(site, &step.engine.hold(&site.state, &hostname, held, note, step.now))
                })?;
            }
            match held {
                true => holds::add(step.db, &Hold::new(&hostname, own, step.now))?,
                false => holds::delete(step.db, &hostname)?,
            }
            Ok(ledger_of(step.db, &hostname)?.receipt(&hostname, false))
        })
    }
}

impl Step<'_> {
    fn opt_out(&mut self, hostname: &str, subdomains: bool) -> Result<()> {
        if ledger_of(self.db, hostname)?.standing(hostname, subdomains).is_some() {
            return Ok(());
        }
        let mut names = sites_under(self.db, hostname, subdomains)?;
        names.insert(host::site(hostname).into());
        self.lock_all(&names)?;
        let opt_out =
            self.engine.receive_opt_out(hostname, subdomains, self.vitals.marks, self.reading)?;
        self.impose(&opt_out, &names)
    }
}
