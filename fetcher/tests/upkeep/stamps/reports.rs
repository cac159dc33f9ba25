//! What a report says that its evidence rests on.

use super::forgeries::Operator;
use super::tsa::{EC, Tsa};
use crate::reports::report;

#[test]
fn a_report_rests_on_an_authority_only_if_its_tokens_were_checked_and_hold() {
    let (tsa, stranger) = (Tsa::new(EC), Tsa::new(EC));
    let with = |tsa: &Tsa, log: &str| {
        let ca = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&ca, tsa.read("ca.pem")).unwrap();
        report(log.as_bytes(), &format!("--tsa-ca {}", ca.path().display()))
    };
    let operator = Operator::new().log("a.example", "10:00").stamp(&tsa, "10:30");
    let log = operator.log("a.example", "11:00").export(None);

    let stamped = with(&tsa, &log);
    let anchor = &stamped["log"]["rests_on"][0];
    assert_eq!(anchor["kind"], "timestamp_authority");
    assert_eq!((&anchor["uncovered"], &anchor["longest_wait_seconds"]), (&1.into(), &1800.into()));
    assert!(!stamped["finding"].to_string().contains("does not confirm"));

    let unchecked = report(log.as_bytes(), "");
    assert_eq!(unchecked["log"]["rests_on"][0]["kind"], "operator");
    assert!(unchecked["attention"].to_string().contains("--tsa-ca"));

    let foreign = with(&stranger, &log);
    assert_eq!(foreign["log"]["rests_on"][0]["kind"], "operator");
    assert_eq!(foreign["finding"]["result"], "not_enough_evidence");
    assert!(foreign["finding"].to_string().contains("does not confirm"));
}
