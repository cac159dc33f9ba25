//! The kind of each error, which a caller can match.

use knigge_policy::ErrorKind::{self, Damaged, Invalid, LaterRelease};
use knigge_policy::erasure::Erasure;
use knigge_policy::log::Reader;
use knigge_policy::{Engine, Error, Page, Profile, Site, Task, Timestamp, Token};

use crate::crawl::*;
use crate::reply::*;

fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn input_that_cannot_be_used_is_invalid() {
    let mut site = Site::new("example.com");
    let kinds = [
        kind("Example Bot".parse::<Token>()),
        kind("noon".parse::<Timestamp>()),
        kind(Profile::parse(b"pace.gab = '2s'")),
        kind(Profile::parse(b"format = 0")),
        kind(Engine::new(Profile::preset("rfc9309").unwrap())),
        kind(engine("rfc9309", "").opt_out(&mut site, "other.example", false, start())),
        kind(Reader::default().read("User-agent: *")),
        kind(Reader::default().finish()),
    ];
    assert_eq!(kinds, [Some(Invalid); 8]);
}

#[test]
fn what_was_saved_is_damaged_or_from_a_later_release() {
    let mut crawl = Crawl::new("rfc9309");
    let page = crawl.seed("/").run("1h").pages[HOME].save();
    let mut site = Site::new("example.com");
    let (opt_out, _) = crawl.engine.opt_out(&mut site, "example.com", false, start()).unwrap();
    type Load = fn(&str) -> Option<ErrorKind>;
    let saved: [(String, Load); 4] = [
        (page, |text| kind(Page::load(text))),
        (task("/").save(), |text| kind(Task::load(text))),
        (site.save(), |text| kind(Site::load(text, |_| None))),
        (Erasure::new("example.com", opt_out).save(), |text| kind(Erasure::load(text))),
    ];
    for (text, load) in saved {
        assert_eq!(load(&text), None);
        for damaged in [&text[..text.len() - 1], "", r#"{"format":1}"#] {
            assert_eq!(load(damaged), Some(Damaged), "{damaged}");
        }
        let (format, field) =
            (text.replace(r#""format":"#, r#""format":9"#), text.replacen('{', r#"{"new":1,"#, 1));
        for later in [&format, &field, r#"{"format":99}"#] {
            assert_eq!(load(later), Some(LaterRelease), "{later}");
        }
    }
    let new_kind = task("/").save().replace(r#""page""#, r#""feed""#);
    assert_eq!(kind(Task::load(&new_kind)), Some(LaterRelease));
    let new_rules = site.save().replace(r#""rules":"#, r#""rules":9"#);
    assert_eq!(kind(Site::load(&new_rules, |_| None)), Some(LaterRelease));
}

#[test]
fn a_site_without_its_control_file_is_damaged() {
    let mut crawl = Crawl::new("rfc9309");
    let saved =
        crawl.serve(ROBOTS, text("User-agent: *")).seed("/").run("1h").site("example.com").save();
    assert_eq!(kind(Site::load(&saved, |_| None)), Some(Damaged));
}

#[test]
fn a_profile_is_damaged_or_from_a_later_release() {
    assert_eq!(kind(Profile::parse(b"format = 2")), Some(LaterRelease));
    assert_eq!(kind(Profile::load("pace.new = 1")), Some(LaterRelease));
    assert_eq!(kind(Profile::load("pace.gap = '2")), Some(Damaged));
}

#[test]
fn a_log_is_damaged_or_from_a_later_release() {
    let header = &Crawl::new("rfc9309").seed("/").run("1h").export()[0];
    let mut reader = Reader::default();
    reader.read(header).and_then(|_| reader.finish()).unwrap();
    assert_eq!(reader.take_faults().iter().map(Error::kind).collect::<Vec<_>>(), [Damaged]);
    let later = header.replace(r#""format":"#, r#""format":9"#);
    assert_eq!(kind(Reader::default().read(&later)), Some(LaterRelease));
}
