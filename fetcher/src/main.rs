//! The `knigge` program.

mod cli;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use cli::report::{self, Logging};

/// Crawls politely, keeps the promises of a profile, and logs the proof.
///
/// Results go to stdout, progress and errors to stderr. Exit status 2 means bad usage, bad input or failure.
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
    Status(cli::status::Args),
    Optout(cli::erase::OptOut),
    Hold(cli::erase::Hold),
    Purge(cli::erase::Purge),
    Export(cli::export::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let Cli { command, logging } = Cli::parse();
    logging.start();
    let result = match command {
        Command::Init(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Crawl(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Optout(args) => args.run(),
        Command::Hold(args) => args.run(),
        Command::Purge(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| report::fail(&error))
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "knigge", &mut script);
    report::print(&String::from_utf8(script)?)
}
