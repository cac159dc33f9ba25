//! The unit file's own command lines, and the gauges of a crawl that runs unattended.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use knigge::Clock;

use crate::bot::*;
use crate::program::{Program, Ran};
use crate::support::{Reply, Request, Server};

/// The arguments of one of the unit's commands, with its paths inside the test's folder.
fn unit(setting: &str) -> String {
    let unit = include_str!("../docs/knigge.service").replace("\\\n", " ");
    let line = unit.lines().find_map(|line| line.strip_prefix(setting)).unwrap();
    line.strip_prefix("/usr/local/bin/knigge").unwrap().replace(" /", " ")
}

/// Killed if a test fails, since it would run for good.
struct Service(Option<Child>);

impl Service {
    fn start(program: &Program) -> Self {
        program.run(&unit("ExecStartPre=-"));
        let line = unit("ExecStart=") + " --allow-private";
        Self(Some(program.command(&line).spawn().unwrap()))
    }

    fn stop(mut self) -> Ran {
        let child = self.0.take().unwrap();
        Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
        Ran::from(child.wait_with_output().unwrap()).exits(0)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop((child.kill(), child.wait())));
    }
}

#[test]
fn the_unit_starts_reloads_and_restarts_whatever_the_file_holds() {
    let endless = |request: &Request| {
        Reply::links([format!("/{}", request.path[1..].parse().unwrap_or(0) + 1)])
    };
    let (program, server) = (Program::new(), Server::start(site("", endless)));
    for folder in ["etc/knigge", "var/lib/knigge", "var/lib/knigge-key", "run/knigge"] {
        std::fs::create_dir_all(program.folder().join(folder)).unwrap();
    }
    let edit = |version: &str| {
        let conduct = "pace.gap = '50ms'\ndiscovery.max_depth = 99999";
        let text = profile_text("rfc9309", conduct);
        let text = text.replace("{ token", &format!("{{ version = {version}, token"));
        program.write("etc/knigge/bot.toml", text);
    };
    // The first may have had its permission before.
    let goes_on_as = |agent: &str| {
        let before = server.requests().len();
        server.await_requests(before + 3);
        let sent = &server.requests()[before + 1..];
        assert!(sent.iter().all(|it| it.header("user-agent").unwrap().starts_with(agent)));
    };
    program.write("etc/knigge/seeds.txt", server.url("/"));
    edit("'1'");
    let service = Service::start(&program);
    goes_on_as("ExampleBot/1");
    let (started, metrics) = (Instant::now(), program.folder().join("run/knigge/knigge.prom"));
    while !std::fs::read_to_string(&metrics).unwrap().contains("\nknigge_queued_urls{") {
        assert!(started.elapsed() < MINUTE, "the gauges do not appear");
        std::thread::sleep(Duration::from_millis(20));
    }

    edit("'2'");
    program.run(&unit("ExecReload=")).exits(0);
    goes_on_as("ExampleBot/2");
    edit("oops");
    program.run(&unit("ExecReload=")).fails_with("etc/knigge/bot.toml: line 2");
    goes_on_as("ExampleBot/2");
    assert!(service.stop().stderr.contains("profile has been changed"));

    for (version, agent) in [("oops", "ExampleBot/2"), ("'3'", "ExampleBot/3")] {
        edit(version);
        let service = Service::start(&program);
        goes_on_as(agent);
        service.stop();
    }
    let log =
        program.run("export log --state var/lib/knigge --key-file var/lib/knigge-key/master.key");
    audited(log.exits(0).stdout.as_bytes());
}

#[test]
fn the_backlog_shows_the_queue_the_rests_and_what_is_late() {
    let pages = |request: &Request| match request.host.as_str() {
        "busy.example" => Reply::status(429).header("Retry-After", "7200"),
        _ => Reply::links(numbered("/", 4)),
    };
    let bot = Bot::with("ai-search", "budget.pages_per_visit = 2", site("", pages));
    bot.crawl(&[HOME, "http://busy.example/"]);
    bot.try_open().unwrap().opt_out(&["gone.example"], false).unwrap();
    let figures = || {
        let it = bot.try_open().unwrap().gate().backlog().unwrap();
        (it.queued, it.resting_hosts, it.oldest_due.as_secs() / 3600, it.overdue_erasures)
    };
    assert_eq!(figures(), (4, 1, 0, 0));
    bot.clock.sleep(5 * HOUR + MINUTE);
    assert_eq!(figures(), (4, 0, 3, 0));
    bot.clock.sleep(30 * DAY);
    assert_eq!(figures(), (4, 0, 30 * 24 + 3, 1));
}

#[test]
fn the_metrics_end_with_the_backlog() {
    let busy = |_: &Request| Reply::status(429).header("Retry-After", "7200");
    let (program, server) = (Program::new(), Server::start(site("", busy)));
    let seeds = [server.url("/1"), server.url("/2"), server.url("/3")].join(" ");
    program.run(&format!("crawl --profile fast.toml --allow-private --metrics a.prom {seeds}"));
    let text = std::fs::read_to_string(program.folder().join("a.prom")).unwrap();
    for (name, value) in [
        ("queued_urls", 3),
        ("resting_hosts", 1),
        ("oldest_due_seconds", 0),
        ("overdue_erasures", 0),
    ] {
        assert!(text.contains(&format!("\nknigge_{name}{{worker=\"a\"}} {value}\n")), "{text}");
    }
}
