//! Runs the program under audit: no shell, a time limit, and bounded output.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, bail};
use wait_timeout::ChildExt;

/// How much of stdout and of stderr is kept. The end is kept, since that is where a program says
/// why it failed.
const OUTPUT_LIMIT: usize = 64 * 1024;

/// How long to wait for the pipes to close: a process that left the group may hold them open for
/// ever.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// A command line with placeholders such as `%url%`.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    text: String,
    words: Vec<String>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// By itself, with this status.
    Exit(i32),
    /// By this signal.
    Crash(i32),
    /// Not within the time limit.
    Hang,
}

/// A finished run.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub outcome: Outcome,
    pub stdout: String,
    pub stderr: String,
}

impl Template {
    /// Splits `text` into words with a POSIX shell's quoting. Nothing else of a shell applies.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let words = shlex::split(text)
            .with_context(|| format!("the command `{text}` has an unclosed quote"))?;
        if words.is_empty() {
            bail!("the command is empty");
        }
        Ok(Self { text: text.to_owned(), words })
    }

    /// The program's name or path, as typed.
    pub fn program(&self) -> &str {
        &self.words[0]
    }

    /// Whether `placeholder`, such as `%url%`, occurs in the command.
    pub fn uses(&self, placeholder: &str) -> bool {
        self.words.iter().any(|word| word.contains(placeholder))
    }

    /// The program and its arguments, given pairs such as `("%url%", "https://example.com/")`.
    pub fn arguments(&self, values: &[(&str, &str)]) -> Vec<String> {
        self.words.iter().map(|word| substitute(word, values)).collect()
    }

    /// Runs the command, in `dir` if one is given. The only error is a program that cannot be
    /// started or waited for.
    pub fn run(
        &self,
        values: &[(&str, &str)],
        dir: Option<&Path>,
        timeout: Duration,
    ) -> anyhow::Result<Run> {
        let arguments = self.arguments(values);
        let mut command = Command::new(&arguments[0]);
        command
            .args(&arguments[1..])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child =
            command.spawn().with_context(|| format!("cannot start `{}`", self.program()))?;

        let (open, closed) = mpsc::channel::<()>();
        let stdout = Tail::of(child.stdout.take(), open.clone());
        let stderr = Tail::of(child.stderr.take(), open);
        let outcome = finish(&mut child, timeout)
            .with_context(|| format!("cannot wait for `{}`", self.program()))?;
        // Nothing is ever sent: this returns when both readers have dropped their ends.
        let _ = closed.recv_timeout(DRAIN_TIME);
        Ok(Run { outcome, stdout: stdout.text(), stderr: stderr.text() })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Crash(signal) => write!(f, "crashed with signal {signal}"),
            Self::Hang => f.write_str("did not end within the time limit"),
        }
    }
}

/// One pass, so that a value which itself looks like a placeholder stays as it is.
fn substitute(mut word: &str, values: &[(&str, &str)]) -> String {
    let mut result = String::new();
    let next = |rest: &str| values.iter().filter_map(|pair| Some((rest.find(pair.0)?, pair))).min();
    while let Some((at, (placeholder, value))) = next(word) {
        result.push_str(&word[..at]);
        result.push_str(value);
        word = &word[at + placeholder.len()..];
    }
    result + word
}

/// Waits for the child, then ends whatever is left of its process group.
fn finish(child: &mut Child, timeout: Duration) -> io::Result<Outcome> {
    // A limit beyond the clock's range is no limit.
    let status = match Instant::now().checked_add(timeout) {
        Some(_) => child.wait_timeout(timeout),
        None => child.wait().map(Some),
    };
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        // Fails if the group is already empty, which is the usual case.
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let Some(status) = status? else {
        child.kill()?;
        child.wait()?;
        return Ok(Outcome::Hang);
    };
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ok(Outcome::Crash(signal));
    }
    Ok(Outcome::Exit(status.code().unwrap_or(-1)))
}

/// The last bytes of a pipe, which a thread drains so that the child never blocks on it.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    fn of(pipe: Option<impl Read + Send + 'static>, open: mpsc::Sender<()>) -> Self {
        let tail = Self::default();
        if let Some(mut pipe) = pipe {
            let mut sink = tail.clone();
            thread::spawn(move || {
                // A pipe that fails has nothing more to give.
                let _ = io::copy(&mut pipe, &mut sink);
                drop(open);
            });
        }
        tail
    }

    fn text(&self) -> String {
        let bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(OUTPUT_LIMIT)..]).into_owned()
    }
}

impl io::Write for Tail {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.extend_from_slice(chunk);
        if bytes.len() > 2 * OUTPUT_LIMIT {
            let excess = bytes.len() - OUTPUT_LIMIT;
            bytes.drain(..excess);
        }
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn run(command: &str, timeout: Duration) -> Run {
        Template::parse(command).unwrap().run(&[], None, timeout).unwrap()
    }

    #[test]
    fn a_value_stays_one_argument_and_is_not_expanded_again() {
        let template = Template::parse("prog --url=%url% '%agent% x' 100%").unwrap();
        let values = [("%url%", "http://a.test/%agent%; b"), ("%agent%", "%url%")];
        assert_eq!(
            template.arguments(&values),
            ["prog", "--url=http://a.test/%agent%; b", "%url% x", "100%"]
        );
    }

    #[test]
    fn a_bad_command_is_an_error() {
        assert!(Template::parse("prog 'open").unwrap_err().to_string().contains("unclosed quote"));
        assert!(Template::parse("  ").unwrap_err().to_string().contains("empty"));
        let missing = Template::parse("./no-such-program").unwrap().run(&[], None, Duration::MAX);
        assert!(missing.unwrap_err().to_string().contains("cannot start `./no-such-program`"));
    }

    #[test]
    fn exit_crash_and_hang_are_told_apart() {
        assert_eq!(run("sh -c 'exit 3'", Duration::MAX).outcome, Outcome::Exit(3));
        assert_eq!(run("sh -c 'kill -9 $$'", Duration::MAX).outcome, Outcome::Crash(9));
        assert_eq!(
            run("sh -c 'sleep 30 & sleep 30'", Duration::from_millis(20)).outcome,
            Outcome::Hang
        );
    }

    #[test]
    fn only_the_end_of_long_output_is_kept() {
        let run = run("sh -c 'head -c 500000 /dev/zero; echo end; echo oops >&2'", Duration::MAX);
        assert_eq!((run.stdout.len(), run.stderr.as_str()), (OUTPUT_LIMIT, "oops\n"));
        assert!(run.stdout.ends_with("end\n"));
    }
}
