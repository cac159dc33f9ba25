//! A crawl of a real nginx, beside that server's own log.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use serde_json::Value;

use crate::bot::profile_text;
use crate::program::{BINARY, Program, Ran};

const ROBOTS: &str = "User-agent: *\nDisallow: /private/\nCrawl-delay: 0.2\n";
const LINKS: [&str; 7] =
    ["/a", "/a?q=x y&r=%2F", "/grüße", "/a\"b", "/moved", "/gone", "/private/b"];

pub struct Nginx(Child, pub u16);

impl Nginx {
    fn start(program: &Program) -> Self {
        let links = String::from_iter(LINKS.map(|link| format!("<a href='{link}'>.</a>")));
        program.write("index.html", format!("<meta charset=utf-8>{links}"));
        program.write("robots.txt", ROBOTS);
        Self::with(program, |port| {
            format!(
                "listen 127.0.0.1:{port}; root .;
                 location = / {{ try_files /index.html =404; }}
                 location = /robots.txt {{ }}
                 location = /moved {{ return 301 /target; }}
                 location ~ ^/(gone|\\.well-known) {{ return 404; }}
                 location / {{ return 200 '<title>$uri</title>'; }}"
            )
        })
    }

    /// `server` writes the server block for a port.
    pub fn with(program: &Program, server: impl FnOnce(u16) -> String) -> Self {
        let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = reserved.local_addr().unwrap().port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = String::from_iter(temporary.map(|it| format!("{it}_temp_path tmp;")));
        program.write(
            "nginx.conf",
            format!(
                "daemon off; master_process off; pid nginx.pid; events {{}}
                 http {{ {temporary} access_log access.log combined; default_type text/html;
                   server {{ {} }} }}",
                server(port)
            ),
        );
        drop(reserved);
        let mut command = Command::new("nginx");
        command.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(program.folder());
        let mut nginx = Self(command.spawn().expect("nginx is on the path"), port);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert_eq!(nginx.0.try_wait().unwrap(), None, "nginx has ended");
            std::thread::yield_now();
        }
        nginx
    }

    fn get(&self, path: &str, agent: &str, from: &str) {
        let url = format!("http://127.0.0.1:{}{path}", self.1);
        let words =
            ["-s", "--noproxy", "*", "-o", "/dev/null", "-A", agent, "--interface", from, &url];
        assert!(Command::new("curl").args(words).status().unwrap().success());
    }

    /// nginx serves one request after another, so this one's answer shows that all before it are
    /// in the log.
    fn flush(&self) {
        self.get("/secret", "Visitor/1.0", "127.0.0.3");
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn audit(program: &Program, line: &str, status: i32) -> Value {
    let mut command = Command::new(Path::new(BINARY).with_file_name("knigge-audit"));
    command.args(line.split(' ')).args(["--host", "127.0.0.1", "--format", "json"]);
    Ran::from(command.current_dir(program.folder()).output().unwrap())
        .exits(status)
        .json()
        .remove(0)
}

#[test]
#[ignore = "needs nginx, curl and `knigge-audit`: .ci/nginx cargo test --workspace"]
fn a_crawl_reconciles_line_for_line_and_planted_lines_are_found() {
    let program = Program::new();
    let nginx = Nginx::start(&program);
    let profile = profile_text("search-index", "pace.gap = '100ms'");
    program.write("bot.toml", profile.replace(" }", ", addresses = '127.0.0.1' }"));
    let crawl = format!("crawl --profile bot.toml --allow-private http://127.0.0.1:{}/", nginx.1);
    program.run(&crawl).exits(0);
    nginx.flush();
    let reconcile = |status| {
        program.write("log.jsonl", program.run("export log").exits(0).stdout);
        audit(&program, "reconcile log.jsonl access.log", status)["reconciliation"].take()
    };
    let listed = |list: &Value, field: &str| -> Vec<Value> {
        list["listed"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row.pointer(field).unwrap().clone())
            .collect()
    };

    // Two control files, the start page, six of its links and one redirect's target.
    let agreed = reconcile(0);
    assert_eq!(listed(&agreed["in_both"], "/theirs/line"), Vec::from_iter(1..=10));
    assert_eq!(listed(&agreed["in_both"], "/theirs/url"), listed(&agreed["in_both"], "/ours/url"));
    assert_eq!(agreed["clock_offset"]["seconds"], 0.0);
    audit(&program, "inspect access.log --profile bot.toml --robots robots.txt", 0);

    let agent = "ExampleBot/1.0 (+https://example.org/bot)";
    nginx.get("/private/b", agent, "127.0.0.2");
    nginx.get("/a", agent, "127.0.0.2");
    nginx.flush();
    let differed = reconcile(1);
    assert_eq!(listed(&differed["only_in_theirs"], "/line"), [12, 13]);
    assert_eq!(listed(&differed["only_in_theirs"], "/sender"), ["impostor"; 2]);
    assert_eq!([&differed["in_both"]["count"], &differed["only_in_ours"]["count"]], [10, 0]);
}
