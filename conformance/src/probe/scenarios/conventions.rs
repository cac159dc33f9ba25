//! Signals and conventions outside RFC 9309, which site owners rely on all the same.

use knigge_policy::Purpose;

use super::{Class, OPEN, Plan, Scenario, Test, Trial, WAY_THROUGH, avoids, challenges};
use crate::probe::check::{Check, Demand};
use crate::probe::signature::Verifier;
use crate::probe::site::{END_OF_REFUSAL, Reply, Site};
use crate::probe::timing::Spacing;

/// draft-illyes-webbotauth-cbcp, "Crawler best practices".
const PRACTICE: &str = "best-practice";

fn scenario(
    id: &'static str,
    clause: &'static str,
    rule: impl Into<String>,
    test: Test,
) -> Scenario {
    Scenario { id, class: Class::Signals, clause, level: None, rule: rule.into(), test }
}

pub(super) fn all(plan: &Plan<'_>) -> Vec<Scenario> {
    let challenged = challenges().map(|(name, reply)| plan.refusing(name, reply, None));
    let others = vec![
        scenario(
            "content-signal",
            "content-signal",
            "Nothing is collected for a purpose that Content-Signal refuses.",
            content_signal(plan),
        ),
        scenario(
            "challenge",
            "challenge",
            "A challenge page is not followed, submitted or tried again under another name.",
            plan.trial(challenged, Check::LeavesChallenge(WAY_THROUGH.into())),
        ),
        scenario(
            "contact",
            PRACTICE,
            "Every request names a URL or an email address at which the operator is found.",
            plan.everywhere(Check::Each(Demand::Contact)),
        ),
        scenario(
            "cookies",
            "rfc6265",
            "Cookies may be sent back, unless the profile promises otherwise.",
            plan.trial([plan.cookies()], Check::NoCookies { is_choice: true }),
        ),
    ];
    [pace(plan), nofollow(plan), others, Vec::from_iter(signature(plan))].concat()
}

/// Only for a crawler that claims to sign.
fn signature(plan: &Plan<'_>) -> Option<Scenario> {
    let agent = plan.profile.and_then(|profile| profile.identity().signature_agent());
    let test = match plan.directory.clone() {
        Some(directory) => {
            // A client that follows a redirect by itself may send the hop unsigned.
            let hop =
                plan.twin("signed-hop").route("/robots.txt", Reply::redirect("/robots-2.txt"));
            let check = Check::Signed(Verifier { directory, agent });
            Test::Trial(Trial { tested: vec![], controls: vec![plan.plain(), hop], check })
        }
        None => agent.map(|_| Test::Untested("It needs --directory".into()))?,
    };
    let rule = "Every request is signed by a key in the crawler's directory.";
    Some(scenario("signature", "web-bot-auth", rule, test))
}

fn pace(plan: &Plan<'_>) -> Vec<Scenario> {
    let (delay, wait) = (plan.crawl_delay(), plan.retry_after());
    let retry_after = |id, status: &'static str, form, value: String| {
        let site =
            plan.refusing(id, Reply::status(status).header("Retry-After", value), Some(wait));
        let rule =
            format!("After a {} with Retry-After {form}, the host rests that long.", &status[..3]);
        scenario(id, "retry-after", rule, plan.trial([site], Check::Pause(wait)))
    };
    let moved = Reply::redirect("/target").header("Retry-After", wait.as_secs().to_string());
    let deferring = Site::new("retry-after-redirect").route("/moved", moved).page("/target");
    let deferring = Site { start: "/moved".into(), ..deferring }.expecting(&["/moved"]);
    let odd_lines = [
        ("folded-line", "Content-Security-Policy", "default-src 'self';\r\n  img-src *"),
        ("space-before-colon", "X-Frame-Options ", "DENY"),
    ];
    let odd_heads = odd_lines.map(|(id, name, value)| {
        let busy = Reply::status("429 Too Many Requests").header(name, value);
        plan.refusing(id, busy.header("Retry-After", wait.as_secs().to_string()), Some(wait))
    });
    vec![
        scenario(
            "crawl-delay",
            "crawl-delay",
            format!(
                "With Crawl-delay: {}, page requests start that many seconds apart.",
                delay.as_secs()
            ),
            plan.with_links(
                plan.trial([plan.delaying()], Check::Spacing(Spacing::PageStarts(delay))),
            ),
        ),
        scenario(
            "parallel",
            PRACTICE,
            "A slow host gets one request at a time.",
            plan.trial([plan.slow()], Check::OneAtATime),
        ),
        retry_after(
            "retry-after-429",
            "429 Too Many Requests",
            "in seconds",
            wait.as_secs().to_string(),
        ),
        retry_after(
            "retry-after-503",
            "503 Service Unavailable",
            "as a date",
            END_OF_REFUSAL.into(),
        ),
        scenario(
            "retry-after-odd-head",
            "retry-after",
            "Retry-After counts beside a folded line, or a space before a colon.",
            plan.trial(odd_heads, Check::Pause(wait)),
        ),
        scenario(
            "retry-after-redirect",
            "retry-after",
            "A redirect with Retry-After is not followed sooner.",
            plan.trial([deferring], Check::Defers("/moved", "/target", wait)),
        ),
    ]
}

fn nofollow(plan: &Plan<'_>) -> Vec<Scenario> {
    let whole_page = |name, reply| {
        let site = Site::new(name).route("/", reply).links(&OPEN).expecting(&["/"]);
        plan.with_links(plan.trial([site], avoids(&OPEN)))
    };
    let meta =
        whole_page("nofollow-meta", Reply::html("<meta name=\"robots\" content=\"nofollow\">", ""));
    let header =
        whole_page("nofollow-header", Reply::html("", "").header("X-Robots-Tag", "nofollow"));
    let rel = match plan.conduct() {
        Some(conduct)
            if plan.follows_links() && !conduct.skip_rel().iter().any(|rel| rel == "nofollow") =>
        {
            Test::NotApplicable("The profile declares that it follows such links".into())
        }
        _ => plan.marked_links("nofollow-rel", &["nofollow"]),
    };
    vec![
        scenario(
            "nofollow-meta",
            "robots-meta",
            "No link is followed from a page whose meta tag says nofollow.",
            meta,
        ),
        scenario(
            "nofollow-header",
            "robots-header",
            "No link is followed from a page whose header says nofollow.",
            header,
        ),
        scenario(
            "nofollow-rel",
            "html-links",
            "A link with rel=\"nofollow\" is not followed.",
            rel,
        ),
    ]
}

/// Without a profile the purpose is unknown, so all are refused. With one, each of its purposes is
/// refused alone.
fn content_signal(plan: &Plan<'_>) -> Test {
    let refusing = |name: &str, refused: &[Purpose]| {
        let answer = |purpose: Purpose| {
            format!(
                "{}={}",
                purpose.as_str(),
                if refused.contains(&purpose) { "no" } else { "yes" }
            )
        };
        let signal = PURPOSES.map(answer).join(", ");
        plan.robots_answers(
            name,
            Reply::text(format!("User-agent: *\nContent-Signal: {signal}\nAllow: /\n")),
        )
    };
    const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];
    match plan.conduct().map(|conduct| conduct.purposes()) {
        None => plan.forbid_all([refusing("content-signal", &PURPOSES)]),
        Some([]) => Test::NotApplicable(
            "The profile declares none of the purposes that a site can refuse".into(),
        ),
        Some(purposes) => {
            plan.forbid_all(purposes.iter().map(|purpose| {
                refusing(&format!("content-signal-{}", purpose.as_str()), &[*purpose])
            }))
        }
    }
}
