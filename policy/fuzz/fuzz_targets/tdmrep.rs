//! Input: a path, then a tdmrep.json.
#![no_main]

use knigge_policy::Reading;
use knigge_policy::signals::tdmrep::TdmRep;
use knigge_policy_fuzz::url_and_file;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (url, file) = url_and_file(data);
    let reserves = |reading| {
        let reservation = TdmRep::parse(file, reading).map(|file| file.check(&url));
        reservation.is_some_and(|reservation| {
            assert!(reservation.is_reserved() || reservation.policy().is_none());
            assert!(
                reservation.reasons().first().is_some_and(|r| !r.is_overruled())
                    || !reservation.is_reserved()
            );
            reservation.is_reserved()
        })
    };
    assert!(
        reserves(Reading::Cautious) >= reserves(Reading::Standard),
        "the cautious reading loses a reservation"
    );
});
