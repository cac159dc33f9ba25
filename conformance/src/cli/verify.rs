//! `knigge-audit verify`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use knigge_policy::log::PublicKey;

use crate::verify::{self, Authority, Options};

/// Check an exported log: that it is intact, that it replays, and that the promises were kept
///
/// Exits 0 if all three checks pass, 1 on a finding, and 2 if the log cannot be read or a later
/// release wrote it.
#[derive(clap::Args)]
pub struct Args {
    /// The file that `knigge export log` wrote, or - for stdin
    log: PathBuf,
    /// The operator's public key, as `knigge export key` writes it. Without it, anyone could have
    /// signed the log
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// An earlier export, of which nothing may have been rewritten
    #[arg(long, value_name = "EARLIER_LOG")]
    against: Option<PathBuf>,
    /// The CA certificate of a timestamp authority, in PEM or DER. The log must hold tokens under
    /// it, and agree with them
    #[arg(long, value_name = "FILE")]
    tsa_ca: Option<PathBuf>,
    /// Judge conduct by this published profile, and not by those in the log
    #[arg(long, value_name = "PRESET|FILE")]
    promised: Option<String>,
    /// Count it as a finding if older rules decided an entry differently than today's do
    #[arg(long)]
    strict: bool,
    /// Write the results as JSON
    #[arg(long)]
    json: bool,
}

/// Verifies the log and prints the three results.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        key: args.key.as_deref().map(read_key).transpose()?,
        against: args.against.as_deref().map(open).transpose()?,
        authority: args.tsa_ca.as_deref().map(read_authority).transpose()?,
        promised: args.promised.as_deref().map(super::promised::read).transpose()?,
        strict: args.strict,
        ..Options::default()
    };
    let audit = verify::audit(open(&args.log)?, options, |_| {})
        .with_context(|| format!("{} cannot be verified", args.log.display()))?;
    super::print(if args.json { verify::json(&audit) } else { verify::text(&audit)? })?;
    ensure!(
        audit.has_finding() || audit.later == 0,
        "{} was written by a later release, so only its bytes could be checked",
        args.log.display()
    );
    Ok(ExitCode::from(u8::from(audit.has_finding())))
}

/// Opens a file, or stdin for `-`.
pub(crate) fn open(path: &Path) -> anyhow::Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    ensure!(
        !path.is_dir(),
        "{} is a folder; `knigge export log` and `knigge export key` write the files",
        path.display()
    );
    Ok(Box::new(File::open(path).with_context(|| format!("{} cannot be read", path.display()))?))
}

/// Reads the value of `--tsa-ca`.
pub(crate) fn read_authority(path: &Path) -> anyhow::Result<Authority> {
    const MAX_BYTES: u64 = 4 << 20;
    let bytes = super::first_bytes(path, MAX_BYTES + 1)
        .with_context(|| format!("{} cannot be read", path.display()))?;
    let unusable = || format!("{} is not a timestamp authority's CA certificate", path.display());
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{}: it exceeds 4 MiB", unusable());
    Authority::parse(&bytes).with_context(unusable)
}

/// Reads the value of `--key`.
pub(crate) fn read_key(path: &Path) -> anyhow::Result<PublicKey> {
    let mut bytes = Vec::new();
    open(path)?.take(4096).read_to_end(&mut bytes)?;
    let parsed = encoding_rs::UTF_8.decode(&bytes).0.trim().parse();
    parsed.map_err(|error| {
        anyhow!("{} is not a public key as `knigge export key` writes it: {error}", path.display())
    })
}
