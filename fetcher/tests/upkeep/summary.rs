//! The AI Act summary reads only the log, and must arrive at the pages that the state holds.

use clap::{Args, FromArgMatches};
use knigge_conformance::cli::summary;
use serde_json::Value;

use crate::bot::DAY;
use crate::keeper::{Keeper, Store};

fn summarise(keeper: &Keeper) -> Value {
    let (log, mut json) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    std::fs::write(&log, keeper.log()).unwrap();
    let line = ["summary", "--format", "json", log.path().to_str().unwrap()];
    let line = summary::Args::augment_args(clap::Command::new("")).get_matches_from(line);
    summary::write(summary::Args::from_arg_matches(&line).unwrap(), &mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}

#[test]
fn the_summary_leaves_out_barred_pages_and_says_when_entries_have_expired() {
    let keeper = Keeper::new(Store::Folder, "erasure.log = '30d'");
    keeper.visit(&["a.example", "b.example"]);
    let all = summarise(&keeper)["total"]["pages"].as_u64().unwrap();
    keeper.open().hold("a.example", true, None).unwrap();
    keeper.erase("http://a.example/a", false);
    keeper.open().gate().restrict(&["http://b.example/a".parse().unwrap()], false).unwrap();
    let summary = summarise(&keeper);
    assert_eq!(summary["total"]["pages"], all - 2);
    assert!(!summary["caveats"].to_string().contains("incomplete"));
    keeper.resume_after(29 * DAY);
    keeper.resume_after(11 * DAY);
    assert!(summarise(&keeper)["caveats"].to_string().contains("incomplete"));
}

#[test]
fn the_summary_counts_each_stored_page_once_though_its_host_moved_to_another_chain() {
    let (keeper, _) = Keeper::released(Store::Folder, "moved");
    for days in [0, 8] {
        keeper.resume_after(days * DAY);
        let summary = summarise(&keeper);
        let stored = keeper.pages().iter().filter(|page| page["store"] == "full").count();
        assert!(stored > 0 && !summary["caveats"].to_string().contains("unmeasured"), "{summary}");
        assert_eq!(summary["total"]["pages"], stored, "after {days} days");
    }
}
