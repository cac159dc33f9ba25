//! The program on a state that a crawler with its own client has written through the gate.

use knigge::gate::{Gate, Response, Verdict};

use crate::bot::{profile, site};
use crate::program::Program;
use crate::support::{Reply, Server};

/// Answers every request for the URL, or only the first.
fn visit(gate: &Gate, url: &str, is_whole: bool) {
    while let Verdict::Go(permit) = gate.ask(&url.parse().unwrap()).unwrap() {
        let html = [("Content-Type", "text/html")];
        let response = match permit.url().as_str() {
            "http://moved.example/robots.txt" => {
                Response::decoded(permit.url(), 301, [("Location", "//b.example/robots.txt")], "")
            }
            url if url.ends_with("/robots.txt") => Response::decoded(url, 404, html, ""),
            url => Response::decoded(url, 200, html, "<title>Own</title><a href=/next>next</a>"),
        };
        if permit.finish(response).unwrap().is_done() || !is_whole {
            return;
        }
    }
}

#[test]
fn every_command_works_on_it() {
    let (program, web) = (Program::new(), Server::start(site("", |_| Reply::page())));
    let gate =
        Gate::open(program.folder().join("knigge-state"), profile("rfc9309", "pace.gap = '0s'"))
            .unwrap();
    visit(&gate, "http://a.example/", true);
    visit(&gate, "http://gone.example/", true);
    visit(&gate, "http://moved.example/", false);

    let status = &program.run("status --json").exits(0).json()[0];
    assert_eq!((&status["pages"], &status["queued"]), (&2.into(), &3.into()));
    program.run("hold gone.example").exits(0);
    program.run("optout gone.example").exits(0);
    assert!(matches!(gate.ask(&"http://gone.example/next".parse().unwrap()), Ok(Verdict::No(_))));
    assert_eq!(program.run("export removals").exits(0).json()[0]["url"], "http://gone.example/");
    assert_eq!(
        program.run("export key").exits(0).stdout.trim(),
        gate.public_key().unwrap().to_string()
    );
    program.run("purge").exits(0);
    program.run("recover --clock").exits(0);

    // It goes on where the other crawler stopped, in the middle of a redirect too.
    program.run(&format!("crawl --allow-private --proxy {}", web.url(""))).exits(0);
    let mut urls = web.urls();
    urls.sort();
    assert_eq!(
        urls,
        ["http://a.example/next", "http://b.example/robots.txt", "http://moved.example/"]
    );
    assert_eq!(program.run("export pages").exits(0).json().len(), 3);
    assert!(!program.records().is_empty());
}
