//! What the profile's scope leaves out, seen from the servers.

use knigge::Filter;
use knigge::policy::Code;

use crate::bot::*;
use crate::program::Program;
use crate::support::{Reply, Request, Server};

fn hosts(bot: &Bot) -> Vec<String> {
    let mut hosts = Vec::from_iter(bot.web.requests().into_iter().map(|request| request.host));
    hosts.sort();
    hosts.dedup();
    hosts
}

fn change(bot: &mut Bot, changes: &str) {
    (bot.options.profile, bot.options.change_profile) = (Some(profile("ai-search", changes)), true);
}

#[test]
fn no_seed_link_redirect_or_sitemap_leads_out_of_scope() {
    let pages = |request: &Request| match request.path.as_str() {
        "/" => Reply::links(["/go", "/shop/1", "/open", "http://link.example/", "http://a.test/"]),
        "/go" => Reply::redirect("http://www.hop.example/"),
        _ => Reply::page(),
    };
    let scope = "scope.tlds = ['example']\nscope.exclude = ['seed.example', 'link.example',
        'hop.example', '*.maps.example', 'a.example/shop/', '/*.txt', '/*.json']";
    let robots = "Sitemap: http://x.maps.example/sitemap.xml";
    let mut bot = Bot::with("ai-search", scope, site(robots, pages));
    bot.crawl.scope = knigge::policy::Scope::Any;
    let summary = bot.crawl(&[HOME, "http://seed.example/"]);
    assert_eq!(hosts(&bot), ["a.example"]);
    assert_eq!(bot.web.paths(), ["/robots.txt", "/.well-known/tdmrep.json", "/", "/go", "/open"]);
    assert_eq!(Vec::from_iter(summary.refused), [(Code::Excluded, 5), (Code::OutsideTlds, 1)]);

    let (mut filter, mut log) = (Filter::default(), Vec::new());
    filter.host = Some("seed.example".into());
    bot.try_open().unwrap().export_log(&filter, &mut log).unwrap();
    assert_eq!(audited(&log)[0].reasons()[0].quote(), Some("seed.example"));
    let log = String::from_utf8(log).unwrap();
    assert!(["link.example", "hop.example", ".maps", "/shop/"].iter().all(|it| !log.contains(it)));
}

#[test]
fn a_control_file_that_redirects_out_of_scope_opens_nothing() {
    for (file, target, pages) in [
        ("/robots.txt", "http://b.example/robots.txt", 0),
        ("/robots.txt", "/closed/rules", 0),
        ("/.well-known/tdmrep.json", "http://b.example/.well-known/tdmrep.json", 0),
        // A site that sends every unknown address to a login has no such file.
        ("/.well-known/tdmrep.json", "http://b.example/login", 1),
    ] {
        let web = move |request: &Request| match request.path == file {
            true if request.host == "a.example" => Reply::redirect(target),
            _ => site("", |_| Reply::page())(request),
        };
        let mut bot = Bot::with("ai-search", "scope.exclude = ['b.example', '/closed/']", web);
        bot.crawl(&[HOME]);
        bot.resume_after(DAY);
        assert_eq!(hosts(&bot), ["a.example"], "{target}");
        assert_eq!(bot.page_requests().len(), pages, "{target}");
        assert_eq!(bot.has_recorded(HOME, Code::Excluded), pages == 0, "{target}");

        change(&mut bot, "");
        bot.resume_after(DAY);
        assert_eq!(bot.stored_urls(), [HOME], "{target}");
    }
}

#[test]
fn pages_go_with_a_new_entry_and_come_again_without_it() {
    let mut bot = Bot::new("ai-search", site("", |_| Reply::links(["/shop/1"])));
    bot.crawl(&[HOME, "http://b.example/", "http://c.test/"]);
    let all = bot.stored_urls();
    assert_eq!(all.len(), 6);

    change(&mut bot, "scope = { exclude = ['b.example', 'a.example/shop'], tlds = ['example'] }");
    assert_eq!(bot.status().pages, 1);
    let mut reasons = Vec::from_iter(bot.removals().iter().map(|it| it["reason"].to_string()));
    reasons.sort();
    assert_eq!(reasons, [["\"excluded\""; 3].as_slice(), &["\"outside_tlds\""; 2]].concat());
    let requests = bot.resume_after(7 * DAY);
    assert!(requests.iter().all(|it| it.host == "a.example" && it.path != "/shop/1"));
    assert_eq!(bot.stored_urls(), [HOME]);

    change(&mut bot, "");
    bot.resume_after(HOUR);
    assert_eq!((bot.stored_urls(), bot.removals().len()), (all, 0));
}

#[test]
fn the_list_lies_beside_the_profile_and_the_state_remembers_it() {
    let (program, server) = (Program::new(), Server::start(site("", |_| Reply::page())));
    std::fs::create_dir(program.folder().join("etc")).unwrap();
    program.write("etc/bot.toml", profile_text("rfc9309", "scope.exclude_file = 'list.txt'"));
    let check = format!("check --profile etc/bot.toml --allow-private {}", server.url("/x"));
    program.run(&check).fails_with("cannot read etc/list.txt");
    program.write("etc/list.txt", "a.example\nb example\n");
    program.run(&check).fails_with("etc/list.txt: line 2");

    program.write("etc/list.txt", server.url("/x"));
    let shown = program.run(&check).exits(1).stdout;
    assert!(shown.starts_with("DENY") && shown.contains("(profile: 127.0.0.1/x)"), "{shown}");
    program.run("reload --profile etc/bot.toml").exits(0);
    std::fs::remove_dir_all(program.folder().join("etc")).unwrap();
    let ran = program.run(&format!("crawl --json --allow-private {}", server.url("/x"))).exits(0);
    assert_eq!(ran.json()[0]["crawl"]["refused"]["excluded"], 1);
    assert!(server.requests().is_empty());
    assert!(is_recorded(&program.records(), &server.url("/x"), Code::Excluded));
}
