//! The text that a request's signature must cover (RFC 9421 2.5), from the request as it arrived.

use sfv::{Dictionary, FieldType, InnerList, Item, ListEntry, Parser};

use super::Flaw;
use crate::probe::transcript::Exchange;

/// All lines of a header as one (RFC 9421 2.1).
pub(super) fn field(request: &Exchange, name: &str) -> Option<String> {
    let values = Vec::from_iter(request.headers(name));
    (!values.is_empty()).then(|| values.join(", "))
}

pub(super) fn dictionary(request: &Exchange, name: &str) -> Result<Dictionary, Flaw> {
    let value = field(request, name).ok_or_else(|| format!("has no {name}"))?;
    Ok(Parser::new(&value).parse().map_err(|_| format!("has a {name} that is no dictionary"))?)
}

pub(super) fn name(component: &Item) -> &str {
    component.bare_item.as_string().map_or("", |name| name.as_str())
}

pub(super) fn text(request: &Exchange, input: &InnerList) -> Result<String, Flaw> {
    let mut base = String::new();
    for (index, component) in input.items.iter().enumerate() {
        let identifier = component.serialize();
        if input.items[..index].contains(component) {
            return Err(format!("signs {identifier} twice").into());
        }
        base += &format!("{identifier}: {}\n", value(request, component)?);
    }
    Ok(format!("{base}\"@signature-params\": {}", serialize(input.clone().into())))
}

pub(super) fn value(request: &Exchange, component: &Item) -> Result<String, Flaw> {
    let (name, identifier) = (name(component), component.serialize());
    let lacking = || Flaw::from(format!("signs {identifier}, which it lacks"));
    let parameters =
        Vec::from_iter(component.params.iter().map(|it| (it.0.as_str(), it.1.as_string())));
    match parameters[..] {
        [] if name.starts_with('@') => derived(request, name).ok_or_else(lacking),
        _ if name != name.to_ascii_lowercase() => {
            Err(format!("signs {identifier}, which is not in lower case").into())
        }
        [] => field(request, name).ok_or_else(lacking),
        [("key", Some(key))] => {
            dictionary(request, name)?.get(key.as_str()).cloned().map(serialize).ok_or_else(lacking)
        }
        _ => Err(Flaw::Unsupported(format!("signs {identifier}, which the probe cannot rebuild"))),
    }
}

/// The probe's sites speak http.
fn derived(request: &Exchange, name: &str) -> Option<String> {
    let sent = request.request.split_ascii_whitespace().nth(1)?;
    let (authority, target) = match sent.strip_prefix("http://") {
        Some(rest) => rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash)),
        None => (request.header("host")?, sent),
    };
    let authority = authority.strip_suffix(":80").unwrap_or(authority).to_ascii_lowercase();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Some(match name {
        "@method" => request.method.clone(),
        "@target-uri" => format!("http://{authority}{target}"),
        "@authority" => authority,
        "@scheme" => "http".into(),
        "@request-target" => sent.into(),
        "@path" => path.into(),
        "@query" => format!("?{query}"),
        _ => return None,
    })
}

fn serialize(member: ListEntry) -> String {
    vec![member].serialize().unwrap_or_default()
}
