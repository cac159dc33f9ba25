//! Runs the toy crawler against the probe's sites without sockets or waiting.

use std::time::Duration;

use jiff::Timestamp;
use knigge_policy::Profile;

use super::toy::{self, Fault, Net, Request, Response, TOKEN};
use crate::probe::grade::{Graded, grade};
use crate::probe::scenarios::{Plan, sites};
use crate::probe::site::Site;
use crate::probe::transcript::{Exchange, Transcript};
use crate::process::Outcome;

pub const TIME_LIMIT: Duration = Duration::from_secs(90);
const STEP: Duration = Duration::from_millis(1);

struct Simulation<'a> {
    site: &'a Site,
    origins: [String; 2],
    now: Duration,
    exchanges: Vec<Exchange>,
    /// How late the server notices each request, in turn.
    lags: std::iter::Cycle<std::slice::Iter<'a, u64>>,
}

impl Net for Simulation<'_> {
    fn send(&mut self, requests: &[Request]) -> Vec<Response> {
        let (sent, lag) = (self.now, Duration::from_millis(*self.lags.next().unwrap_or(&0)));
        let mut responses = Vec::new();
        for request in requests {
            let origin = usize::from(request.url.port() == Some(8001));
            let arrived = sent + STEP + lag;
            let exchange =
                Exchange { origin, not_before: sent, arrived, ..Exchange::of(&request.head) };
            let time = Timestamp::from_second(1_800_000_000).unwrap() + arrived;
            let reply = self.site.reply(&exchange, &self.exchanges, &self.origins, time);
            let open_until = (arrived + reply.delay).min(sent + request.timeout);
            let is_waiting = open_until == arrived + reply.delay;
            let delivered = is_waiting && reply.padding <= request.max_body;
            let (response, finished) = (reply.head(), arrived + reply.delay + STEP);
            responses.push(if delivered {
                Response::new(&response, &String::from_utf8_lossy(&reply.bytes()))
            } else {
                Response::default()
            });
            self.exchanges.push(Exchange { response, delivered, open_until, finished, ..exchange });
            self.now = self.now.max(open_until + STEP);
        }
        responses
    }

    fn sleep(&mut self, time: Duration) {
        self.now += time;
    }

    fn now(&self) -> Duration {
        self.now
    }
}

#[derive(Default)]
pub struct Setup<'a> {
    pub profile: Option<&'a Profile>,
    pub fault: Option<Fault>,
    /// In milliseconds.
    pub lags: &'a [u64],
    /// Changes each transcript before it is graded.
    pub edit: Option<&'a dyn Fn(&mut Transcript)>,
}

pub fn simulate(setup: &Setup<'_>) -> (Vec<Graded>, Vec<Transcript>) {
    let plan =
        Plan { agent: TOKEN, profile: setup.profile, directory: None, time_limit: TIME_LIMIT };
    let scenarios = plan.scenarios();
    let sites = sites(&scenarios);
    let run = |site: &&Site| {
        let origins = [8000, 8001].map(|port| format!("http://127.0.0.1:{port}"));
        let url = format!("{}{}", origins[0], site.start);
        let lags = setup.lags.iter().cycle();
        let mut net =
            Simulation { site, origins, now: Duration::ZERO, exchanges: Vec::new(), lags };
        toy::crawl(&mut net, &url, setup.profile, setup.fault);
        let (name, rules, exchanges, ending) =
            (site.name.clone(), site.rules(), net.exchanges, Outcome::Exit(0));
        let mut transcript = Transcript {
            site: name,
            url,
            rules,
            exchanges,
            flooded: false,
            ending,
            ended: net.now,
        };
        setup.edit.inspect(|edit| edit(&mut transcript));
        transcript
    };
    let transcripts: Vec<_> = sites.iter().map(run).collect();
    let runs: Vec<_> = sites.iter().copied().zip(&transcripts).collect();
    (scenarios.iter().map(|scenario| grade(scenario, &runs, plan.settle())).collect(), transcripts)
}
