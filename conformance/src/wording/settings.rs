//! Each setting of a profile and its values, for someone who does not program.

use knigge_policy::profile::{Field, Level};
use knigge_policy::wording::field;
use knigge_policy::{Purpose, printable};

use super::{Label, Lang, say};

/// How many items of a list are named, and how many characters of each.
const MAX_ITEMS: usize = 4;
const MAX_CHARS: usize = 50;

/// What a key sets. A test sees to it that every key has its words.
#[rustfmt::skip]
pub fn setting(lang: Lang, key: &'static str) -> &'static str {
    let (english, german) = match key {
        "usage.reserved" => ("What is stored of a page under a mining reservation",
            "Was von einer Seite mit TDM-Vorbehalt gespeichert wird"),
        "usage.purposes" => ("What content is used for", "Wofür Inhalte genutzt werden"),
        "usage.tdmrep_file" => ("The site’s reservation file is read",
            "Die Vorbehaltsdatei der Website wird gelesen"),
        "usage.skip_reserved" => ("Pages that the reservation file covers are not requested",
            "Von der Vorbehaltsdatei erfasste Seiten werden nicht angefragt"),
        "usage.reading" => ("A refusal with a typing error", "Ein Verbot mit Schreibfehler"),
        "usage.use_levels" => ("A site’s limit on storing and reuse is heeded",
            "Die Nutzungsstufe der Website wird beachtet"),
        "robots.groups" => ("Which rules of robots.txt apply", "Geltende Regeln der robots.txt"),
        "robots.also_heed" => ("Other crawlers whose bans are heeded too",
            "Andere Crawler, deren Verbote ebenfalls gelten"),
        "robots.max_age" => ("How long a copy of robots.txt is used",
            "Geltungsdauer einer Kopie der robots.txt"),
        "robots.recheck" => ("New refusals are looked for between visits",
            "Neue Verbote werden auch zwischen Besuchen gesucht"),
        "robots.uses" => ("Pages on one copy of robots.txt", "Seiten je Kopie der robots.txt"),
        "robots.forbidden" => ("If access to robots.txt is denied",
            "Wenn der Zugriff auf die robots.txt verweigert wird"),
        "pace.one_request_per" => ("One request at a time", "Nur eine Anfrage zugleich"),
        "pace.domain_at_once" => ("Requests to one domain at the same time",
            "Gleichzeitige Anfragen je Domain"),
        "pace.gap" => ("Wait between two requests", "Wartezeit zwischen zwei Anfragen"),
        "pace.slow_factor" => ("Wait after a slow answer, as a multiple of its time",
            "Wartezeit nach einer langsamen Antwort, als Vielfaches ihrer Dauer"),
        "pace.slow_max" => ("Longest wait after a slow answer",
            "Längste Wartezeit nach einer langsamen Antwort"),
        "budget.pages_per_visit" => ("Pages in one visit", "Seiten je Besuch"),
        "budget.partner_pages_per_visit" => ("Pages in one visit to a specially listed host",
            "Seiten je Besuch bei einem gesondert aufgeführten Host"),
        "budget.count_redirects" => ("Redirects count as pages of a visit",
            "Weiterleitungen zählen als Seiten eines Besuchs"),
        "budget.growth_percent" => ("Percentage of the known pages that a later visit may fetch",
            "Prozent der bekannten Seiten, die ein späterer Besuch abrufen darf"),
        "budget.revisit" => ("Time between two visits", "Zeit zwischen zwei Besuchen"),
        "budget.domain_requests" => ("Requests to one domain in the set time",
            "Anfragen je Domain im festgelegten Zeitraum"),
        "budget.domain_window" => ("Time over which requests to a domain are counted",
            "Zeitraum, über den Anfragen je Domain gezählt werden"),
        "backoff.too_many_requests" => ("Pause after the answer “too many requests”",
            "Pause nach der Antwort „zu viele Anfragen“"),
        "backoff.unavailable" => ("Pause after the answer “unavailable”",
            "Pause nach der Antwort „nicht verfügbar“"),
        "backoff.failure" => ("Pause after a failure", "Pause nach einer Störung"),
        "backoff.failure_max" => ("Longest pause after failures", "Längste Pause nach Störungen"),
        "backoff.broken_max" => ("Longest pause for an address that keeps failing",
            "Längste Pause für eine dauerhaft gestörte Adresse"),
        "backoff.doubling" => ("Pauses double on each repeat",
            "Pausen verdoppeln sich bei jeder Wiederholung"),
        "backoff.max" => ("Longest doubled pause", "Längste verdoppelte Pause"),
        "backoff.gap_max" => ("Longest wait between requests after an overload",
            "Längste Wartezeit zwischen Anfragen nach einer Überlastung"),
        "backoff.challenge" => ("Pause after a barrier against bots", "Pause nach einer Bot-Sperre"),
        "backoff.forbidden_run" => ("Denied pages in a row until a pause",
            "Verweigerte Seiten in Folge bis zu einer Pause"),
        "backoff.forbidden_rest" => ("Pause after many denied pages in a row",
            "Pause nach vielen verweigerten Seiten in Folge"),
        "backoff.domain_run" => ("Overloads in a row until a whole domain is paused",
            "Überlastungen in Folge bis zur Pause einer ganzen Domain"),
        "backoff.domain_rest" => ("Pause of a whole domain after many overloads",
            "Pause einer ganzen Domain nach vielen Überlastungen"),
        "backoff.client_error" => ("When a rejected page is requested again",
            "Wann eine abgewiesene Seite wieder angefragt wird"),
        "backoff.own_outage" => ("Uncounted new try after a fault in the crawler’s own network",
            "Ungezählter neuer Versuch nach einer Störung im eigenen Netz"),
        "fetch.timeout" => ("Time granted to one request", "Zeitlimit einer Anfrage"),
        "fetch.retries" => ("Retries of a failed request",
            "Wiederholungen einer fehlgeschlagenen Anfrage"),
        "fetch.max_body" => ("Amount read of one page", "Gelesene Datenmenge je Seite"),
        "fetch.media_types" => ("Kinds of file that are loaded beside web pages",
            "Dateitypen, die neben Webseiten geladen werden"),
        "fetch.conditional" => ("Unchanged pages are not loaded again",
            "Unveränderte Seiten werden nicht erneut geladen"),
        "fetch.full_after" => ("Time until an unchanged page is checked for new refusals",
            "Zeit, bis eine unveränderte Seite auf neue Verbote geprüft wird"),
        "discovery.follow_links" => ("Links are followed", "Links werden verfolgt"),
        "discovery.skip_rel" => ("Marks that keep a link from being followed",
            "Kennzeichen, bei denen ein Link nicht verfolgt wird"),
        "discovery.sitemaps" => ("Sitemaps and feeds are read", "Sitemaps und Feeds werden gelesen"),
        "discovery.sitemaps_per_visit" => ("Sitemaps in one visit", "Sitemaps je Besuch"),
        "discovery.drop_tracking" => ("Tracking codes are removed from addresses",
            "Tracking-Kennungen werden aus Adressen entfernt"),
        "discovery.drop_parameters" => ("Further parts that are removed from addresses",
            "Weitere Bestandteile, die aus Adressen entfernt werden"),
        "discovery.max_depth" => ("Links followed in a row", "Nacheinander verfolgte Links"),
        "discovery.max_url_length" => ("Characters in the longest address that is requested",
            "Zeichen der längsten Adresse, die angefragt wird"),
        "discovery.max_repeats" => ("How often a part may recur in an address",
            "Wie oft ein Teil in einer Adresse vorkommen darf"),
        "store.fields" => ("What is stored of a page", "Was von einer Seite gespeichert wird"),
        "store.languages" => ("Languages whose pages are stored",
            "Sprachen, deren Seiten gespeichert werden"),
        "store.one_copy" => ("Equal pages are stored only once",
            "Gleiche Seiten werden nur einmal gespeichert"),
        "store.mask_contacts" => ("Email addresses and phone numbers are masked",
            "E-Mail-Adressen und Telefonnummern werden unkenntlich gemacht"),
        "erasure.delist" => ("Deadline for delisting", "Frist zur Auslistung"),
        "erasure.erase" => ("Deadline for erasure on request", "Frist zur Löschung auf Verlangen"),
        "erasure.unreachable" => ("How long an unreachable page is kept",
            "Speicherdauer einer nicht erreichbaren Seite"),
        "erasure.gone_visits" => ("Visits until a missing page is deleted",
            "Besuche bis zur Löschung einer fehlenden Seite"),
        "erasure.log" => ("How long the log's entries are kept", "Speicherdauer der Protokolleinträge"),
        "identity.token" => ("The name by which sites address the crawler",
            "Name, unter dem Websites den Crawler ansprechen"),
        "scope.exclude" => ("What the operator has excluded", "Was der Betreiber ausgenommen hat"),
        "scope.tlds" => ("Domain endings that are visited", "Besuchte Domain-Endungen"),
        _ => return key,
    };
    lang.pick(english, german)
}

/// A value of a key. Of a list, the items that `beside` lacks come first.
pub fn level(lang: Lang, key: &str, level: &Level, beside: &Level) -> String {
    match level {
        Level::Flag(true) => say!(lang, "yes", "ja"),
        Level::Flag(false) => say!(lang, "no", "nein"),
        Level::Count(count) => lang.number((*count).into()),
        Level::Unlimited => say!(lang, "no limit", "unbegrenzt"),
        Level::Time(time) => lang.duration(*time),
        Level::Never if key.starts_with("erasure.") => say!(lang, "no limit", "unbegrenzt"),
        Level::Never => say!(lang, "never", "nie"),
        Level::Size(bytes) => lang.size(*bytes),
        Level::Choice(word) => choice(lang, word).into(),
        Level::List(items) => list(lang, key, items, beside),
        other => other.to_string(),
    }
}

fn choice(lang: Lang, word: &'static str) -> &'static str {
    let (english, german) = match word {
        "none" => ("nothing", "nichts"),
        "metadata" => ("title and description", "Titel und Beschreibung"),
        "full" => ("the whole page", "die ganze Seite"),
        "cautious" => ("counts", "gilt"),
        "standard" => ("need not count", "muss nicht gelten"),
        "own-and-any" => ("its own and the general ones", "die eigenen und die allgemeinen"),
        "own-else-any" => {
            ("its own, or else the general ones", "die eigenen, sonst die allgemeinen")
        }
        "deny" => ("no page is fetched", "kein Abruf"),
        "allow" => ("pages are fetched", "Seiten werden abgerufen"),
        "site" => ("for each domain", "je Domain"),
        "hostname" => ("for each host", "je Host"),
        "never" => ("never", "nie"),
        "next-visit" => ("at the next visit", "beim nächsten Besuch"),
        _ => return word,
    };
    lang.pick(english, german)
}

fn list(lang: Lang, key: &str, items: &[String], beside: &Level) -> String {
    if items.is_empty() {
        return match key {
            "usage.purposes" => say!(
                lang,
                "not declared, so a refused use stops nothing",
                "nicht angegeben; Widersprüche gegen Nutzungen bleiben ohne Wirkung"
            ),
            "store.languages" | "scope.tlds" => say!(lang, "all", "alle"),
            "scope.exclude" | "store.fields" => say!(lang, "nothing", "nichts"),
            _ => say!(lang, "none", "keine"),
        };
    }
    let is_shared =
        |item: &&String| matches!(beside, Level::List(other) if other.binary_search(item).is_ok());
    let ordered = items.iter().filter(|it| !is_shared(it)).chain(items.iter().filter(is_shared));
    let mut named = Vec::from_iter(ordered.take(MAX_ITEMS).map(|text| item(lang, key, text)));
    if let more @ 1.. = items.len() - named.len() {
        named.push(say!(lang, "{more} more", "{more} weitere"));
    }
    lang.list(named)
}

fn item(lang: Lang, key: &str, text: &str) -> String {
    let label = match (key, text) {
        ("usage.purposes", _) => {
            serde_json::from_value::<Purpose>(text.into()).ok().map(|it| it.label(lang))
        }
        ("store.fields", _) => {
            serde_json::from_value::<Field>(text.into()).ok().map(|it| field(lang, it))
        }
        ("scope.exclude", "/") => Some(lang.pick("the whole host", "der ganze Host")),
        _ => None,
    };
    match (label, text.char_indices().nth(MAX_CHARS)) {
        (Some(label), _) => label.into(),
        (None, Some((end, _))) => format!("{}…", printable(&text[..end])),
        (None, None) => printable(text).into(),
    }
}

#[cfg(test)]
#[test]
fn every_key_has_words() {
    for key in knigge_policy::profile::Terms::keys() {
        assert_ne!(setting(Lang::En, key), key);
    }
}
