//! Reading a log on several cores. Each thread takes a batch of lines all the way: it hashes and parses
//! them, and then waits for their turn to be linked, replayed and judged. To hand records from core to
//! core would cost a quarter more.

use std::io::Read;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use knigge_policy::Error;
use knigge_policy::log::{Item, Lines, Prepared, Reader, Replayed};

/// More would only wait for their turn.
const MAX_THREADS: usize = 6;

/// The bytes of one batch. With fewer, the cores are idle while threads wake each other.
const BATCH: usize = 512 << 10;

/// What a line holds, with the damage that it has brought to light.
pub struct Line {
    pub item: Item,
    pub faults: Vec<Error>,
    pub replayed: Replayed,
}

struct Batch {
    number: usize,
    text: String,
    /// Where each line ends.
    ends: Vec<usize>,
}

impl Batch {
    /// Returns whether there may be more.
    fn fill(&mut self, lines: &mut Lines<impl Read>) -> std::io::Result<bool> {
        // Short lines take more room than their text.
        while self.text.len() + size_of::<Line>() * self.ends.len() < BATCH {
            let Some(line) = lines.read()? else { return Ok(false) };
            self.text += &line;
            self.ends.push(self.text.len());
        }
        Ok(true)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| &self.text[*start..*end])
    }
}

/// A panic is passed on when its thread is joined.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of the batch that each of the three steps takes next. `None` once a thread has failed.
struct Turns(Mutex<Option<[usize; 3]>>, Condvar);

impl Turns {
    /// Waits until the batches before this number are through a step. Returns false after a failure.
    fn wait(&self, step: usize, number: usize) -> bool {
        let is_early = |next: &mut Option<[usize; 3]>| next.is_some_and(|it| it[step] < number);
        self.1.wait_while(locked(&self.0), is_early).is_ok_and(|next| next.is_some())
    }

    /// Does nothing after a failure.
    fn take(&self, step: usize, batch: &Batch, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.wait(step, batch.number) {
            work()?;
            locked(&self.0).iter_mut().for_each(|next| next[step] += 1);
            self.1.notify_all();
        }
        Ok(())
    }
}

/// Ends all waiting, unless it is forgotten.
struct Failure<'a>(&'a Turns);

impl Drop for Failure<'_> {
    fn drop(&mut self) {
        *locked(&self.0.0) = None;
        self.0.1.notify_all();
    }
}

/// Shows `judge` each line in order. The reader may have read further. If the input fails, it has
/// seen all lines before that.
pub fn each_line(
    mut input: Lines<impl Read>,
    reader: &Mutex<Reader>,
    replay: impl FnMut(&Item) -> Replayed + Send,
    judge: impl FnMut(&Line) -> Result<()> + Send,
) -> Result<()> {
    let (replay, judge) = (Mutex::new(replay), Mutex::new(judge));
    let turns = Turns(Mutex::new(Some([0; 3])), Condvar::new());
    let take = |batch: Batch| {
        let (prepared, mut lines) = (Vec::from_iter(batch.texts().map(Prepared::new)), Vec::new());
        turns.take(0, &batch, || {
            let mut reader = locked(reader);
            for (text, prepared) in batch.texts().zip(prepared) {
                let item = reader.read_prepared(text, prepared)?;
                lines.push(Line {
                    item,
                    faults: reader.take_faults(),
                    replayed: Replayed::NoDecision,
                });
            }
            Ok(())
        })?;
        turns.take(1, &batch, || {
            let replay = &mut *locked(&replay);
            lines.iter_mut().for_each(|line| line.replayed = replay(&line.item));
            Ok(())
        })?;
        turns.take(2, &batch, || lines.iter().try_for_each(&mut *locked(&judge)))
    };
    let work = |batches: Arc<Mutex<Receiver<Batch>>>| {
        let failure = Failure(&turns);
        let mut batches = std::iter::from_fn(|| locked(&batches).recv().ok());
        batches.try_for_each(take).map(|()| std::mem::forget(failure))
    };
    // More than the cores, so that none is idle while a thread waits for its turn.
    let count = std::thread::available_parallelism().map_or(1, |cores| usize::from(cores) + 2);
    std::thread::scope(|scope| {
        let (send, batches) = sync_channel(4);
        let start =
            |batches| std::thread::Builder::new().spawn_scoped(scope, move || work(batches));
        let threads = std::iter::repeat_n(Arc::new(Mutex::new(batches)), count.min(MAX_THREADS));
        let threads = threads.map(start).collect::<Result<Vec<_>, _>>();
        let (threads, mut has_more) = (threads.context("cannot start a thread")?, Ok(true));
        for number in 0.. {
            let mut batch =
                Batch { number, text: String::with_capacity(BATCH + 4096), ends: Vec::new() };
            has_more = batch.fill(&mut input);
            // Only one very long line is in memory at a time.
            let awaited = if batch.text.len() > 2 * BATCH { number + 1 } else { 0 };
            if send.send(batch).is_err() || !turns.wait(2, awaited) || !matches!(has_more, Ok(true))
            {
                break;
            }
        }
        drop(send);
        for thread in threads {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(has_more.map(drop)?)
    })
}
