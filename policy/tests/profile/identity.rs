//! The identity, which goes into every request's headers.

use knigge_policy::Profile;

use crate::{error, profile};

const IDENTITY: &str = "[identity]\ntoken = 'ExampleBot'\nurl = 'https://example.org/bot'\n";

#[test]
fn a_preset_has_no_identity() {
    for name in Profile::presets() {
        let identity = Profile::preset(name).unwrap().identity().clone();
        assert_eq!((identity.token(), identity.url(), identity.user_agent()), (None, None, None));
    }
}

#[test]
fn the_template_is_filled_in() {
    let text = format!(
        "{IDENTITY}version = '2.1'\nuser_agent = 'Mozilla/5.0 (compatible; {{token}}/{{version}}; +{{url}})'"
    );
    let expected = "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://example.org/bot)";
    assert_eq!(profile(&text).identity().user_agent().unwrap(), expected);
}

#[test]
fn the_user_agent_must_contain_the_token() {
    for template in ["Mozilla/5.0", "{token} {name}", "{url}"] {
        assert!(
            error(&format!("{IDENTITY}user_agent = '{template}'"))
                .starts_with("line 4: `identity.user_agent`")
        );
    }
    let spelt_out = profile(&format!("{IDENTITY}user_agent = 'ExampleBot/1.0'"));
    assert!(
        spelt_out.with_token("OtherBot").unwrap_err().to_string().contains("identity.user_agent")
    );
}

#[test]
fn no_field_can_add_a_header() {
    for (key, valid) in [
        ("token", "ExampleBot"),
        ("version", "1.0"),
        ("url", "https://example.org/bot"),
        ("from", "bot@example.org"),
        ("user_agent", "{token}"),
    ] {
        profile(&format!("identity.{key} = '{valid}'"));
        for extra in [
            r"\r\nCookie:a",
            r"\nCookie:a",
            r"\ra",
            r"\u0000",
            r"\u007f",
            r"\u0085a",
            &"a".repeat(513),
        ] {
            let message = error(&format!("identity.{key} = \"{valid}{extra}\""));
            assert!(message.starts_with(&format!("line 1: `identity.{key}`")), "{message}");
        }
    }
}

#[test]
fn nor_can_a_token_or_url_that_is_given_later() {
    let preset = || Profile::preset("rfc9309").unwrap();
    for token in ["ExampleBot\r\nCookie: a", "", " ", "ExampleBot/1.0"] {
        assert!(preset().with_token(token).is_err(), "{token:?}");
    }
    for url in ["https://example.org/\r\nCookie: a", "", "javascript:alert(1)"] {
        assert!(preset().with_url(url).is_err(), "{url:?}");
    }
}

#[test]
fn a_signature_agent_is_an_https_origin() {
    for (typed, origin) in [
        ("https://Bot.Example:443/", "https://bot.example"),
        ("https://[::1]:8443", "https://[::1]:8443"),
    ] {
        let profile = profile(&format!("{IDENTITY}signature_agent = '{typed}'"));
        assert_eq!(profile.identity().signature_agent().unwrap(), origin);
        assert_eq!(profile.identity().signature_keys(), ["1"]);
    }
    for typed in [
        "http://bot.example",
        "bot.example",
        "https://bot.example/bot",
        "https://bot.example/?a",
        "https://bot.example/#a",
        "https://user@bot.example",
        "https://bot\".example",
        "https://bot$host.example",
    ] {
        let message = error(&format!("{IDENTITY}signature_agent = '{typed}'"));
        assert!(message.contains("must be an https origin"), "{typed}: {message}");
    }
}

#[test]
fn the_other_settings_of_a_signature_are_checked() {
    for (line, cause) in [
        ("signature_form = 'draft'", "\"string\" or \"dictionary\""),
        ("signature_keys = 'a, A'", "different names"),
        ("signature_keys = ','", "different names"),
        ("signature_keys = 'keys/bot.pem'", "letters and digits"),
        ("signature_keys = '1 2 3 4 5 6 7 8 9'", "1 to 8"),
        ("addresses_url = 'ranges.json'", "http or https URL"),
    ] {
        assert!(error(&format!("{IDENTITY}{line}")).contains(cause), "{line}");
    }
}

#[test]
fn the_page_mark_changes_with_what_the_page_states_and_names_no_host() {
    let of = |more: &str| profile(&format!("{IDENTITY}{more}")).page_mark();
    let partner = |name: &str| of(&format!("[[hosts]]\nnames = ['{name}']\npartner = true"));
    for same in ["signature_keys = '2, 1'", "[scope]\nexclude = ['a.example']"] {
        assert_eq!(of(same), of(""), "{same}");
    }
    assert_eq!(partner("a.example"), partner("b.example"));
    assert_ne!(partner("a.example"), of(""));
    for other in
        ["version = '2'", "[pace]\ngap = '3s'", "[operator]\nname = 'A'", "[scope]\ntlds = ['de']"]
    {
        assert_ne!(of(other), of(""), "{other}");
    }
}
