use super::*;

fn read(bytes: impl AsRef<[u8]>) -> Vec<Line> {
    List::new("list".into(), bytes.as_ref().into()).unwrap().collect()
}

fn urls(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let lines = read(bytes).into_iter();
    lines
        .flat_map(|line| match line {
            Line::Addresses(urls) => urls,
            Line::Heading(_) => Vec::new(),
            Line::Bad { message, .. } => panic!("{message}"),
        })
        .map(String::from)
        .collect()
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = ["https://a.example/", "http://b.example/x"];
    for text in [
        "a.example\nhttp://b.example/x",
        "\u{feff}A.EXAMPLE\r\n\r\nHTTP://b.example/x\r\n",
        "# seeds\ra.example  # ours\r  http://b.example/x\t\r",
        "Our seeds, 3.3.2026\n\nurl\n\"a.example\"\n\"http://b.example/x\"\n",
        "a.example;;\n;;\nhttp://b.example/x;;\n",
        "no,url,note\n1,a.example,first\n2,http://b.example/x,second\n",
        "sep=;\nHost;Datum\na.example;3.3.2026\nhttp://b.example/x;4.3.2026\n",
        "a.example\tExample GmbH\nhttp://b.example/x\tinfo@b.example\n",
        "a.example, http://b.example/x",
        "- a.example\n- <http://b.example/x>\n",
    ] {
        assert_eq!(urls(text), clean, "{text:?}");
    }
    let utf16: Vec<u8> = "\u{feff}a.example\r\nhttp://b.example/x"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(urls(utf16), clean);
}

#[test]
fn separators_and_hashes_inside_a_path_stay() {
    for url in
        ["http://a.example/1,2;v=3", "http://a.example/?a=b,c.html", "http://a.example/x#top"]
    {
        assert_eq!(urls(url), [url]);
    }
}

#[test]
fn a_space_in_a_path_starts_no_other_host() {
    assert_eq!(urls("http://a.example/our team.html"), ["http://a.example/our%20team.html"]);
    assert_eq!(
        urls("http://a.example/ http://b.example/"),
        ["http://a.example/", "http://b.example/"]
    );
}

#[test]
fn a_path_in_another_encoding_is_reported() {
    let lines = read(b"http://a.example/b\xfccher");
    assert!(
        matches!(&lines[..], [Line::Bad { message, .. }] if message.contains("UTF-8")),
        "{lines:?}"
    );
}

#[test]
fn a_bad_line_is_named_by_its_number_and_spoils_no_other() {
    for bad in ["not a url", "ftp://b.example/", "http://", "3.3.2026", "kim@b.example"] {
        let lines = read(format!("a.example\r\n\r\n{bad}\r\nz.example"));
        let [Line::Addresses(_), Line::Bad { message, .. }, Line::Addresses(_)] = &lines[..] else {
            panic!("{lines:?}")
        };
        assert!(message.starts_with("list line 3: "), "{message}");
    }
}

#[test]
fn a_list_of_hosts_neither_loses_nor_invents_one() {
    let read =
        |text: &str| List::new("list".into(), text.into()).unwrap().of_hosts().next().unwrap();
    for unclear in [
        "https://a.example/;www.a.example",
        "https://a.example/ www.a.example",
        "a.example;*.a.example",
        "a.example;J.Smith",
        "a.example,b.example",
        "a.example, b.example\nc.example, d.example",
        "a.example b.example",
    ] {
        assert!(matches!(read(unclear), Line::Bad { .. }), "{unclear}");
    }
    assert_eq!(blocked("a.example, b.example\n", None), ["a.example", "b.example"]);
    assert_eq!(blocked("A.example;3.3.2026;info@a.example", None), ["a.example"]);
    assert_eq!(blocked("a.example;https://a.example/team", None), ["a.example"]);
}

#[test]
fn a_mistyped_first_address_is_no_heading() {
    for bad in ["exam ple.com", "htp://example", "*.example.com"] {
        assert!(matches!(read(bad)[..], [Line::Bad { .. }]), "{bad}");
    }
}

fn list(text: &str, column: Option<&str>) -> List {
    let column = ColumnArg { column: column.map(|it| it.parse().unwrap()) };
    List::new("list".into(), text.into()).unwrap().column(&column)
}

/// The addresses, and the messages of the bad lines.
fn outcome(lines: impl IntoIterator<Item = Line>) -> (Vec<Url>, Vec<String>) {
    let (mut urls, mut messages) = (Vec::new(), Vec::new());
    for line in lines {
        match line {
            Line::Addresses(more) => urls.extend(more),
            Line::Heading(_) => {}
            Line::Bad { message, .. } => messages.push(message),
        }
    }
    (urls, messages)
}

#[track_caller]
fn blocked(text: &str, column: Option<&str>) -> Vec<String> {
    let (urls, messages) = outcome(list(text, column).of_hosts());
    assert!(messages.is_empty(), "{text:?}: {messages:?}");
    urls.iter().map(|url| url.host_str().unwrap().into()).collect()
}

#[track_caller]
fn seeds(text: &str, column: Option<&str>) -> Vec<String> {
    let (urls, messages) = outcome(list(text, column).unambiguous().unwrap());
    assert!(messages.is_empty(), "{text:?}: {messages:?}");
    urls.into_iter().map(String::from).collect()
}

#[test]
fn lists_of_opt_outs_give_the_meant_column() {
    for text in [
        "#17,a.example\n#18,b.example",
        "#,Domain\n#17,a.example\n# done so far\n#18,b.example",
        "Case #17;a.example\nCase #18;b.example",
        "Lfd.Nr.;Domain\n1;a.example\n2;b.example",
        "Domains\nCase;Domain\n1;a.example\n2;b.example",
        "Lfd.Nr.;Betroffen\n1;a.example\n2;b.example",
        "Opt-outs\n\nlfd.Nr.\tDomain\tAkte\n1\ta.example\tbrief.pdf\n2\tb.example\tVerein e.V.",
        "Domain,Note\na.example,\"sent by\nlaw.example\nin March\"\nb.example,",
        "Domain;Note\r\na.example;\"\"\"urgent\"\", says\r\nlaw.example\"\r\nb.example;x\r\n",
        "a.example  # see law.example, too\n#c.example\n# c.example, gone\nb.example",
        "a.example|17\nb.example|18",
        "http://a.example/;Alpha\nhttp://b.example/Kuhstall;;4229;;Bericht.html",
    ] {
        assert_eq!(blocked(text, None), ["a.example", "b.example"], "{text:?}");
    }
}

#[test]
fn lists_block_no_stranger_and_name_the_doubt() {
    for (text, line, column) in [
        ("a.example,law.example", 1, "1"),
        ("law.example;a.example", 1, "2"),
        ("Domain;Kanzlei\na.example;law.example", 2, "domain"),
        ("Website;Betroffen\n\nlaw.example;a.example", 3, " BETROFFEN "),
        ("http://a.example/,http://law.example/", 1, "1"),
        ("a.example,\"sent by\nlaw.example\"", 1, "1"),
        ("a.example,note; law.example\n", 1, ""),
        ("Domain;Kanzlei\n;law.example", 2, ""),
        ("htp://a.example;law.example", 1, ""),
        ("Lfd.Nr.", 1, ""),
        ("Lfd.Nr.\na.example", 1, ""),
        ("Nr;Kanzlei;Betroffen\n1;Meier;law.example;a.example", 2, ""),
    ] {
        let (urls, messages) = outcome(list(text, None).of_hosts());
        assert!(urls.iter().all(|url| url.host_str() == Some("a.example")), "{text:?}: {urls:?}");
        let message = messages.first().unwrap_or_else(|| panic!("{text:?}"));
        assert!(message.starts_with(&format!("list line {line}: ")), "{message}");
        assert!(message.contains("--column"), "{message}");
        if !column.is_empty() {
            assert_eq!(blocked(text, Some(column)), ["a.example"], "{text:?}");
        }
    }
}

#[test]
fn no_row_is_lost_without_a_bad_line() {
    for (text, column) in [
        ("a.example,\"open\nb.example,x\nc.example,y", None),
        ("a.example,\"open\nb.example,\"x\nc.example,y", None),
        ("a.example, \"note\nlaw.example\nend\"", None),
        ("16,a.example\n#17,b.example", None),
        ("Case 17;b example\nCase 18;a.example", None),
        ("a.example\n#17,b.example", None),
        ("Case 1;a.example\n# Case 2;b.example", None),
        ("Case;Domain\nCase 17;\nCase 18;a.example", None),
        ("1;Meier;a.example\n2;Meier;law.example;b.example", Some("3")),
        ("1;a.example", Some("5")),
        ("Case;a.example", Some("Domain")),
    ] {
        let (urls, messages) = outcome(list(text, column).of_hosts());
        assert!(urls.iter().all(|url| url.host_str() == Some("a.example")), "{text:?}: {urls:?}");
        assert!(!messages.is_empty(), "{text:?}");
    }
    assert_eq!(blocked("16,a.example\n#17,b.example", Some("2")), ["a.example", "b.example"]);
}

const KUHSTALL: &str = "http://a.example/Kuhstall,,4229,,Bericht.html";

#[test]
fn lists_of_seeds_send_no_other_column_and_cut_no_url() {
    let (home, paris) = ("http://a.example/", "http://a.example/Paris,_Texas");
    for (text, expected) in [
        ("http://a.example/;Alpha;Erika Muster".into(), vec![home]),
        ("url;name\nhttp://a.example/;Alpha".into(), vec![home]),
        (KUHSTALL.into(), vec![KUHSTALL]),
        (format!("{home};jsessionid=1"), vec!["http://a.example/;jsessionid=1"]),
        (format!("Our seeds, March\n{KUHSTALL}\n{home}"), vec![KUHSTALL, home]),
        (format!("url,note\n{KUHSTALL}\n{home},x"), vec![KUHSTALL, home]),
        (format!("{KUHSTALL};Alpha;Erika Muster"), vec![KUHSTALL]),
        (format!("\"{KUHSTALL}\",Alpha"), vec![KUHSTALL]),
        (format!("{home}\n{paris}"), vec![home, paris]),
        (format!("\"{paris}\""), vec![paris]),
    ] {
        assert_eq!(seeds(&text, None), expected, "{text:?}");
    }
    for text in [
        "http://a.example/;Alpha;Erika",
        "http://a.example/;Alpha;Bericht.pdf",
        "http://a.example/,Alpha,id=3",
        "http://a.example/\nhttp://a.example/;Alpha",
        "http://a.example/,http://law.example/",
        "http://a.example/;erika@a.example",
    ] {
        let error = list(text, None).unambiguous().err().expect(text).to_string();
        assert!(error.contains("unclear") && error.contains("--column"), "{error}");
        assert!(seeds(text, Some("1")).iter().all(|url| url == home), "{text:?}");
    }
    assert!(list("http://a.example/ Erika Muster", None).unambiguous().is_err());
}

#[test]
fn stdin_is_read_row_by_row_as_a_file_would_be() {
    let follow = |text: &str, column: Option<&str>| {
        let (column, mut lines) = (column.map(|it| it.parse().unwrap()), Vec::new());
        let visit = |line| {
            lines.push(line);
            Ok(())
        };
        List::follow(text.as_bytes(), &ColumnArg { column }, visit).unwrap();
        let (urls, messages) = outcome(lines);
        (urls.into_iter().map(String::from).collect::<Vec<_>>(), messages)
    };
    let both = ["http://a.example/", "http://b.example/"].map(String::from).to_vec();
    for (text, column) in [
        ("http://a.example/;Alpha;Erika Muster\nhttp://b.example/;Beta;Max", None),
        ("Seeds,\n,\nurl,note\nhttp://a.example/,\"by\nlaw.example\"\nhttp://b.example/,x\n", None),
        ("March\nby;page\nlaw.example;http://a.example/\n;http://b.example/\n", Some("page")),
    ] {
        assert_eq!(follow(text, column), (both.clone(), Vec::new()), "{text:?}");
    }
    let (urls, messages) = follow("# x\nhttp://a.example/; x\n\n;law.example\n", None);
    assert_eq!(urls, both[..1]);
    assert!(messages[0].starts_with("stdin line 4: "), "{messages:?}");
}
