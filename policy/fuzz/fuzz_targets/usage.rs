//! Input: a path, then a robots.txt. Each of its lines is also read as the value of a header.
#![no_main]

use knigge_policy::signals::content_signal::{self, ContentSignal};
use knigge_policy::signals::content_usage::{self, ContentUsage};
use knigge_policy::signals::training_group::TrainingGroup;
use knigge_policy::signals::{Preferences, terms};
use knigge_policy::usage::Permission;
use knigge_policy::{Head, Reading};
use knigge_policy_fuzz::{PURPOSES, TOKEN, url_and_file};

fn compare(read: impl Fn(Reading) -> Preferences) {
    let (standard, cautious) = (read(Reading::Standard), read(Reading::Cautious));
    for purpose in PURPOSES {
        match (standard.permission(purpose), cautious.permission(purpose)) {
            (_, Permission::Refused) => assert!(!cautious.reasons()[0].is_overruled()),
            (Permission::Refused, _) => {
                panic!("the cautious reading loses a refusal of {purpose:?}")
            }
            (Permission::Unstated, Permission::Granted) => {
                panic!("the cautious reading invents a grant")
            }
            _ => {}
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (url, file) = url_and_file(data);
    compare(|reading| ContentSignal::parse(file, &TOKEN, reading).check(&url));
    compare(|reading| ContentUsage::parse(file, &TOKEN, reading).check(&url));
    compare(|reading| {
        TrainingGroup::parse(file, reading).map(|group| group.check(&url)).unwrap_or_default()
    });
    assert!(terms::in_robots(file).len() <= 8);
    for line in String::from_utf8_lossy(file).lines().take(8) {
        let value = line.split_once(':').unwrap_or(("", line)).1.trim();
        compare(|reading| content_signal::header(value, reading));
        compare(|reading| content_usage::header(value, reading));
        assert!(terms::in_head(&Head::new(200, [("link", value)])).len() <= 8);
    }
});
