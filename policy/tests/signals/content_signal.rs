//! Cloudflare's Content Signals Policy. Each expectation gives the standard reading, then the
//! cautious one.

use knigge_policy::signals::content_signal::{ContentSignal, header};
use knigge_policy::{Code, Reading};

use crate::{codes, in_both_readings, token, url, utf16};

fn check(file: impl AsRef<[u8]>, path: &str) -> String {
    in_both_readings(|reading| {
        ContentSignal::parse(file.as_ref(), &token(), reading).check(&url(path))
    })
}

#[test]
fn a_list_reads_alike_in_a_line_and_in_a_header() {
    for (list, expected) in [
        ("search=yes, ai-train=no", "y-n y-n"),
        ("search=yes,ai-input=no,ai-train=yes,", "yny yny"),
        ("ai-train=no, ai-train=yes", "--n --n"),
        ("foo=bar, search=no", "n-- n--"),
        ("", "--- ---"),
        ("search=yes, use=reference", "y-- y--"),
        ("use=immediate", "--- n-n"),
        // A misspelt refusal counts, and a misspelt grant does not.
        ("AI-Train = disallow, foo=bar", "--- --n"),
        ("train-ai=no", "--- --n"),
        ("ai_input: \"No\"; search=false", "--- nn-"),
        ("search=yes ai-train=no", "--- --n"),
        ("Search=Yes, ai-input=allow, ai-train=y", "--- ---"),
        ("research=no, ai-train=nobody", "--- ---"),
    ] {
        assert_eq!(in_both_readings(|reading| header(list, reading)), expected, "{list}");
        assert_eq!(
            check(format!("User-agent: *\nContent-Signal: {list} # search=no"), "/"),
            expected,
            "{list}"
        );
    }
}

#[test]
fn the_longest_path_decides_for_each_key() {
    let file = "User-agent: *\nContent-Signal: ai-train=no, search=no\nContent-Signal: /blog/ search=yes\n\
        Content-Signal: /*.pdf$\tai-input=no\nContent-Signal: /blog/ ai-input=yes\nContent-Signal: /café ai-train=yes";
    assert_eq!(check(file, "/blog/a"), "yyn yyn");
    assert_eq!(check(file, "/blog/a.pdf"), "ynn ynn");
    assert_eq!(check(file, "/Blog/a"), "n-n n-n");
    assert_eq!(check(file, "/caf%c3%a9"), "n-y n-y");
    assert_eq!(
        check("User-agent: *\nContent-Signal: /a search=yes\nContent-Signal: /a search=no", "/a"),
        "n-- n--"
    );
}

#[test]
fn a_line_addresses_its_group() {
    let any = "User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /\n";
    for (file, expected) in [
        ("User-agent: Other\nContent-Signal: search=no\nAllow: /".into(), "--- ---"),
        (format!("{any}User-agent: examplebot\nAllow: /"), "--- --n"),
        (format!("{any}User-agent: ExampleBot\nContent-Signal: ai-input=yes"), "-y- -yn"),
        (format!("{any}User-agent: ExampleBot/2.1\nContent-Signal: ai-train=yes"), "--y --y"),
        ("Content-Signal: search=yes, ai-train=no\nUser-agent: *\nAllow: /".into(), "--- --n"),
        (
            "Content-Signal: ai-train=no\nUser-agent: ExampleBot\nContent-Signal: ai-train=yes"
                .into(),
            "--y --y",
        ),
        (
            "User-agent: Other, ExampleBot\nContent-Signal: search=yes, ai-train=no".into(),
            "--- --n",
        ),
        // By RFC 9309 the line ends no run of agents, so this is one group.
        (
            "User-agent: Other\nContent-Signal: search=no\nUser-agent: ExampleBot\nAllow: /".into(),
            "n-- n--",
        ),
    ] {
        assert_eq!(check(&file, "/a"), expected, "{file}");
    }
}

#[test]
fn cloudflares_managed_block_reads_alike_however_it_is_saved() {
    let file = "# search: building a search index\n# BEGIN Cloudflare Managed content\nUser-Agent: *\n\
        Content-signal: search=yes,ai-train=no\nAllow: /\n\nUser-agent: GPTBot\nDisallow: /\n\
        # END Cloudflare Managed Content\n";
    for saved in [
        file.into(),
        file.replace('\n', "\r").into(),
        format!("\u{feff}{file}").into(),
        utf16(file),
    ] {
        assert_eq!(check(&saved, "/"), "y-n y-n");
        let reasons =
            ContentSignal::parse(&saved, &token(), Reading::Standard).check(&url("/")).reasons();
        assert_eq!(
            (reasons[0].line(), reasons[0].quote()),
            (Some(4), Some("Content-signal: search=yes,ai-train=no"))
        );
    }
}

#[test]
fn each_courtesy_has_its_own_code_and_the_loser_stays() {
    let explain = |file: &str| {
        codes(
            &ContentSignal::parse(file.as_bytes(), &token(), Reading::Cautious)
                .check(&url("/a"))
                .reasons(),
        )
    };
    assert_eq!(explain("Content-Signal: search=no"), [(Code::InheritedRefusal, true)]);
    assert_eq!(
        explain("User-agent: *\nContent-Signal: Search = No"),
        [(Code::MisspeltRefusal, true)]
    );
    assert_eq!(
        explain("User-agent: *\nContent-Signal: search=no\nContent-Signal: /a search=yes"),
        [(Code::ContentSignalYes, true), (Code::ContentSignalNo, false)]
    );
}
