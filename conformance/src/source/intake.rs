//! Takes archives and access logs in, and gives one crawler's requests in the order of time.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};
use knigge_policy::log::Observation;
use knigge_policy::{Kind, Response, Timestamp, Url, host};

use super::agent::Agent;
use super::client::Known;
use super::copies::Copies;
use super::input::{self, Input};
use super::inventory::{File, Flaw, Inventory, Unreadable};
use super::observed::{Observed, Sender};
use super::spool::{self, Sorted, Spool};
use super::{access, warc};
use crate::wording::{Label, Lang};

/// Stands for the host of a log that names none. RFC 6761 keeps it from being anyone's.
pub const UNNAMED_HOST: &str = "unnamed.invalid";
/// Past so many requests of one instant, a copy of a file is no longer recognised.
const MAX_AT_ONCE: usize = 100_000;

/// Reads the facts of a stored response, and the text of a control file.
pub type Observe<'a> = &'a dyn Fn(&Url, Kind, &Response) -> (Observation, Option<Arc<[u8]>>);

/// Which requests are asked about.
pub struct Selection {
    /// A bot may have changed its name.
    pub agents: Vec<Agent>,
    /// Only its host and those under it. A log that names no host is this origin's.
    pub origin: Option<Url>,
    pub addresses: Known,
    /// Whether the hosts of a site are judged together, as a profile's limits demand.
    pub is_by_site: bool,
}

impl Selection {
    /// The name under which requests to this host are sorted and judged.
    pub fn chain<'h>(&self, hostname: &'h str) -> &'h str {
        if self.is_by_site { host::site(hostname) } else { hostname }
    }

    pub(super) fn is_named_by(&self, user_agent: &[u8]) -> bool {
        self.agents.iter().any(|agent| agent.is_named_by(user_agent))
    }
}

pub(super) struct Intake<'a> {
    pub selection: &'a Selection,
    pub inventory: Inventory,
    /// The file that is being read, which is not yet in the inventory.
    pub file: File,
    pub copies: Spool,
    requests: Spool,
    hasher: RandomState,
    /// The first line of this file that cannot be read.
    first_flaw: Option<(u64, Flaw)>,
}

/// One crawler's requests, with all that is known of where they come from.
pub struct Evidence {
    pub inventory: Inventory,
    pub copies: Copies,
    pub requests: Requests,
}

/// Reads each file once. Without `archives`, an archive is refused.
pub fn read(
    paths: &[PathBuf],
    selection: &Selection,
    mut archives: Option<warc::Archives<'_>>,
) -> anyhow::Result<Evidence> {
    let mut intake = Intake {
        selection,
        inventory: Inventory::default(),
        file: File::default(),
        copies: Spool::new(),
        requests: Spool::new(),
        hasher: RandomState::new(),
        first_flaw: None,
    };
    for path in paths {
        let before = intake.inventory.files.len();
        input::each(path, &mut |input| intake.take(input, archives.as_mut()))?;
        let is_of_use = |file: &File| !file.formats.is_empty() || file.damage.is_some();
        let found = &intake.inventory.files[before..];
        ensure!(
            found.iter().any(is_of_use) || matches!(found, [File { entries: 0, .. }]),
            "{} holds neither a WARC archive nor an access log",
            path.display()
        );
    }
    let Intake { inventory, copies, requests, .. } = intake;
    let requests = Requests {
        sorted: requests.finish()?,
        has_others: !inventory.other_user_agents.is_empty(),
        has_copies: inventory.files.len() > 1,
    };
    Ok(Evidence { inventory, copies: Copies(copies.finish()?), requests })
}

impl Intake<'_> {
    fn take(
        &mut self,
        input: Input<'_>,
        archives: Option<&mut warc::Archives<'_>>,
    ) -> anyhow::Result<()> {
        let Input { name, is_named, start, bytes } = input;
        self.file.name.clone_from(&name);
        let Inventory { lines, unreadable_of_agent, .. } = self.inventory;
        let unreadable = self.inventory.unreadable.count;
        match archives {
            _ if super::is_export(&start) && is_named => {
                bail!(
                    "{name} is Knigge's own log, not an access log: `report` and `verify` judge it"
                )
            }
            Some(archives) if warc::is_start(&start) => archives.read(bytes, self)?,
            None if warc::is_start(&start) => ensure!(!is_named, "{name} is no access log"),
            _ => access::read(bytes, self)?,
        }
        let (file, first_flaw) = (std::mem::take(&mut self.file), self.first_flaw.take());
        if let (true, Some((line, flaw))) = (file.formats.is_empty(), first_flaw) {
            ensure!(
                !is_named,
                "{name} is neither a WARC archive nor an access log that can be judged. Line \
                 {line}: {}. Of compressed files, only gzip and ZIP are read",
                flaw.label(Lang::En)
            );
            // Such as a README beside the archives, which is listed as a whole.
            let inventory = &mut self.inventory;
            (inventory.lines, inventory.unreadable_of_agent) = (lines, unreadable_of_agent);
            inventory.unreadable.count = unreadable;
            inventory.unreadable.listed.truncate(unreadable as usize);
        }
        self.inventory.files.push(file);
        Ok(())
    }

    pub fn file_number(&self) -> u32 {
        self.inventory.files.len() as u32
    }

    pub fn fingerprint(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    pub fn cannot_read(&mut self, entry: u64, cause: Flaw, may_be_agent: bool) {
        self.first_flaw.get_or_insert((entry, cause));
        self.inventory.unreadable_of_agent += u64::from(may_be_agent);
        self.inventory.unreadable.add(|| Unreadable { file: self.file.name.clone(), entry, cause });
    }

    pub fn add(&mut self, request: &Observed) -> anyhow::Result<()> {
        let hostname = request.hostname();
        let selected = self.selection.origin.as_ref().map(host::hostname);
        if selected.is_some_and(|selected| !host::is_within(hostname, selected)) {
            self.inventory.left_out.other_hosts += u64::from(request.sender != Sender::Other);
            return Ok(());
        }
        // Two formats may have recorded the same request, so each has a chain of its own.
        let chain =
            [self.selection.chain(hostname).as_bytes(), &[1, request.form as u8 + 1]].concat();
        let mut key = spool::key(&chain, request.time.at());
        // Within one stamp, the order of a file may be that of the ends.
        key.push(u8::from(!request.kind().is_control()));
        self.requests.add(key, &serde_json::to_vec(request)?)
    }
}

/// Site by site and format by format, and in the order of time within each.
pub struct Requests {
    sorted: Sorted,
    /// Whether an archive names another crawler, whose a request without a name may be.
    has_others: bool,
    has_copies: bool,
}

impl Requests {
    /// Shows each request once, however many files hold it. Returns how many it has left out as
    /// duplicates, and how many as perhaps another crawler's.
    pub fn each(
        &mut self,
        mut visit: impl FnMut(Observed) -> anyhow::Result<()>,
    ) -> anyhow::Result<(u64, u64)> {
        let (mut twins, mut duplicates, mut others) = (Twins::default(), 0, 0);
        self.sorted.reset();
        while let Some((_, value)) = self.sorted.move_on_next()? {
            let mut request: Observed = serde_json::from_slice(value)?;
            if self.has_copies && twins.has(&request) {
                duplicates += u64::from(request.sender != Sender::Other);
                continue;
            }
            if request.sender == Sender::Unnamed && self.has_others {
                (request.sender, others) = (Sender::Other, others + 1);
            }
            visit(request)?;
        }
        Ok((duplicates, others))
    }
}

/// The requests of one instant. Equal lines in one file are several requests, so a later file adds
/// only as many as it has more.
#[derive(Default)]
struct Twins {
    at: Timestamp,
    /// The file last seen, how many it has had, and the most that any has had.
    seen: HashMap<u64, (u32, u64, u64)>,
}

impl Twins {
    fn has(&mut self, request: &Observed) -> bool {
        let at = request.time.at();
        if std::mem::replace(&mut self.at, at) != at || self.seen.len() > MAX_AT_ONCE {
            self.seen = HashMap::new();
        }
        let (file, count, most) = self.seen.entry(request.fingerprint).or_default();
        *count = if std::mem::replace(file, request.file) == request.file { *count + 1 } else { 1 };
        let is_twin = *count <= *most;
        *most = (*most).max(*count);
        is_twin
    }
}
