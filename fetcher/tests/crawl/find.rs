//! `knigge find` on a real state.

use crate::bot::site;
use crate::program::Program;
use crate::support::{Reply, Request, Server};

#[test]
fn a_name_is_found_in_the_stored_pages_and_answered() {
    let pages = |request: &Request| match request.url.as_str() {
        "http://a.example/" => Reply::html("<p>Erika M&uuml;ller<p>Max Mustermann"),
        "http://b.example/" => Reply::html("<title>ERIKA MUELLER</title>"),
        _ => Reply::page(),
    };
    let (program, server) = (Program::new(), Server::start(site("", pages)));
    let crawl = format!("crawl --profile fast.toml --allow-private --proxy {}", server.url(""));
    program.run(&format!("{crawl} http://a.example/ http://b.example/ http://c.example/")).exits(0);

    let export = |host| program.run(&format!("export pages --site {host}")).exits(0).stdout;
    let find = |args| program.run(&format!("find {args}")).exits(0);
    assert_eq!(find("muller").stdout, export("a.example") + &export("b.example"));
    assert_eq!(find("Müller --json --site B.example").stdout, export("b.example"));
    let nobody = find("Doe");
    assert!(nobody.stdout.is_empty() && nobody.stderr.contains("no match in 3 stored pages"));

    let answer = find("Müller --format html --lang DE");
    assert!(answer.stdout.contains("Wir haben 2 Seiten gespeichert"), "{}", answer.stdout);
    assert!(answer.stdout.contains("Erika <b>Müller</b>") && !answer.stdout.contains("Mustermann"));
    assert!(answer.stderr.contains("operator.recipients"));

    program.run("find ...").fails_with("empty");
    program.run("find Müller --json --format html").fails_with("--json");
    program.run("find Müller --site erika@a.example").fails_with("--site");
    program.write("wrong.key", "00".repeat(32));
    program.run("find Müller --format html --key-file wrong.key").fails_with("key");
}
