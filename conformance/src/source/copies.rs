//! The control files in archives, by address and time. A redirect's end or a revisit's body may lie
//! in any other file.

use std::sync::Arc;
use std::time::Duration;

use knigge_policy::log::Observation;
use knigge_policy::{Timestamp, Url};
use serde::{Deserialize, Serialize};

use super::observed::Observed;
use super::spool::{self, Sorted, Spool};

/// RFC 9309 2.3.1.2 asks for five, and a revisit may follow.
const MAX_HOPS: usize = 6;
/// Captures of one address among which a request's own is sought.
const MAX_AT_ONCE: usize = 100;
/// How far apart two captures may be that show the same file (RFC 9309 2.4).
const DAY: Duration = Duration::from_secs(86_400);

/// What a request for a control file came to.
#[derive(Debug, Clone)]
pub enum Copy {
    /// A success, or a 4xx that shows there is no such file.
    Read { status: u16, file: Option<Arc<[u8]>> },
    /// An answer that leaves an earlier copy standing.
    Nothing,
    /// The crawler may have got a file that the source does not hold.
    Unknown,
}

impl Copy {
    /// From the status alone.
    pub fn of(status: Option<u16>) -> Self {
        match status {
            None | Some(..200 | 304 | 429 | 500..) => Self::Nothing,
            Some(status @ 400..500) => Self::Read { status, file: None },
            Some(_) => Self::Unknown,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub at: Timestamp,
    /// The numbers of its file and its record.
    pub record: (u32, u64),
    pub answer: Observation,
    /// For a revisit, the address and time of the capture that has the body.
    pub original: Option<(Url, Timestamp)>,
}

impl Entry {
    pub fn add_to(&self, spool: &mut Spool, url: &Url, file: Option<&[u8]>) -> anyhow::Result<()> {
        let mut value = serde_json::to_vec(self)?;
        value.extend(file.into_iter().flat_map(|file| [b"\n", file]).flatten());
        spool.add(spool::key(url.as_str().as_bytes(), self.at), &value)
    }
}

type Found = (Entry, Option<Arc<[u8]>>);

pub struct Copies(pub(super) Sorted);

impl Copies {
    /// What a request in an archive came to.
    pub fn of(&mut self, request: &Observed) -> anyhow::Result<Option<Copy>> {
        let (url, record) = (&request.url, (request.file, request.entry));
        let mut found = self.next(url, request.time.at())?;
        // Another crawler may have asked in the same second.
        for _ in 0..MAX_AT_ONCE {
            match found {
                Some(found) if found.0.record == record => {
                    return self.follow(url, found).map(Some);
                }
                Some(_) => found = decode(url, self.0.move_on_next()?)?,
                None => break,
            }
        }
        Ok(None)
    }

    /// What the first request for `url` within a day from `at` came to, and when that was.
    pub fn after(&mut self, url: &Url, at: Timestamp) -> anyhow::Result<Option<(Timestamp, Copy)>> {
        self.next(url, at)?.map(|found| Ok((found.0.at, self.follow(url, found)?))).transpose()
    }

    fn follow(&mut self, url: &Url, mut found: Found) -> anyhow::Result<Copy> {
        let mut url = url.clone();
        for _ in 0..=MAX_HOPS {
            let (Entry { at, answer, original, .. }, file) = found;
            let further = match (answer.status(), original) {
                (Some(300..400), _) if answer.is_redirect() => {
                    let Some(mut target) = answer.redirect_target(&url) else { break };
                    target.set_fragment(None);
                    url = target;
                    match self.next(&url, at)? {
                        // The crawler may have had the target already.
                        None => self.last(&url, at, |it| at.since(it.at) <= DAY)?,
                        next => next,
                    }
                }
                (None | Some(200..300 | 304), Some((address, at))) => {
                    url = address;
                    self.last(&url, at, |it| it.original.is_none())?
                }
                (Some(200..500), _) if answer.problem().is_some() => None,
                (Some(status @ 200..300), _) => {
                    return Ok(Copy::Read { status, file });
                }
                (status, _) => return Ok(Copy::of(status)),
            };
            let Some(further) = further else { break };
            found = further;
        }
        Ok(Copy::Unknown)
    }

    fn next(&mut self, url: &Url, at: Timestamp) -> anyhow::Result<Option<Found>> {
        let key = spool::key(url.as_str().as_bytes(), at);
        let found = decode(url, self.0.move_on_key_greater_than_or_equal_to(key)?)?;
        Ok(found.filter(|found| found.0.at.since(at) <= DAY))
    }

    /// The last capture up to the end of the second of `at`, if it passes the test.
    fn last(
        &mut self,
        url: &Url,
        at: Timestamp,
        test: impl Fn(&Entry) -> bool,
    ) -> anyhow::Result<Option<Found>> {
        let key = spool::key(url.as_str().as_bytes(), at + Duration::from_secs(1));
        let found = decode(url, self.0.move_on_key_lower_than_or_equal_to(key)?)?;
        Ok(found.filter(|found| test(&found.0)))
    }
}

fn decode(url: &Url, found: Option<(&[u8], &[u8])>) -> anyhow::Result<Option<Found>> {
    let is_ours = |key: &[u8]| {
        key.strip_prefix(url.as_str().as_bytes()).is_some_and(|rest| rest.first() == Some(&0))
    };
    let Some((_, value)) = found.filter(|(key, _)| is_ours(key)) else { return Ok(None) };
    let mut parts = value.splitn(2, |byte| *byte == b'\n');
    let entry = serde_json::from_slice(parts.next().unwrap_or_default())?;
    Ok(Some((entry, parts.next().map(Arc::from))))
}
