//! Reading and writing profiles.

mod errors;
mod hosts;
mod identity;
mod round_trip;
mod scope;
mod weaker;

use knigge_policy::Profile;

fn profile(text: &str) -> Profile {
    Profile::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}, in:\n{text}"))
}

fn error(text: &str) -> String {
    Profile::parse(text.as_bytes()).expect_err(text).to_string()
}
