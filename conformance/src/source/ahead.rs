//! Hashing and parsing the lines of a log on other cores, while those before them are judged.

use std::io::Read;
use std::mem::take;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

use anyhow::{Context, Result};
use knigge_policy::log::{Item, Lines, Prepared};

/// More could not be kept busy by the one thread that judges.
const MAX_THREADS: usize = 3;

/// The bytes of one batch, and of all that are read ahead. A longer line is read by itself.
const BATCH: usize = 128 << 10;
const AHEAD: usize = 16 * BATCH;

#[derive(Default)]
struct Batch {
    text: String,
    /// Where each line ends.
    ends: Vec<usize>,
    prepared: Vec<Prepared>,
    /// What the helper's last batch came to. Memory is freed fastest by the thread that took it.
    spent: Vec<Item>,
}

impl Batch {
    /// Returns whether there may be more.
    fn fill(&mut self, lines: &mut Lines<impl Read>) -> std::io::Result<bool> {
        self.text.clear();
        self.ends.clear();
        while self.size() < BATCH {
            let Some(line) = lines.read()? else { return Ok(false) };
            self.text += &line;
            self.ends.push(self.text.len());
        }
        Ok(true)
    }

    /// Empty lines count too.
    fn size(&self) -> usize {
        self.text.len() + 16 * self.ends.len()
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| &self.text[*start..*end])
    }
}

/// A thread that prepares batches in turn, and ends when this is dropped.
struct Helper(Sender<Batch>, Receiver<Batch>);

impl Helper {
    fn start<'scope>(scope: &'scope Scope<'scope, '_>) -> std::io::Result<Self> {
        let ((send, raw), (done, receive)) = (channel::<Batch>(), channel());
        std::thread::Builder::new().spawn_scoped(scope, move || {
            for mut batch in raw {
                batch.spent.clear();
                let prepared = batch.lines().map(Prepared::new).collect();
                // Nobody listens once the reading has failed.
                let _ = done.send(Batch { prepared, ..batch });
            }
        })?;
        Ok(Self(send, receive))
    }
}

/// Shows `read` each line in order. If the input fails, it has seen all lines before that.
pub fn each_line(
    mut lines: Lines<impl Read>,
    mut read: impl FnMut(&str, Prepared) -> Result<Item>,
) -> Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    std::thread::scope(|scope| {
        let helpers = (0..threads).map(|_| Helper::start(scope)).collect::<Result<Vec<_>, _>>();
        let helpers = helpers.context("cannot start a thread")?;
        let (mut sent, mut taken, mut ahead, mut has_more) = (0, 0, 0, Ok(true));
        let mut spare = Vec::from_iter(helpers.iter().map(|_| Vec::new()));
        loop {
            if matches!(has_more, Ok(true)) && ahead < AHEAD {
                let mut batch: Batch = spare[sent % threads].pop().unwrap_or_default();
                has_more = batch.fill(&mut lines);
                ahead += batch.size();
                helpers[sent % threads].0.send(batch).ok().context("a thread has failed")?;
                sent += 1;
            } else if taken < sent {
                let mut batch = helpers[taken % threads].1.recv().context("a thread has failed")?;
                let (prepared, mut spent) = (take(&mut batch.prepared), take(&mut batch.spent));
                for (line, prepared) in batch.lines().zip(prepared) {
                    spent.push(read(line, prepared)?);
                }
                ahead -= batch.size();
                // One that a long line has grown is not kept.
                if batch.size() < 2 * BATCH {
                    spare[taken % threads].push(Batch { spent, ..batch });
                }
                taken += 1;
            } else {
                return Ok(has_more.map(drop)?);
            }
        }
    })
}
