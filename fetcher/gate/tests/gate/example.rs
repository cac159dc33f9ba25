//! The example `async_crawler` as a process, against servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Instant, SystemTime};

use clap::Parser;
use knigge_conformance::cli::probe;
use knigge_gate::policy::Code;
use knigge_gate::{Clock, Profile};

use crate::crawler::*;

fn example() -> PathBuf {
    let name = format!("../examples/async_crawler{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::current_exe().unwrap().parent().unwrap().join(name);
    assert!(path.exists(), "only `cargo test` without `--test` builds the example");
    path
}

#[test]
fn a_kill_during_a_retry_after_loses_neither_the_wait_nor_the_queue() {
    let (place, server) = (Place::folder(), TcpListener::bind("127.0.0.1:0").unwrap());
    let home = format!("http://{}/", server.local_addr().unwrap());
    let (file, changes) = (place.folder.path().join("bot.toml"), "pace.gap = '0s'");
    std::fs::write(&file, profile_text("rfc9309", changes)).unwrap();
    std::thread::spawn(move || {
        for answer in
            ["404 \r\n\r\n", "200 \r\n\r\n<a href=/a>a</a>", "429 \r\nRetry-After: 59\r\n\r\n"]
        {
            let (mut stream, _) = server.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 {answer}").unwrap();
        }
    });
    let mut child = Command::new(example()).arg(file).arg(&place.state).arg(&home).spawn().unwrap();
    let (started, observer) = (Instant::now(), Default::default());
    let is_resting = || {
        let gate = knigge_gate::Gate::open_with(&place.state, &observer).ok()?;
        gate.status(None).ok()?.waiting.first()?.reason.filter(|code| *code == Code::RetryAfter)
    };
    while is_resting().is_none() && started.elapsed() < 50 * SECOND {
        std::thread::sleep(SECOND / 100);
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());

    std::fs::copy(
        PathBuf::from(&place.state).join("master.key"),
        place.folder.path().join("master.key"),
    )
    .unwrap();
    let crawler = Crawler::at(SystemTime::now().into(), place, "rfc9309", changes);
    crawler.gate.dangerous_allow_private(true).unwrap();
    let open = format!("{home}a");
    assert_eq!(crawler.gate.pending().unwrap(), [url(&open)]);
    let wait = crawler.wait(&format!("{home}other"));
    assert_eq!(wait.reasons()[0].code(), Code::RetryAfter);
    crawler.clock.sleep(wait.duration());
    drop(crawler.fetch(&open, &open_site).unwrap());
    assert_eq!(crawler.stored(), [home, open]);
    verified(&crawler.gate);
}

#[test]
#[ignore = "waits out real gaps and timeouts, for up to two minutes a preset"]
fn it_passes_the_probe_under_every_preset() {
    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        args: probe::Args,
    }
    for preset in Profile::presets() {
        let file = format!("{}/{preset}.toml", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&file, profile_text(preset, "")).unwrap();
        let crawler = format!("'{}' '{file}' %dir% %url%", example().display());
        let args = Cli::parse_from(["probe", "--crawler", &crawler, "--profile", &file]).args;
        assert_eq!(probe::run(args).unwrap(), ExitCode::SUCCESS, "{preset}");
    }
}
