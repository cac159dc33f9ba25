//! The parameters of an address that say who came, and not which page is meant.
//!
//! They are dropped from seeds, links, sitemap entries and redirects. The stored lists of links
//! keep them.

use url::Url;

use crate::profile::Conduct;

/// Of campaigns, advertisements and newsletters, then of servers' sessions. A `*` ends a prefix.
const ALWAYS: &str = "utm_* mtm_* pk_campaign pk_kwd pk_source pk_medium hsa_* fbclid gclid gclsrc \
    gad_source gad_campaignid gbraid wbraid dclid srsltid msclkid yclid twclid ttclid li_fat_id \
    igshid mc_cid mc_eid mkt_tok _hsenc _hsmi __hstc __hssc __hsfp _ga _gl wt_mc wt_zmc xtor \
    jsessionid phpsessid aspsessionid* cfid cftoken oscsid zenid";

/// Drops those that the profile names, from the query and from the path (`/a;jsessionid=1`). The
/// others keep their order and spelling.
pub(crate) fn drop_tracking(url: &mut Url, conduct: &Conduct) {
    let is_kept = |parameter: &&str| {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let is_known = || ALWAYS.split(' ').any(|it| names(it, name)) || is_session(name, value);
        let is_listed = conduct.drop_parameters().iter().any(|it| names(it, name));
        !(is_listed || conduct.drop_tracking() && is_known())
    };
    retain(url, is_kept);
}

/// Keeps these parameters of the path and the query.
pub(super) fn retain(url: &mut Url, is_kept: impl Fn(&&str) -> bool + Copy) {
    if url.path().contains(';') {
        let segments = url.path().split('/').map(|segment| {
            let mut parts = segment.split(';');
            Vec::from_iter(parts.next().into_iter().chain(parts.filter(is_kept))).join(";")
        });
        url.set_path(&Vec::from_iter(segments).join("/"));
    }
    // Older software separates a query's parameters with semicolons.
    let Some(query) = url.query().filter(|it| !it.split(['&', ';']).all(|it| is_kept(&it))) else {
        return;
    };
    let pairs = query.split('&').map(|pair| Vec::from_iter(pair.split(';').filter(is_kept)));
    let pairs = pairs.filter(|parts| !parts.is_empty()).map(|parts| parts.join(";"));
    let query = Vec::from_iter(pairs).join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
}

fn names(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix)),
        None => pattern.eq_ignore_ascii_case(name),
    }
}

/// These names also stand for a story or a conference's session, so the value must look the part.
fn is_session(name: &str, value: &str) -> bool {
    let is_one_of = |list: [&str; 3]| list.iter().any(|it| it.eq_ignore_ascii_case(name));
    let is_small_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_token = value.split('-').any(|run| run.len() >= 12 && run.contains(char::is_numeric));
    is_one_of(["sessionid", "session_id", "sessid"]) && !is_small_number
        || is_one_of(["sid", "session", "sess"]) && is_token
}
