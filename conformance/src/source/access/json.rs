//! Logs with an object on each line: Caddy's, and Cloudflare's Logpush.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::units::parse_duration;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Line, Parsed};
use crate::source::inventory::Flaw;
use crate::source::observed::{Form, Time};

/// No cookie may be among those that are kept.
const HEADERS: [&str; 3] = ["retry-after", "date", "location"];

type Headers = Option<BTreeMap<String, Vec<String>>>;

/// The fields of both.
#[derive(Deserialize)]
struct Object {
    logger: Option<String>,
    ts: Option<Value>,
    duration: Option<Value>,
    request: Option<Request>,
    status: Option<Value>,
    resp_headers: Headers,
    #[serde(rename = "EdgeStartTimestamp")]
    edge_start: Option<Value>,
    #[serde(rename = "ClientIP")]
    client_ip: Option<String>,
    #[serde(rename = "ClientRequestScheme")]
    client_scheme: Option<String>,
    #[serde(rename = "ClientRequestHost")]
    client_host: Option<String>,
    #[serde(rename = "ClientRequestMethod")]
    client_method: Option<String>,
    #[serde(rename = "ClientRequestURI")]
    client_uri: Option<String>,
    #[serde(rename = "ClientRequestUserAgent")]
    client_agent: Option<String>,
    #[serde(rename = "ClientRequestSource")]
    client_source: Option<String>,
    #[serde(rename = "EdgeResponseStatus")]
    edge_status: Option<Value>,
}

#[derive(Deserialize)]
struct Request {
    /// Behind a proxy that Caddy trusts, the address that the proxy names.
    client_ip: Option<String>,
    #[serde(alias = "remote_addr")]
    remote_ip: Option<String>,
    host: Option<String>,
    method: Option<String>,
    uri: String,
    headers: Headers,
    tls: Option<IgnoredAny>,
}

pub(super) fn parse(line: &[u8]) -> Parsed<'static> {
    let mut object: Object = serde_json::from_slice(line).map_err(|_| Flaw::Json)?;
    match object.request.take() {
        // Caddy's other loggers share the file, and the one for errors repeats requests.
        _ if object.logger.as_ref().is_some_and(|it| !it.starts_with("http.log.access")) => {
            Ok(None)
        }
        Some(request) => caddy(object, request),
        None if object.edge_start.is_some() || object.client_uri.is_some() => cloudflare(object),
        None => Err(Flaw::Format),
    }
}

fn caddy(object: Object, request: Request) -> Parsed<'static> {
    let (end, grain) = object.ts.as_ref().and_then(time).ok_or(Flaw::NoTime)?;
    let took = object.duration.as_ref().and_then(|duration| match number(duration) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => parse_duration(duration.as_str()?).ok(),
    });
    let user_agent = lines(Some(request.headers.ok_or(Flaw::NoAgent)?))
        .find_map(|(name, value)| (name == "user-agent").then_some(value));
    let is_kept =
        |name: &str| HEADERS.contains(&name) || name.replace('-', "").contains("ratelimit");
    Ok(Some(Line {
        form: Form::Caddy,
        time: took.map_or(Time::start_or_end(end), |took| Time::end(end, grain, took)),
        address: request.client_ip.or(request.remote_ip).unwrap_or_default().into(),
        user_agent: user_agent.unwrap_or_default().into_bytes().into(),
        is_https: Some(request.tls.is_some()),
        host: request.host.map(Cow::Owned),
        is_get: request.method.is_none_or(|method| method == "GET"),
        target: request.uri.into_bytes().into(),
        status: status(object.status),
        headers: lines(object.resp_headers).filter(|(name, _)| is_kept(name)).collect(),
    }))
}

fn lines(headers: Headers) -> impl Iterator<Item = (String, String)> {
    headers.into_iter().flatten().flat_map(|(name, values)| {
        values.into_iter().map(move |value| (name.to_ascii_lowercase(), value))
    })
}

fn cloudflare(object: Object) -> Parsed<'static> {
    // A Worker or a cache that asks on a visitor's behalf gets a line of its own.
    if object.client_source.is_some_and(|source| source != "eyeball") {
        return Ok(None);
    }
    let (start, grain) = object.edge_start.as_ref().and_then(time).ok_or(Flaw::NoTime)?;
    Ok(Some(Line {
        form: Form::Cloudflare,
        time: Time::start(start, grain),
        address: object.client_ip.unwrap_or_default().into(),
        user_agent: object.client_agent.ok_or(Flaw::NoAgent)?.into_bytes().into(),
        is_https: object.client_scheme.map(|scheme| scheme == "https"),
        host: object.client_host.map(Cow::Owned),
        is_get: object.client_method.is_none_or(|method| method == "GET"),
        target: object.client_uri.ok_or(Flaw::NoAddress)?.into_bytes().into(),
        status: status(object.edge_status),
        headers: Vec::new(),
    }))
}

/// Log shippers turn numbers into text.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn status(value: Option<Value>) -> Option<u16> {
    number(&value?).map(|status| status as u16)
}

/// RFC 3339, or a Unix time whose size shows its unit.
fn time(value: &Value) -> Option<(Timestamp, Duration)> {
    let at = match number(value) {
        Some(number) => {
            let units = [1.0, 1e3, 1e6, 1e9].into_iter();
            let seconds = units.map(|unit| number / unit).find(|it| (1e8..1e11).contains(it))?;
            Timestamp::from_micros((seconds * 1e6).round() as i64)
        }
        None => value.as_str()?.parse().ok()?,
    };
    Some((at, Time::grain_of(at)))
}
