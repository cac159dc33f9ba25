//! The `knigge` program: its commands, and the way into them.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::cli;
use crate::cli::report::{self, Logging};

/// Crawls politely, keeps the promises of a profile, and logs the proof.
///
/// Results go to stdout, progress and errors to stderr. Exit status 2 means bad usage, bad input or
/// failure.
#[derive(Parser)]
#[command(name = "knigge", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: Logging,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(cli::init::Args),
    Check(cli::check::Args),
    Crawl(cli::crawl::Args),
    Gate(cli::gate::Args),
    Reload(cli::change::Args),
    Status(cli::status::Args),
    Why(cli::why::Args),
    Pause(cli::correct::Pause),
    Resume(cli::correct::Resume),
    Recrawl(cli::correct::Recrawl),
    Identity(cli::identity::Args),
    Optout(cli::erase::OptOut),
    Hold(cli::erase::Hold),
    Purge(cli::erase::Purge),
    Erase(cli::rights::Erase),
    Restrict(cli::rights::Restrict),
    Find(cli::find::Args),
    Export(cli::export::Args),
    Stamp(cli::stamp::Args),
    Recover(cli::recover::Args),
    Migrate(cli::migrate::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
        /// Ignored, so that a script can give it to every command
        #[arg(long = "state", value_name = "S")]
        _state: Option<OsString>,
    },
}

/// Runs the `knigge` program with these arguments, of which the first is its name.
///
/// It takes over the process: its logging, its signals and, on bad usage, its exit. So call it
/// once, from a `main`.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let args = Vec::from_iter(args);
    if has_stray_database(&args) {
        let message =
            "a database's URL goes right after --state, or after --to in `knigge migrate`";
        Cli::command().error(clap::error::ErrorKind::InvalidValue, message).exit();
    }
    let matches = cli::help::grouped(Cli::command()).get_matches_from(args);
    let Cli { command, logging } = Cli::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
    logging.start();
    let result = match command {
        Command::Init(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Crawl(args) => args.run(),
        Command::Gate(args) => args.run(),
        Command::Reload(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Why(args) => args.run(),
        Command::Pause(args) => args.run(),
        Command::Resume(args) => args.run(),
        Command::Recrawl(args) => args.run(),
        Command::Identity(args) => args.run(),
        Command::Optout(args) => args.run(),
        Command::Hold(args) => args.run(),
        Command::Purge(args) => args.run(),
        Command::Erase(args) => args.run(),
        Command::Restrict(args) => args.run(),
        Command::Find(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Stamp(args) => args.run(),
        Command::Recover(args) => args.run(),
        Command::Migrate(args) => args.run(),
        Command::Completions { shell, .. } => completions(shell),
    };
    result.unwrap_or_else(|error| report::fail(&error))
}

/// Taken for a seed, a host or a file, a database's URL would be quoted in an error, with its
/// password.
fn has_stray_database(args: &[OsString]) -> bool {
    let args: Vec<String> =
        args.iter().map(|arg| arg.to_string_lossy().trim().to_lowercase()).collect();
    args.windows(2).any(|pair| {
        let joined = pair[1].split_once('=').filter(|(flag, _)| flag.starts_with('-'));
        let (flag, value) = joined.unwrap_or((&pair[0], &pair[1]));
        let (scheme, rest) = value.split_once(':').unwrap_or_default();
        let is_database = scheme.ends_with("postgres") || scheme.ends_with("postgresql");
        is_database
            && !scheme.contains('/')
            && rest.starts_with('/')
            && !["--state", "--to"].contains(&flag)
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "knigge", &mut script);
    report::print(&String::from_utf8(script)?)
}
