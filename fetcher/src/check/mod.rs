//! Explaining single URLs from live sites, without a state.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use knigge_policy::signature::Key;
use knigge_policy::{
    Effects, Engine, Inspection, Profile, Reason, Response, Scope, Site, Task, Timestamp, Url,
    Verdict,
};

use crate::Result;
use crate::http::{Client, Network};

/// The longest wait that a check sits out.
const PATIENCE: Duration = Duration::from_secs(30);

/// Fetches what it needs to explain URLs, at the profile's pace. It keeps no log and stores
/// nothing.
pub struct Checker {
    engine: Engine,
    client: Client,
    sites: HashMap<String, Site>,
}

impl std::fmt::Debug for Checker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Checker").finish_non_exhaustive()
    }
}

/// What a [`Checker`] found for one URL.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checked {
    /// What the site says, with the page's own signals if it was fetched.
    pub inspection: Inspection,
    /// Why the page was not fetched, or gave no complete answer.
    pub not_fetched: Option<Reason>,
}

impl Checker {
    /// A checker for a profile, of whose identity only the product token is needed.
    ///
    /// # Errors
    /// If the token is missing, or something that `network` names cannot be used.
    pub fn new(profile: Profile, network: &Network) -> Result<Self> {
        Ok(Self {
            client: Client::impatient(network, &profile)?,
            engine: Engine::for_inspection(profile)?,
            sites: HashMap::new(),
        })
    }

    /// See [`Engine::signing_with`]. A state's key is the first of its
    /// [directory](crate::gate::Gate::directory).
    #[must_use]
    pub fn signing_with(self, key: Key) -> Self {
        Self { engine: self.engine.signing_with(key), ..self }
    }

    /// Fetches the control files and, if they allow it, the page. The page's redirect is shown, not
    /// followed.
    pub fn check(&mut self, url: &Url) -> Checked {
        let page = Task::seed(url.clone(), Scope::Host);
        let fetched = self.fetch(&page);
        let response = fetched.as_ref().ok().and_then(Response::complete);
        let inspection = self.engine.inspect(site(&mut self.sites, &page), url, response, now());
        Checked { inspection, not_fetched: fetched.err().flatten() }
    }

    fn fetch(&mut self, page: &Task) -> std::result::Result<Response, Option<Reason>> {
        // The file that the page needs, and the redirects and deliveries on the way to it.
        let (mut needed, mut controls): (Option<Task>, Vec<Task>) = (None, Vec::new());
        let follow_up = |effects: &Effects| -> Vec<Task> {
            effects.found().iter().filter(|task| task.kind().is_control()).cloned().collect()
        };
        loop {
            let is_needed = needed.is_some();
            let task = needed.take().or_else(|| controls.pop()).unwrap_or_else(|| page.clone());
            let (is_page, site) = (!task.kind().is_control(), site(&mut self.sites, &task));
            let (started, asked_at) = (Instant::now(), now());
            let decision = self.engine.decide(site, &task, asked_at);
            controls.extend(follow_up(decision.effects()));
            let reason = decision.reasons().first().cloned();
            match decision.into_verdict() {
                Verdict::Allow(ticket) => {
                    let response =
                        self.client.get(&ticket, started + ticket.deadline().since(asked_at));
                    let outcome = self.engine.settle(site, &ticket.finish(&response), now());
                    match response.complete() {
                        _ if !is_page => controls.extend(follow_up(outcome.effects())),
                        Some(_) => return Ok(response),
                        None => return Err(outcome.reasons().first().cloned()),
                    }
                }
                Verdict::FetchFirst(control) => {
                    needed = Some(control);
                    controls.extend((!is_page).then_some(task));
                }
                Verdict::Delay(wait) => {
                    let known = self.engine.inspect(site, task.url(), None, asked_at);
                    let is_unreachable =
                        is_page && known.is_allowed().is_none() && known.needs().is_none();
                    if is_unreachable || wait.until().since(asked_at) > PATIENCE {
                        return Err(reason);
                    }
                    std::thread::sleep(wait.until().since(asked_at));
                    controls.extend((!is_page).then_some(task));
                }
                Verdict::Deny if is_page || is_needed => return Err(reason),
                Verdict::Deny => {}
            }
        }
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

fn site<'a>(sites: &'a mut HashMap<String, Site>, task: &Task) -> &'a mut Site {
    sites.entry(task.site().into()).or_insert_with(|| Site::new(task.site()))
}
