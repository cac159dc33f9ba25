//! The AI Act summary reads only the log, and must arrive at the pages that the state holds.

use clap::{Args, FromArgMatches};
use knigge_conformance::cli::summary;
use serde_json::Value;

use crate::bot::DAY;
use crate::keeper::{Keeper, Store};

#[test]
fn the_summary_counts_each_stored_page_once_though_its_host_moved_to_another_chain() {
    let (keeper, _) = Keeper::released(Store::Folder, "moved");
    for days in [0, 8] {
        keeper.resume_after(days * DAY);
        let (log, mut json) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        std::fs::write(&log, keeper.log()).unwrap();
        let line = ["summary", "--format", "json", log.path().to_str().unwrap()];
        let line = summary::Args::augment_args(clap::Command::new("")).get_matches_from(line);
        summary::write(summary::Args::from_arg_matches(&line).unwrap(), &mut json).unwrap();
        let summary: Value = serde_json::from_slice(&json).unwrap();
        let stored = keeper.pages().iter().filter(|page| page["store"] == "full").count();
        assert!(stored > 0 && !summary["caveats"].to_string().contains("unmeasured"), "{summary}");
        assert_eq!(summary["total"]["pages"], stored, "after {days} days");
    }
}
