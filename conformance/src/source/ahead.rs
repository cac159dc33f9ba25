//! Reading a log on several cores. Lines go through four stages in batches, and keep their order:
//! helpers hash and parse them, the caller's thread links them, one more thread replays them, and the
//! caller's judges them.

use std::io::Read;
use std::mem::take;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

use anyhow::{Context, Result};
use knigge_policy::Error;
use knigge_policy::log::{Item, Lines, Prepared, Reader, Replayed};

/// More could not be kept busy by the one thread that judges.
const MAX_HELPERS: usize = 3;

/// The bytes of one batch, and of all that are read ahead. A longer line is read by itself.
const BATCH: usize = 128 << 10;
const AHEAD: usize = 24 * BATCH;

/// By how many batches the linking is ahead of the judging.
const LEAD: usize = 8;

/// What a line holds, with the damage that it has brought to light.
pub struct Line {
    pub item: Item,
    pub faults: Vec<Error>,
    pub replayed: Replayed,
}

#[derive(Default)]
struct Batch {
    text: String,
    /// Where each line ends.
    ends: Vec<usize>,
    prepared: Vec<Prepared>,
    /// They go back to their helper, since memory is freed fastest by the thread that took it.
    lines: Vec<Line>,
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

    /// Short lines take more room than their text.
    fn size(&self) -> usize {
        self.text.len() + size_of::<Line>() * self.ends.len()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| &self.text[*start..*end])
    }

    fn prepare(&mut self) {
        self.lines.clear();
        self.prepared = self.texts().map(Prepared::new).collect();
    }

    fn link(&mut self, reader: &mut Reader) -> Result<()> {
        let (prepared, mut lines) = (take(&mut self.prepared), take(&mut self.lines));
        for (text, prepared) in self.texts().zip(prepared) {
            let item = reader.read_prepared(text, prepared)?;
            lines.push(Line { item, faults: reader.take_faults(), replayed: Replayed::NoDecision });
        }
        self.lines = lines;
        Ok(())
    }
}

/// A thread that works on batches in turn, and ends when this is dropped.
struct Stage(Sender<Batch>, Receiver<Batch>);

impl Stage {
    fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        mut work: impl FnMut(&mut Batch) + Send + 'scope,
    ) -> Result<Self> {
        let ((send, waiting), (done, receive)) = (channel::<Batch>(), channel());
        let run = move || {
            waiting.iter().try_for_each(|mut batch| {
                work(&mut batch);
                done.send(batch).ok()
            })
        };
        std::thread::Builder::new().spawn_scoped(scope, run).context("cannot start a thread")?;
        Ok(Self(send, receive))
    }

    fn send(&self, batch: Batch) -> Result<()> {
        self.0.send(batch).ok().context("a thread has failed")
    }

    fn receive(&self) -> Result<Batch> {
        self.1.recv().context("a thread has failed")
    }
}

/// Shows `judge` each line in order, with a reader that may have read further. If the input fails, it
/// has seen all lines before that.
pub fn each_line(
    mut input: Lines<impl Read>,
    reader: &mut Reader,
    mut replay: impl FnMut(&Item) -> Replayed + Send,
    mut judge: impl FnMut(&Line, &Reader) -> Result<()>,
) -> Result<()> {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_HELPERS);
    std::thread::scope(|scope| {
        let helpers = (0..count).map(|_| Stage::start(scope, Batch::prepare));
        let helpers = helpers.collect::<Result<Vec<_>>>()?;
        let replayer = Stage::start(scope, |batch| {
            batch.lines.iter_mut().for_each(|line| line.replayed = replay(&line.item))
        })?;
        let mut spare = Vec::from_iter(helpers.iter().map(|_| Vec::new()));
        let (mut filled, mut linked, mut judged, mut ahead, mut has_more) = (0, 0, 0, 0, Ok(true));
        loop {
            if matches!(has_more, Ok(true)) && ahead < AHEAD {
                let mut batch: Batch = spare[filled % count].pop().unwrap_or_default();
                has_more = batch.fill(&mut input);
                ahead += batch.size();
                helpers[filled % count].send(batch)?;
                filled += 1;
            } else if linked < filled.min(judged + LEAD) {
                let mut batch = helpers[linked % count].receive()?;
                batch.link(reader).and_then(|()| replayer.send(batch))?;
                linked += 1;
            } else if judged < linked {
                let batch = replayer.receive()?;
                batch.lines.iter().try_for_each(|line| judge(line, reader))?;
                ahead -= batch.size();
                // One that a long line has grown is not kept.
                spare[judged % count].extend(Some(batch).filter(|it| it.size() < 2 * BATCH));
                judged += 1;
            } else {
                return Ok(has_more.map(drop)?);
            }
        }
    })
}
