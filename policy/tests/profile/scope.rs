//! The section `scope`: its entries, its file, and what each site's log learns of them.

use knigge_policy::log::Digest;
use knigge_policy::{
    Code, Engine, Fetched, May, Offline, Profile, Response, Scope, Site, Task, Timestamp, Url, Use,
    Verdict,
};

use crate::{error, profile};

const IDENTITY: &str = "identity = { token = 'ExampleBot', url = 'https://example.org/bot' }\n";

fn engine(settings: &str) -> Engine {
    Engine::new(profile(&format!("{IDENTITY}{settings}"))).unwrap()
}

/// The code and the quote, if the URL is refused.
fn refusal(engine: &Engine, url: &str) -> Option<(Code, String)> {
    let task = Task::seed(url.parse().unwrap(), Scope::Host);
    let decision = engine.decide(&mut Site::new(task.site()), &task, Timestamp::MIN);
    let reason = &decision.reasons()[0];
    matches!(decision.verdict(), Verdict::Deny)
        .then(|| (reason.code(), reason.quote().unwrap().into()))
}

fn with_list(file: impl AsRef<[u8]>) -> Result<Profile, String> {
    let unread = profile("scope.exclude_file = 'list.csv'");
    unread.with_exclude_file(file.as_ref()).map_err(|error| error.to_string())
}

#[test]
fn an_entry_covers_what_it_names_and_is_quoted() {
    let engine = engine(
        "scope.exclude = ['HTTP://Pirate.Example.:81/', '*.rit.edu', '*.ru', 'bücher.example/~ä/',
            'a.example/*.php$', 'a.example/a', 'a.example/ab$', '*.b.example?id=', '/*?print=',
            '192.0.2.1', 'github.io']",
    );
    for (url, entry) in [
        ("https://pirate.example/x", Some("pirate.example")),
        ("http://www.pirate.example:8080/", Some("pirate.example")),
        ("https://cdn.pirate.example/", None),
        ("https://notpirate.example/", None),
        ("https://rit.edu/", None),
        ("https://lab.git-pages.rit.edu/", Some("*.rit.edu")),
        ("https://a.b.ru/", Some("*.ru")),
        ("https://xn--bcher-kva.example/%7E%c3%a4/x", Some("xn--bcher-kva.example/~ä/")),
        ("https://xn--bcher-kva.example/~a/", None),
        ("https://a.example/x/y.php", Some("a.example/*.php$")),
        ("https://a.example/x/y.php?1", None),
        ("https://a.example/abc", Some("a.example/a")),
        ("https://a.example/A", None),
        ("https://c.b.example/?id=1", Some("*.b.example/?id=")),
        ("https://z.example/x?print=1", Some("/*?print=")),
        ("http://0xc0.0.2.1/", Some("192.0.2.1")),
        ("https://www.github.io/", None),
    ] {
        assert_eq!(refusal(&engine, url), entry.map(|it| (Code::Excluded, it.into())), "{url}");
    }
}

#[test]
fn no_other_domain_and_no_ip_address_lies_within_the_tlds() {
    let engine = engine("scope.tlds = ['.DE', '*.co.uk', 'рф']");
    for url in ["https://a.de/", "https://b.a.de./", "https://a.co.uk/", "https://пример.рф/"]
    {
        assert_eq!(refusal(&engine, url), None, "{url}");
    }
    for url in ["https://de.com/", "https://a.org.uk/", "http://192.0.2.1/", "http://[2001:db8::1]"]
    {
        let expected = (Code::OutsideTlds, "co.uk, de, xn--p1ai".into());
        assert_eq!(refusal(&engine, url), Some(expected), "{url}");
    }
}

#[test]
fn what_cannot_be_meant_is_refused_with_its_line() {
    for (setting, cause) in [
        ("scope.exclude = ['ru']", "write it like"),
        ("scope.exclude = ['17']", "write it like"),
        ("scope.exclude = ['a*.example']", "write it like"),
        ("scope.exclude = ['*.192.0.2.1']", "write it like"),
        ("scope.exclude = ['ftp://a.example/']", "write it like"),
        ("scope.exclude = ['//a.example/']", "two slashes"),
        ("scope.exclude = ['*//a']", "two slashes"),
        ("scope.exclude = ['a.example b.example']", "no space"),
        ("scope.exclude = ['/*']", "everything"),
        ("scope.exclude = ['']", "everything"),
        ("scope.exclude = 'a.example'", "square brackets"),
        ("scope.tlds = ['a.example']", "no top-level domain"),
        ("scope.tlds = ['1']", "no top-level domain"),
        ("scope.tld = ['de']", "did you mean scope.exclude, scope.exclude_file, scope.tlds"),
    ] {
        let message = error(&format!("\n{setting}"));
        assert!(message.starts_with("line 2: `scope.") && message.contains(cause), "{message}");
    }
    assert!(error("[[hosts]]\nnames = ['a.de']\nscope.tlds = ['de']").contains("not a key here"));
}

#[test]
fn a_scope_reads_back_and_an_empty_one_is_not_shown() {
    let scoped = profile(
        "scope = { exclude = ['a.example/ä\u{200b}*$', '/x'], tlds = ['de'], exclude_file = 'a\\b' }
        [[hosts]]\nnames = ['b.de']\npartner = true",
    );
    assert_eq!(profile(&scoped.to_string()), scoped);
    assert_eq!(profile(&scoped.to_commented()), scoped);
    assert_ne!(profile("scope.tlds = ['de']"), profile(""));
    assert!(!profile("scope = { exclude = [], tlds = [] }").to_string().contains("scope"));
}

#[test]
fn a_list_reads_alike_however_it_was_saved() {
    let clean = profile("scope.exclude = ['bücher.example', '*.b.example', 'c.example/x,y']");
    let plain = "bücher.example\n*.b.example\nc.example/x,y\n";
    let utf16 = [0xFEFF].into_iter().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes);
    let latin1 = plain.chars().map(|c| c as u8);
    let texts = [
        plain,
        "\u{feff}# Sites, 2026\r\n\r\nDomain\r\n Bücher.example # old\r*.b.example\r\n\
         \"https://c.example/x,y\"",
        "Lfd.Nr.;Adresse;Notiz\n#17;bücher.example;\"see\nlaw.example\"\n18;*.b.example;\n;;\n\
         19;c.example/x,y;01.02.2026\n",
        "http://bücher.example/,Alpha\n*.b.example,Beta\n\"c.example/x,y\",\n",
        "http://bücher.example/|Alpha\n*.b.example|Beta\nc.example/x,y|\n",
        "# a comment\nbücher.example\t1\n*.b.example\t2.5\nc.example/x,y\t3",
    ];
    for file in texts.map(Vec::from).into_iter().chain([utf16.collect(), latin1.collect()]) {
        assert_eq!(with_list(&file), Ok(clean.clone()), "{}", file.escape_ascii());
    }
}

#[test]
fn a_list_in_doubt_is_an_error() {
    for (file, cause) in [
        ("a.example\r\n\r\nb example\r\n", "line 3: cannot list \"b example\""),
        ("a .example\nb.example", "line 1: "),
        ("1,a.example\n2,b.example\n3,c.example\n\n4,oops", "line 5: "),
        ("site,counsel\na.example,law.example", "columns 1 and 2"),
        ("1,Alpha\n2,Beta", "no column"),
        ("a.example,\"Foo\nb.example,x\nc.example,y", "line 1: a quotation mark"),
        ("https://a.example/,Alpha\nhttps://b.example/", "line 1: this line seems"),
        ("z.example\n#17,a.example", "line 2: this line seems"),
        ("a,example\nz.example", "line 1: "),
        ("\r\n", "empty"),
        ("host,note\na.example,x\nc.example,x\n,b.example", "line 4: column 1 is empty"),
    ] {
        let message = with_list(file).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let many =
        |count, prefix: &str| String::from_iter((0..count).map(|n| format!("{prefix}{n}\n")));
    assert!(with_list(many(1000, "/")).is_ok());
    assert!(with_list(many(1001, "/")).unwrap_err().contains("1,000 patterns"));
    assert!(with_list(many(1025, &format!("a.de/{:x<8190}", ""))).unwrap_err().contains("8 MiB"));
}

#[test]
fn nothing_is_decided_while_the_file_is_unread() {
    let unread = profile(&format!("{IDENTITY}scope.exclude_file = 'list.txt'"));
    assert!(Engine::new(unread.clone()).unwrap_err().to_string().contains("list.txt"));
    assert!(Offline::new(unread.clone()).is_err());

    let offline = Offline::new(unread.with_exclude_file(b"a.example").unwrap()).unwrap();
    let offline = offline.robots(Fetched::new(404, "")).tdmrep(Fetched::new(404, ""));
    for (url, is_excluded) in [("https://a.example/", true), ("https://b.example/", false)] {
        let url: Url = url.parse().unwrap();
        let page = Response::decoded(&url, 200, [("Content-Type", "text/html")], "<p>Text");
        let judged = offline.judge(&url, page);
        assert_eq!(matches!(judged.may(Use::AiTrain), May::No(_)), is_excluded);
    }
}

#[test]
fn a_site_s_logged_profile_names_only_the_entries_that_bind_it() {
    let engine = engine(
        "scope.exclude = ['x.one.example', 'two.example/a', 'rit.edu/b', '*.rit.edu', '*.io', '/c']
        [[hosts]]\nnames = ['two.example', '*.github.io', 'own.git-pages.rit.edu']
        pace.gap = '9s'",
    );
    let all = ["x.one.example", "two.example/a", "rit.edu/b", "*.rit.edu", "*.io", "\"/c", "\"9s"];
    for (site, expected) in [
        ("other.example", &["\"/c"][..]),
        ("one.example", &["x.one.example", "\"/c"]),
        ("two.example", &["two.example/a", "\"/c", "\"9s"]),
        ("rit.edu", &["rit.edu/b", "*.rit.edu", "\"/c"]),
        ("lab.git-pages.rit.edu", &["*.rit.edu", "\"/c"]),
        ("own.git-pages.rit.edu", &["*.rit.edu", "\"/c", "\"9s"]),
        ("a.io", &["*.io", "\"/c"]),
        ("a.github.io", &["*.io", "\"/c", "\"9s"]),
    ] {
        let named = engine.hold(&Site::new(site), site, true, None, Timestamp::MIN).profile();
        let is_named = |text: &&str| Digest::of(text.as_bytes()) == named;
        let text = engine.logged_profiles().find(is_named).unwrap();
        assert_eq!(Vec::from_iter(all.into_iter().filter(|it| text.contains(it))), expected);
        let own = engine.own_profile(&Site::new(site));
        assert_eq!(own.as_deref().or(engine.shared_profiles().find(is_named)), Some(text));
    }
}

#[test]
fn a_long_list_is_remembered_and_costs_no_profile_for_each_site() {
    let list = (0..25_000).map(|n| format!("pirate-site-{n}.example\nfiles.example/item/{n}/\n"));
    let listed = profile(IDENTITY).with_exclude_file(String::from_iter(list).as_bytes()).unwrap();
    let text = listed.to_string();
    assert!(text.len() > 1 << 20, "more than a typed profile may have");
    let engine = Engine::new(Profile::load(&text).unwrap()).unwrap();
    assert_eq!((engine.profile() == &listed, engine.shared_profiles().count()), (true, 1));
    assert!(refusal(&engine, "https://pirate-site-24999.example/").is_some());
    let found = refusal(&engine, "https://files.example/item/777/x");
    assert_eq!(found.unwrap().1, "files.example/item/777/");
    assert_eq!(refusal(&engine, "https://files.example/item/25000/"), None);
}
