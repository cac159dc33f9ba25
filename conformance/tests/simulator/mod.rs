//! A crawler on injected time: it drives the engine against scripted sites, and exports the log.
//!
//! Nothing here touches a network or a clock, so equal scripts give equal bytes.

// Each test binary uses a part of it.
#![allow(dead_code)]

mod web;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use knigge_policy::clock::Marks;
use knigge_policy::log::{
    Chain, Checkpoint, Correction, Digest, Export, Heads, Link, PROFILE_CHAIN, PublicKey, Record,
    SigningKey,
};
use knigge_policy::{
    Effects, Engine, Kind, OptOut, Profile, Scope, Site, Task, Ticket, Timestamp, Verdict, host,
};
use serde_json::Value;
pub use web::{Reply, Web};

/// When each simulation starts.
pub const START: &str = "2026-03-03T12:00:00Z";

/// A worker wakes this much after a wait has ended.
const LATENCY: Duration = Duration::from_millis(4);

/// A preset with ExampleBot's identity, and `more` lines of TOML.
pub fn profile(preset: &str, more: &str) -> Profile {
    let token = if more.contains("identity.token") { "" } else { "identity.token = 'ExampleBot'" };
    let text =
        format!("extends = '{preset}'\n{token}\nidentity.url = 'https://example.org/bot'\n{more}");
    Profile::parse(text.as_bytes()).unwrap()
}

pub fn duration(text: &str) -> Duration {
    knigge_policy::units::parse_duration(text).unwrap()
}

/// A record as the first release would have written it, without a revision.
pub fn first_rules(json: &str) -> String {
    let (start, end) = (json.rfind(r#""rules":"#).unwrap(), json.rfind(r#""profile":"#).unwrap());
    [&json[..start], &json[end..]].concat()
}

/// One site's state and chain.
struct Book {
    site: Site,
    chain: Chain,
    links: Vec<Link>,
    files: BTreeMap<Digest, Vec<u8>>,
}

type Rewrite = Box<dyn Fn(String) -> String>;

pub struct Sim {
    pub web: Web,
    pub now: Timestamp,
    /// Each request that a server saw.
    pub requests: Vec<(Timestamp, String)>,
    engine: Engine,
    /// The engine whose profile the log names. It differs from `engine` in an impolite crawler.
    claimed: Engine,
    forgets: Vec<String>,
    rewrite: Option<Rewrite>,
    key: SigningKey,
    profiles: BTreeSet<String>,
    books: BTreeMap<String, Book>,
    checkpoints: Vec<Checkpoint>,
    tasks: BTreeMap<String, Task>,
    due: BTreeSet<(Timestamp, String)>,
    /// Requests under way, by the time at which they end.
    flying: BTreeMap<(Timestamp, usize), (Ticket, Reply)>,
    opt_outs: BTreeMap<String, OptOut>,
}

fn engine(profile: Profile) -> Engine {
    Engine::new(profile).unwrap().signing_with(knigge_policy::signature::Key::from_seed(&[9; 32]))
}

impl Sim {
    /// A polite crawler.
    pub fn new(profile: Profile) -> Self {
        let engine = engine(profile);
        Self {
            web: Web::default(),
            now: START.parse().unwrap(),
            requests: Vec::new(),
            profiles: engine.logged_profiles().map(Into::into).collect(),
            claimed: engine.clone(),
            engine,
            forgets: Vec::new(),
            rewrite: None,
            key: SigningKey::from_seed(&[7; 32]),
            books: BTreeMap::new(),
            checkpoints: Vec::new(),
            tasks: BTreeMap::new(),
            due: BTreeSet::new(),
            flying: BTreeMap::new(),
            opt_outs: BTreeMap::new(),
        }
    }

    /// Impolite: from now on it acts on `actual`, while its log still names the profile that it was
    /// made with.
    pub fn act_on(&mut self, actual: Profile) -> &mut Self {
        self.engine = engine(actual);
        self
    }

    /// Impolite: before each decision it loses this key of the site's saved state, such as `pause`
    /// or `blocked`.
    pub fn forget(&mut self, key: &str) -> &mut Self {
        self.forgets.push(key.into());
        self
    }

    /// Impolite: each record's JSON passes through this before it is chained.
    pub fn rewrite(&mut self, rewrite: impl Fn(String) -> String + 'static) -> &mut Self {
        self.rewrite = Some(Box::new(rewrite));
        self
    }

    /// Signs with another key from now on.
    pub fn sign_with(&mut self, seed: u8) -> &mut Self {
        self.key = SigningKey::from_seed(&[seed; 32]);
        self
    }

    pub fn key(&self) -> PublicKey {
        self.key.public_key()
    }

    pub fn change_profile(&mut self, profile: Profile) -> &mut Self {
        let engine = engine(profile);
        let record = engine.profile_changed(self.claimed.profile(), self.now);
        self.profiles.extend(engine.logged_profiles().map(Into::into));
        (self.engine, self.claimed) = (engine.clone(), engine);
        self.append(PROFILE_CHAIN, &record);
        self
    }

    /// Scripts an address. Its replies come in order, and the last repeats. An address without any
    /// answers 404.
    pub fn serve(&mut self, url: &str, replies: impl IntoIterator<Item = Reply>) -> &mut Self {
        self.web.serve(url, replies);
        self
    }

    /// Queues a page, from which links are followed within its domain. A known page loses its
    /// history.
    pub fn seed(&mut self, url: &str) -> &mut Self {
        let task = Task::seed(url.parse().unwrap(), Scope::Domain);
        self.due.retain(|(_, key)| *key != task.key());
        self.queue(task, self.now);
        self
    }

    /// Crawls for a time such as `"10min"`.
    pub fn run(&mut self, time: &str) -> &mut Self {
        let end = self.now + duration(time);
        loop {
            let landing = self.flying.first_key_value().map_or(Timestamp::MAX, |(key, _)| key.0);
            let next = self.due.first().map_or(Timestamp::MAX, |first| first.0).min(landing);
            if next > end {
                self.now = end;
                return self;
            }
            self.now = self.now.max(next);
            if landing == next { self.land() } else { self.ask() }
        }
    }

    /// Lets time pass while the crawler is not running.
    pub fn sleep(&mut self, time: &str) -> &mut Self {
        self.now = self.now + duration(time);
        self
    }

    /// Sets the clock back, without a word in the log.
    pub fn set_back(&mut self, time: &str) -> &mut Self {
        self.now = Timestamp::from_micros(self.now.as_micros() - duration(time).as_micros() as i64);
        self
    }

    /// Logs the operator's word for the time, in every chain.
    pub fn vouch_for_clock(&mut self) -> &mut Self {
        let signed = self.checkpoints.last().map(Checkpoint::at).unwrap_or_default();
        book(&mut self.books, PROFILE_CHAIN);
        for name in Vec::from_iter(self.books.keys().cloned()) {
            let record = self.engine.set_clock(
                &mut book(&mut self.books, &name).site,
                Marks::new(signed, signed),
                self.now,
            );
            self.append(&name, &record);
        }
        self
    }

    /// As another release would: the log has the profile's text after this change, and new records
    /// name that.
    pub fn respell_profile(&mut self, change: impl Fn(&str) -> String) -> &mut Self {
        let text = self.profiles.first().unwrap().clone();
        let [ours, theirs] =
            [text.clone(), change(&text)].map(|text| Digest::of(text.as_bytes()).to_string());
        self.profiles.insert(change(&text));
        self.rewrite(move |json| json.replace(&ours, &theirs))
    }

    /// Loses the requests that are under way, and asks about them again.
    pub fn crash(&mut self) -> &mut Self {
        for (ticket, _) in std::mem::take(&mut self.flying).into_values() {
            self.due.insert((self.now, ticket.failed(None, "").task().key()));
        }
        self
    }

    /// Blocks a host and records that its content is erased.
    pub fn opt_out(&mut self, hostname: &str, subdomains: bool) -> &mut Self {
        self.block(hostname, subdomains).erase_content(hostname)
    }

    /// The first half of [`opt_out`](Self::opt_out). The host's tasks stay queued, for the engine
    /// to refuse.
    pub fn block(&mut self, hostname: &str, subdomains: bool) -> &mut Self {
        let site = &mut book(&mut self.books, host::site(hostname)).site;
        let (opt_out, record) = self.engine.opt_out(site, hostname, subdomains, self.now).unwrap();
        self.opt_outs.insert(hostname.into(), opt_out);
        self.append(host::site(hostname), &record);
        self
    }

    /// The second half.
    pub fn erase_content(&mut self, hostname: &str) -> &mut Self {
        let (site, opt_out) = (host::site(hostname), &self.opt_outs[hostname]);
        let stored = self
            .tasks
            .values()
            .filter(|task| opt_out.covers(task.hostname()) && task.expires().is_some());
        let record = self.engine.content_erased(
            &self.books[site].site,
            opt_out,
            stored.count() as u64,
            self.now,
        );
        self.append(site, &record);
        self
    }

    /// Takes a host's last opt-out back.
    pub fn revoke(&mut self, hostname: &str) -> &mut Self {
        let site = &mut book(&mut self.books, host::site(hostname)).site;
        let revocation =
            self.engine.receive_revocation(&self.opt_outs[hostname], &[], false, self.now);
        let record = self.engine.revoke(site, &revocation, self.now);
        self.append(host::site(hostname), &record);
        self
    }

    /// Restricts every page whose address starts so.
    pub fn restrict(&mut self, prefix: &str) -> &mut Self {
        let (url, case) = (host::parse_url(prefix).unwrap(), Default::default());
        let hostname = host::hostname(&url);
        let bar = knigge_policy::erasure::Bar::Restrict;
        let order = self.engine.receive_order(bar, &url, true, &case, self.now).unwrap();
        let site = &mut book(&mut self.books, host::site(hostname)).site;
        let record = self.engine.enter(site, &order, self.now);
        self.append(host::site(hostname), &record);
        self
    }

    pub fn hold(&mut self, hostname: &str, held: bool) -> &mut Self {
        let site = &book(&mut self.books, host::site(hostname)).site;
        let record = self.engine.hold(site, hostname, held, Some("case 17"), self.now);
        self.append(host::site(hostname), &record);
        self
    }

    /// Logs the operator's word on a host, and has the engine asked again about its tasks.
    pub fn correct(&mut self, hostname: &str, correction: Correction) -> &mut Self {
        let site = &mut book(&mut self.books, host::site(hostname)).site;
        let (record, _) =
            self.engine.correct(site, hostname, correction.clone(), self.now).unwrap();
        self.append(host::site(hostname), &record);
        let is_ours = |(_, key): &(_, String)| self.tasks[key].hostname() == hostname;
        for (_, key) in Vec::from_iter(self.due.extract_if(.., is_ours)) {
            let mut task = self.tasks[&key].clone();
            if let Correction::Recrawl { url } = &correction
                && url.as_ref().is_none_or(|url| url == task.url())
            {
                task.recrawl(self.now);
            }
            self.queue(task, self.now);
        }
        self
    }

    /// Erases the log entries under a host's opt-out.
    pub fn purge(&mut self, hostname: &str) -> &mut Self {
        let opt_out = self.opt_outs[hostname].clone();
        self.purge_where(hostname, |_, record| {
            record.erased_with().is_some_and(|name| opt_out.erases(name))
        })
    }

    /// Erases the entries that `chosen` picks by number and record, in the name of a host's
    /// opt-out.
    pub fn purge_where(
        &mut self,
        hostname: &str,
        chosen: impl Fn(u64, &Record) -> bool,
    ) -> &mut Self {
        let book = book(&mut self.books, host::site(hostname));
        let mut erased = Vec::new();
        for link in &mut book.links {
            if link
                .content()
                .is_some_and(|(_, json)| chosen(link.seq(), &serde_json::from_str(json).unwrap()))
            {
                erased.push(link.seq());
                *link = Link::new(link.seq(), link.commitment(), link.hash(), None);
            }
        }
        book.files.retain(|digest, _| names(&book.links, digest));
        for record in
            self.engine.erase_log(&mut book.site, &self.opt_outs[hostname], &erased, self.now)
        {
            self.append(host::site(hostname), &record);
        }
        self
    }

    /// Drops a site's chain, as an operator who holds the key could.
    pub fn drop_chain(&mut self, site: &str) -> &mut Self {
        self.books.remove(site);
        self
    }

    /// Signs a checkpoint, and exports every chain.
    pub fn export(&mut self) -> String {
        self.export_only(None)
    }

    /// Signs a checkpoint, and exports one chain.
    pub fn export_site(&mut self, site: &str) -> String {
        self.export_only(Some(site))
    }

    fn export_only(&mut self, only: Option<&str>) -> String {
        let heads: Heads = self.books.values().map(|book| &book.chain).collect();
        let checkpoint = Checkpoint::sign(&heads, self.checkpoints.last(), &self.key, self.now);
        let mut export = Export::new(&self.key, &heads, &checkpoint, only.is_none());
        self.checkpoints.push(checkpoint);
        let mut lines = vec![export.header()];
        lines.extend(self.checkpoints.iter().map(|checkpoint| export.checkpoint(checkpoint)));
        let chosen = || {
            self.books
                .values()
                .enumerate()
                .filter(|(_, book)| only.is_none_or(|only| only == book.chain.site()))
        };
        let is_named = |text: &&String| {
            chosen().any(|(_, book)| names(&book.links, &Digest::of(text.as_bytes())))
        };
        lines.extend(self.profiles.iter().filter(is_named).map(|text| export.profile(text)));
        for (index, book) in chosen() {
            lines.push(export.site(index, &book.chain));
            lines.extend(book.files.values().map(|bytes| export.file(bytes)));
            lines.extend(book.links.iter().map(|link| export.entry(link)));
        }
        lines.extend([export.end(), String::new()]);
        lines.join("\n")
    }

    fn queue(&mut self, task: Task, at: Timestamp) {
        self.due.insert((at.max(task.due()), task.key()));
        self.tasks.insert(task.key(), task);
    }

    fn ask(&mut self) {
        let Some((key, mut task)) =
            self.due.pop_first().and_then(|(_, key)| self.tasks.remove_entry(&key))
        else {
            return;
        };
        let siblings = self
            .tasks
            .values()
            .filter(|other| other.kind() == Kind::Page && other.hostname() == task.hostname());
        task.set_known_pages(siblings.count() as u32 + 1);
        let book = book(&mut self.books, task.site());
        if !self.forgets.is_empty() {
            let mut state = serde_json::from_str(&book.site.save()).unwrap();
            self.forgets.iter().for_each(|key| remove_key(&mut state, key));
            book.site =
                Site::load(&state.to_string(), |digest| book.files.get(&digest).cloned()).unwrap();
        }
        let decision = self.engine.decide(&mut book.site, &task, self.now);
        self.commit(&task, decision.effects());
        let again = decision.again();
        match decision.into_verdict() {
            Verdict::Allow(ticket) => {
                let reply = self.web.reply(ticket.url().as_str());
                self.requests.push((self.now, ticket.url().to_string()));
                let end = (self.now + reply.took).min(ticket.deadline());
                self.flying.insert((end, self.requests.len()), (ticket, reply));
                self.tasks.insert(key, task);
            }
            // The end of the request in flight ends this wait early.
            Verdict::Delay(wait) => {
                let landing = self.flying.iter().find(|(_, (ticket, _))| {
                    host::site(host::hostname(ticket.url())) == task.site()
                });
                let until = landing.map_or(wait.until(), |(key, _)| wait.until().min(key.0));
                self.queue(task, until + LATENCY);
            }
            Verdict::Deny if task.kind().is_control() => {}
            Verdict::Deny => self.queue(task, again.unwrap_or(Timestamp::MAX)),
            Verdict::FetchFirst(file) => {
                self.discover(file);
                self.queue(task, self.now + LATENCY);
            }
        }
    }

    fn land(&mut self) {
        let Some((_, (ticket, reply))) = self.flying.pop_first() else { return };
        let answer = reply.answer(ticket, self.now);
        let task = answer.task();
        let outcome =
            self.engine.settle(&mut book(&mut self.books, task.site()).site, &answer, self.now);
        self.tasks.remove(&task.key());
        if let Some(task) = outcome.task() {
            self.queue(task.clone(), self.now);
        }
        self.commit(task, outcome.effects());
    }

    fn commit(&mut self, task: &Task, effects: &Effects) {
        effects.records().iter().for_each(|record| self.append(task.site(), record));
        effects.found().iter().for_each(|found| self.discover(found.clone()));
        if effects.rules_changed() {
            let stored: Vec<Task> = self
                .tasks
                .values()
                .filter(|other| other.hostname() == task.hostname())
                .cloned()
                .collect();
            for page in stored {
                let Some(outcome) = self.engine.review(
                    &mut book(&mut self.books, page.site()).site,
                    &page,
                    self.now,
                ) else {
                    continue;
                };
                self.tasks.extend(outcome.task().map(|task| (task.key(), task.clone())));
                self.commit(&page, outcome.effects());
            }
        }
    }

    fn discover(&mut self, task: Task) {
        match self.tasks.get_mut(&task.key()) {
            // One that comes up too early is delayed by the engine.
            Some(known) => drop(known.merge(&task)),
            None => self.queue(task, self.now),
        }
    }

    fn append(&mut self, site: &str, record: &Record) {
        let book = book(&mut self.books, site);
        let mut json = serde_json::to_string(record).unwrap();
        if self.engine.profile() != self.claimed.profile() {
            let claim = self.claimed.hold(&book.site, "", true, None, self.now);
            json = json.replace(&record.profile().to_string(), &claim.profile().to_string());
            json = json.replace(record.user_agent(), claim.user_agent());
        }
        if let Some(rewrite) = &self.rewrite {
            json = rewrite(json);
        }
        if !json.is_empty() {
            book.files.extend(record.file().map(|(digest, bytes)| (digest, bytes.to_vec())));
            let salt = book.chain.head().as_bytes()[..16].try_into().unwrap();
            book.links.push(book.chain.append_json(json, salt));
        }
    }
}

fn book<'a>(books: &'a mut BTreeMap<String, Book>, site: &str) -> &'a mut Book {
    let new = || Book {
        site: Site::new(site),
        chain: Chain::new(site),
        links: Vec::new(),
        files: BTreeMap::new(),
    };
    books.entry(site.into()).or_insert_with(new)
}

fn names(links: &[Link], digest: &Digest) -> bool {
    let digest = digest.to_string();
    links.iter().filter_map(Link::content).any(|(_, json)| json.contains(&digest))
}

fn remove_key(value: &mut Value, key: &str) {
    match value {
        Value::Object(map) => {
            map.remove(key);
            map.values_mut().for_each(|inner| remove_key(inner, key));
        }
        Value::Array(items) => items.iter_mut().for_each(|inner| remove_key(inner, key)),
        _ => {}
    }
}
