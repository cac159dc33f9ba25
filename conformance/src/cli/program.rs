//! The `knigge-audit` program: its commands, and the way into them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli;
use crate::process::LIBRARY;

/// Audits any crawler against RFC 9309 and against its own promises.
///
/// Exit status: 0 on a pass, 1 on a finding, 2 on bad usage, bad input or failure.
#[derive(Parser)]
#[command(name = "knigge-audit", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Declares the subcommands. Each takes its options and its help text from `Args` in its module of
/// `cli`.
macro_rules! subcommands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($variant(cli::$module::Args),)*
            /// Print a completion script for a shell
            Completions { shell: clap_complete::Shell },
        }

        fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
            match command {
                $(Command::$variant(args) => cli::$module::run(args),)*
                Command::Completions { shell } => completions(shell),
            }
        }
    };
}

subcommands! {
    Suite => suite,
    Probe => probe,
    Verify => verify,
    Report => report,
    Inspect => inspect,
    Reconcile => reconcile,
    Summary => summary,
    Botpage => botpage,
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "knigge-audit", &mut script);
    cli::print(script)?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the `knigge-audit` program with these arguments, of which the first is its name. On bad
/// usage it ends the process.
///
/// Results name the digest of the auditing code. Give its `library` if that is not the executable.
pub fn run(args: impl IntoIterator<Item = OsString>, library: Option<PathBuf>) -> ExitCode {
    LIBRARY.get_or_init(|| library);
    dispatch(Cli::parse_from(args).command).unwrap_or_else(|error| cli::fail(&error))
}
