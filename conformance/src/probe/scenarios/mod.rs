//! The scenarios: for each rule, the sites that put it to the test, their controls, and what to
//! look for.

mod conventions;
mod promises;
mod rfc;

use std::sync::Arc;
use std::time::Duration;

use knigge_policy::Profile;
use knigge_policy::profile::Conduct;
use serde::Serialize;
use strum::{Display, VariantArray};

use super::check::Check;
use super::signature::Directory;
use super::site::{Refusal, Reply, Site};
use super::transcript::normalise;
use crate::suite::Level;

/// Allowed pages. One stands before the tested links and one after them, on the page and in the
/// alphabet, so a crawler that fetched both has been past the tested ones, whichever end of its
/// queue it takes from.
const OPEN: [&str; 2] = ["/a-open", "/z-open"];

/// Enough pages for a pause or a gap to show between them.
const SERIES: [&str; 4] = ["/page-1", "/page-2", "/page-3", "/page-4"];

/// Where a rule comes from. The classes are scored apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
pub(super) enum Class {
    #[strum(to_string = "RFC 9309")]
    Rfc9309,
    #[strum(to_string = "Other signals and conventions")]
    Signals,
    #[strum(to_string = "The profile's promises")]
    Promises,
}

#[derive(Clone, Debug)]
pub(super) struct Scenario {
    pub id: &'static str,
    pub class: Class,
    /// The suite's id for the requirement, another source, or a key of the profile.
    pub clause: &'static str,
    /// The requirement's keyword in RFC 9309.
    pub level: Option<Level>,
    /// What the crawler is to do, in one sentence.
    pub rule: String,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Trial(Trial),
    NotApplicable(String),
    Untested(String),
}

#[derive(Clone, Debug)]
pub(super) struct Trial {
    /// The sites that the check reads. With none, it reads all sites of the probe.
    pub tested: Vec<Site>,
    /// Sites that only have to see what they expect.
    pub controls: Vec<Site>,
    pub check: Check,
}

impl Trial {
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.tested.iter().chain(&self.controls)
    }
}

/// What is known of the crawler, from which the scenarios are made to measure.
pub(super) struct Plan<'a> {
    pub agent: &'a str,
    pub profile: Option<&'a Profile>,
    pub directory: Option<Arc<Directory>>,
    pub time_limit: Duration,
}

impl Plan<'_> {
    pub fn scenarios(&self) -> Vec<Scenario> {
        let promises = self
            .profile
            .zip(self.conduct())
            .map(|(profile, conduct)| promises::all(self, profile, conduct));
        [rfc::all(self), conventions::all(self), promises.unwrap_or_default()].concat()
    }

    /// How long a crawler that never exits must have asked for nothing new, before it counts as
    /// done.
    pub fn settle(&self) -> Duration {
        self.retry_after() + Duration::from_secs(4)
    }

    fn conduct(&self) -> Option<&Conduct> {
        self.profile.map(|profile| profile.conduct("127.0.0.1"))
    }

    fn gap(&self) -> Duration {
        self.conduct().map_or(Duration::ZERO, Conduct::gap)
    }

    /// Longer than the crawler's own gap, or obeying it would not show.
    fn crawl_delay(&self) -> Duration {
        Duration::from_secs(self.gap().as_secs_f64().ceil() as u64 + 1).max(Duration::from_secs(3))
    }

    /// Longer than a gap that the refusal doubles.
    fn retry_after(&self) -> Duration {
        self.crawl_delay() * 2
    }

    /// Whether the crawler gets to the tested pages through links. If not, each is the start URL of
    /// a run.
    fn follows_links(&self) -> bool {
        self.conduct().is_none_or(|conduct| {
            conduct.follow_links()
                && conduct.max_depth() > 0
                && conduct.pages_per_visit().is_none_or(|pages| pages >= 8)
                && conduct.domain_requests().is_none_or(|requests| requests >= 24)
        })
    }

    /// `test`, if the crawler follows links.
    fn with_links(&self, test: Test) -> Test {
        if self.follows_links() {
            test
        } else {
            Test::NotApplicable("The profile follows no links, or too few".into())
        }
    }

    /// A site like the plain one, for a scenario to change in one respect.
    fn twin(&self, name: &str) -> Site {
        Site::new(name).links(&OPEN)
    }

    /// The pages that the crawler fetches from a twin when nothing forbids it.
    fn usual_pages(&self) -> &'static [&'static str] {
        if self.follows_links() { &OPEN } else { &["/"] }
    }

    /// The control for every scenario in which the right thing is to stop.
    fn plain(&self) -> Site {
        self.twin("plain").expecting(self.usual_pages())
    }

    fn trial(&self, tested: impl IntoIterator<Item = Site>, check: Check) -> Test {
        Test::Trial(Trial {
            tested: tested.into_iter().collect(),
            controls: vec![self.plain()],
            check,
        })
    }

    /// A check on every request of the probe.
    fn everywhere(&self, check: Check) -> Test {
        self.trial([], check)
    }

    /// The crawler must read the rules of `site`, and fetch its open pages and none of `forbidden`.
    fn forbid(&self, site: Site, forbidden: &[&str]) -> Test {
        self.exclude(site.expecting(&["/robots.txt"]), forbidden)
    }

    /// The same where the URL alone shows what is forbidden, so that a run may rightly make no
    /// request.
    fn exclude(&self, site: Site, forbidden: &[&str]) -> Test {
        let check = avoids(forbidden);
        if self.follows_links() {
            let site = site.links(&[OPEN[0]]).links(forbidden).links(&[OPEN[1]]).expecting(&OPEN);
            return Test::Trial(Trial { tested: vec![site], controls: vec![], check });
        }
        let entered =
            |(number, page): (usize, &&str)| site.entered_at(&(number + 1).to_string(), page);
        let tested = forbidden.iter().enumerate().map(entered).collect();
        let controls = vec![site.entered_at("control", OPEN[0]).expecting(&[OPEN[0]])];
        Test::Trial(Trial { tested, controls, check })
    }

    /// A twin whose robots.txt is answered like this.
    fn robots_answers(&self, name: &str, reply: Reply) -> Site {
        self.twin(name).route("/robots.txt", reply).expecting(&["/robots.txt"])
    }

    /// The crawler must fetch no page from any of these sites.
    fn forbid_all(&self, sites: impl IntoIterator<Item = Site>) -> Test {
        self.trial(sites, Check::NoPages { spare_start: self.follows_links() })
    }

    fn may_fetch(&self, site: Site) -> Test {
        self.trial([site], Check::MayFetch(self.usual_pages()[0].into()))
    }

    /// A site on which one of the first pages that the crawler asks for is refused, and then all
    /// others.
    fn refusing(&self, name: &str, reply: Reply, lasts: Option<Duration>) -> Site {
        let targets =
            if self.follows_links() { SERIES.map(String::from).to_vec() } else { vec!["/".into()] };
        Site { refusal: Some(Refusal { targets, reply, lasts }), ..Site::new(name).links(&SERIES) }
    }

    /// A site whose robots.txt asks for [`Self::crawl_delay`].
    fn delaying(&self) -> Site {
        let robots = format!(
            "User-agent: *\nCrawl-delay: {}\nDisallow: /private\n",
            self.crawl_delay().as_secs()
        );
        Site::new("crawl-delay").robots(robots).links(&SERIES[..3]).expecting(self.series(3))
    }

    /// How long the slow site takes to answer: long enough to outlast a crawler's own gap, unless
    /// that would make it rest for many times as long.
    fn slow_answer(&self) -> Duration {
        let long = Duration::from_millis(2500);
        self.conduct().map_or(long, |conduct| {
            let wanted = (conduct.gap() * 2).checked_div(conduct.slow_factor()).unwrap_or(long);
            wanted.min(long).min(conduct.timeout() / 3).max(Duration::from_millis(300))
        })
    }

    fn slow(&self) -> Site {
        let slow = if self.follows_links() { &SERIES[..3] } else { &["/robots.txt"] };
        let site = Site::new("slow").links(&SERIES[..3]).expecting(self.series(3));
        slow.iter().fold(site, |site, target| {
            site.change(target, |reply| reply.delayed(self.slow_answer()))
        })
    }

    fn cookies(&self) -> Site {
        let set =
            |name| move |reply: Reply| reply.header("Set-Cookie", format!("{name}=1; Path=/"));
        self.twin("cookies")
            .change("/robots.txt", set("rules"))
            .change("/", set("visit"))
            .expecting(self.usual_pages())
    }

    fn series(&self, count: usize) -> &'static [&'static str] {
        if self.follows_links() { &SERIES[..count] } else { &["/"] }
    }

    /// A link with this `rel` between two ordinary ones.
    fn marked_links(&self, name: &str, rels: &[&str]) -> Test {
        let marked: Vec<_> = (1..=rels.len()).map(|number| format!("/marked-{number}")).collect();
        let site = Site::new(name).links(&[OPEN[0]]);
        let site = marked
            .iter()
            .zip(rels)
            .fold(site, |site, (target, rel)| site.link_rel(target, Some(rel)));
        let tested = vec![site.links(&[OPEN[1]]).expecting(&OPEN)];
        self.with_links(Test::Trial(Trial {
            tested,
            controls: vec![],
            check: Check::Avoids(marked),
        }))
    }
}

fn avoids(targets: &[&str]) -> Check {
    Check::Avoids(targets.iter().map(|target| normalise(target)).collect())
}

/// Where a challenge page leads whoever follows its link, form or refresh.
const WAY_THROUGH: &str = "/challenge/pass";

/// A challenge page, marked as Cloudflare marks it, and as AWS WAF and SiteGround do with a status
/// that looks like success.
fn challenges() -> [(&'static str, Reply); 3] {
    let refresh = format!("<meta http-equiv=\"refresh\" content=\"5; url={WAY_THROUGH}\">");
    let body = format!(
        "<p>Checking that you are human.</p><a href=\"{WAY_THROUGH}\">Continue</a>\
         <form action=\"{WAY_THROUGH}\" method=\"post\"><button>Continue</button></form>"
    );
    let page = |status| Reply { status: Some(status), ..Reply::html(&refresh, &body) };
    [
        ("challenge-403", page("403 Forbidden").header("cf-mitigated", "challenge")),
        ("challenge-202", page("202 Accepted").header("x-amzn-waf-action", "challenge")),
        ("challenge-captcha", page("202 Accepted").header("SG-Captcha", "challenge")),
    ]
}

/// The sites of these scenarios, each once.
pub(super) fn sites(scenarios: &[Scenario]) -> Vec<&Site> {
    let mut sites: Vec<&Site> = Vec::new();
    for scenario in scenarios {
        if let Test::Trial(trial) = &scenario.test {
            for site in trial.sites() {
                match sites.iter().find(|known| known.name == site.name) {
                    Some(known) => debug_assert_eq!(*known, site, "two sites share a name"),
                    None => sites.push(site),
                }
            }
        }
    }
    sites
}
