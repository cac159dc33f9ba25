//! Real processes in real time. A busy machine only lengthens the gaps, so the lower bounds here
//! always hold.

use std::process::{Child, Command};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use crate::bot::{gaps, is_page, numbered, profile_text, site};
use crate::program::{Program, Ran};
use crate::support::{Reply, Request, Server};

fn interrupt(child: &Child) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

/// A site of six pages. The answer for `/2` waits for the test at the barrier.
fn held_site() -> (Server, Arc<Barrier>) {
    let barrier = Arc::new(Barrier::new(2));
    let gate = barrier.clone();
    let pages = move |request: &Request| {
        (request.path == "/2").then(|| gate.wait());
        Reply::links(numbered("/", 5))
    };
    (Server::start(site("", pages)), barrier)
}

/// Starts a crawl and presses Ctrl-C while `/2` is under way.
fn interrupted(program: &Program, server: &Server) -> Child {
    let line = format!("crawl --profile fast.toml --allow-private {}", server.url("/"));
    let mut child = program.command(&line).spawn().unwrap();
    server.await_requests(4);
    interrupt(&child);
    let mut notice = [0; 16];
    std::io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut notice).unwrap();
    assert_eq!(&notice, b"knigge: stopping");
    child
}

#[test]
fn ctrl_c_lets_the_request_finish_and_a_rerun_resumes() {
    let (program, (server, barrier)) = (Program::new(), held_site());
    let child = interrupted(&program, &server);
    barrier.wait();
    let ran = finish(child).exits(0);
    assert!(ran.stdout.contains("Waiting: 3 URLs"), "{ran:?}");
    assert_eq!(program.stored_urls().len(), 3);
    program.run("crawl --allow-private").exits(0);
    assert_eq!(server.paths(), ["/robots.txt", "/", "/1", "/2", "/3", "/4", "/5"]);
    program.records();
}

#[test]
fn a_second_ctrl_c_stops_at_once_and_the_host_stays_held() {
    let (program, (server, barrier)) = (Program::new(), held_site());
    let child = interrupted(&program, &server);
    interrupt(&child);
    finish(child).exits(130);
    barrier.wait();
    let ran = program.run("crawl --allow-private --max-wait 0").exits(0);
    assert!(ran.stdout.contains("in_flight") && server.requests().len() == 4, "{ran:?}");
    program.records();
}

#[test]
fn three_processes_on_one_state_keep_gaps_pauses_and_budgets() {
    let gap = Duration::from_millis(40);
    let pages = |request: &Request| match (request.path.as_str(), request.repeats) {
        ("/3", 0) => Reply::status(429).header("Retry-After", "1"),
        _ => Reply::links(numbered("/", 40)),
    };
    let (program, server) = (Program::new(), Server::start(site("", pages)));
    let changes = "pace.gap = '40ms'\nbudget.pages_per_visit = 20\nbudget.domain_requests = 30";
    program.write("bot.toml", profile_text("rfc9309", changes));
    let seeds = "http://a.example/ http://b.example/ http://www.b.example/";
    let line =
        format!("crawl --profile bot.toml --allow-private --proxy {} {seeds}", server.url(""));
    for child in [(); 3].map(|()| program.command(&line).spawn().unwrap()) {
        finish(child).exits(0);
    }
    let requests = server.requests();
    assert_eq!(requests.iter().filter(|request| request.host.ends_with("b.example")).count(), 30);
    assert_eq!(
        requests.iter().filter(|request| request.host == "a.example" && is_page(request)).count(),
        20
    );
    for host in ["a.example", "b.example", "www.b.example"] {
        let own: Vec<Request> =
            requests.iter().filter(|request| request.host == host).cloned().collect();
        for (request, found) in own.iter().zip(gaps(&own)) {
            let least = if request.path == "/3" && request.repeats == 0 {
                Duration::from_secs(1)
            } else {
                gap
            };
            assert!(
                found >= least && (request.repeats == 0 || request.path == "/3"),
                "{found:?} after {request:?}"
            );
        }
    }
    program.records();
}
