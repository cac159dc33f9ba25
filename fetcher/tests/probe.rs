//! The `knigge` program under each preset, graded by `knigge-audit probe` from the servers' side.

use std::process::ExitCode;
use std::thread;

use clap::Parser;
use knigge_conformance::cli::probe;
use knigge_policy::Profile;

const IDENTITY: &str = "--agent ExampleBot --contact https://example.org/bot";

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    args: probe::Args,
}

/// The probe prints its report, with the requests behind each finding.
fn passes(preset: &str) -> bool {
    let program = env!("CARGO_BIN_EXE_knigge");
    let crawler = format!(
        "'{program}' crawl --profile {preset} {IDENTITY} --state %dir% --allow-private %url%"
    );
    let transcripts = format!("{}/probe-{preset}", env!("CARGO_TARGET_TMPDIR"));
    let words =
        ["probe", "--crawler", &crawler, "--profile", preset, "--transcripts", &transcripts];
    probe::run(Cli::parse_from(words.into_iter().chain(IDENTITY.split(' '))).args).unwrap()
        == ExitCode::SUCCESS
}

#[test]
#[ignore = "waits out real gaps and timeouts, for up to two minutes"]
fn every_preset_passes_the_probe() {
    let failed: Vec<_> = thread::scope(|scope| {
        let probes: Vec<_> = Profile::presets()
            .map(|name| scope.spawn(move || (!passes(name)).then_some(name)))
            .collect();
        probes.into_iter().filter_map(|probe| probe.join().unwrap()).collect()
    });
    assert_eq!(failed, [""; 0]);
}
