//! Crawls one host with tokio and reqwest: `async_crawler PROFILE STATE URL`.

use anyhow::{Context, Result};
use knigge_gate::{Gate, Permit, Profile, Response, Url, Verdict, policy::host};
use reqwest::{Client, redirect::Policy};
use tokio::{task::JoinSet, time::sleep};

#[tokio::main]
async fn main() -> Result<()> {
    let args = <[String; 4]>::try_from(Vec::from_iter(std::env::args())).ok();
    let [_, profile, state, seed] = args.context("usage: async_crawler PROFILE STATE URL")?;
    let gate = Gate::open(state, Profile::parse(&std::fs::read(profile)?)?)?;
    gate.dangerous_allow_private(host::names_private(&seed.parse()?))?;
    let it = Client::builder().redirect(Policy::none()).retry(reqwest::retry::never());
    let it = it.http1_allow_obsolete_multiline_headers_in_responses(true).no_proxy();
    let it = it.http1_allow_spaces_after_header_name_in_responses(true).pool_max_idle_per_host(0);
    let (mut seen, mut visits) = (std::collections::HashSet::new(), JoinSet::new());
    let (client, mut found) = (it.build()?, [vec![seed.parse()?], gate.pending()?].concat());
    loop {
        for url in found.into_iter().filter(|url| seen.insert(url.clone())) {
            visits.spawn(visit(gate.clone(), client.clone(), url));
        }
        found = if let Some(urls) = visits.join_next().await { urls?? } else { return Ok(()) };
    }
}

/// Returns the URLs that it found. A wait of a minute or more is left for the next run.
async fn visit(gate: Gate, client: Client, url: Url) -> Result<Vec<Url>> {
    let mut found = Vec::new();
    loop {
        match gate.ask(&url)? {
            Verdict::Go(permit) => {
                let response = get(&client, &permit).await.unwrap_or_else(Response::failed);
                let outcome = permit.finish(response)?;
                found.extend_from_slice(outcome.found());
                if outcome.is_done() {
                    return Ok(found);
                }
            }
            Verdict::Wait(wait) if wait.duration().as_secs() < 60 => sleep(wait.duration()).await,
            Verdict::Wait(_) | Verdict::No(_) => return Ok(found),
        }
    }
}

async fn get(client: &Client, permit: &Permit) -> reqwest::Result<Response> {
    let request = client.get(permit.url().clone()).timeout(permit.timeout());
    let mut reply = permit.headers().fold(request, |it, (k, v)| it.header(k, v)).send().await?;
    let (url, status, head) = (reply.url().clone(), reply.status().into(), reply.headers().clone());
    let (limit, mut body) = (permit.body_limit(status, &head), Vec::new());
    while body.len() < limit {
        match reply.chunk().await {
            Ok(Some(chunk)) => body.extend(chunk.iter().take(limit - body.len())),
            Ok(None) => break,
            Err(error) => return Ok(Response::as_sent(url, status, head, body).cut(error)),
        }
    }
    Ok(Response::as_sent(url, status, head, body))
}
