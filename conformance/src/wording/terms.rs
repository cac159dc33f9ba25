//! A profile's conduct in sentences. The bot page publishes them and the report quotes them, so the
//! two agree.

use knigge_policy::profile::{ClientError, Conduct, Forbidden, Groups, Unit};
use knigge_policy::wording::{purposes, retention, storage};
use knigge_policy::{Reading, Store};
use serde::Serialize;

use super::{Lang, say};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    Purposes,
    Pace,
    Trouble,
    Scope,
    Robots,
    Tags,
    Reservations,
    Storage,
    Retention,
    OptOut,
}

/// One promise. Backticks in its text mark code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Term {
    pub topic: Topic,
    pub label: &'static str,
    pub text: String,
}

type Rows = Vec<(&'static str, String)>;

pub fn terms(lang: Lang, conduct: &Conduct) -> Vec<Term> {
    let topics = [
        (Topic::Purposes, vec![(lang.pick("Purposes", "Zwecke"), purposes(lang, conduct))]),
        (Topic::Pace, pace(lang, conduct)),
        (Topic::Trouble, trouble(lang, conduct)),
        (Topic::Scope, scope(lang, conduct)),
        (Topic::Robots, robots(lang, conduct)),
        (Topic::Reservations, reservations(lang, conduct)),
        (Topic::Storage, storage(lang, conduct)),
        (Topic::Retention, retention(lang, conduct)),
        (Topic::OptOut, opt_out(lang, conduct)),
    ];
    let terms = |(topic, rows): (Topic, Rows)| {
        rows.into_iter().map(move |(label, text)| Term { topic, label, text })
    };
    topics.into_iter().flat_map(terms).collect()
}

#[rustfmt::skip]
fn pace(lang: Lang, conduct: &Conduct) -> Rows {
    let unit = match conduct.one_request_per() {
        Unit::Site => lang.pick("domain, with all its subdomains", "Domain samt allen Subdomains"),
        _ => lang.pick("host", "Host"),
    };
    let (gap, revisit) = (lang.duration(conduct.gap()), lang.duration_dative(conduct.revisit()));
    let mut at_once =
        say!(lang, "One request at a time to each {unit}.", "Höchstens eine Anfrage je {unit}.");
    if let (Some(most), Unit::Hostname) = (conduct.domain_at_once(), conduct.one_request_per()) {
        at_once += &say!(lang, " At most {most} to all hosts of a domain together.",
            " Höchstens {most} an alle Hosts einer Domain zusammen.");
    }
    let mut rows = vec![
        (lang.pick("At a time", "Gleichzeitig"), at_once),
        (lang.pick("Least gap", "Mindestabstand"), say!(lang,
            "At least {gap} from the end of one response to the next request. A longer \
             `Crawl-delay` is obeyed in full.",
            "Mindestens {gap} vom Ende einer Antwort bis zur nächsten Anfrage. Ein längeres \
             `Crawl-delay` gilt ungekürzt.")),
    ];
    if conduct.slow_factor() > 0 {
        let (factor, most) = (conduct.slow_factor(), lang.duration(conduct.slow_max()));
        rows.push((lang.pick("Slow server", "Langsamer Server"), say!(lang,
            "The gap grows to {factor} times the last response time, up to {most}.",
            "Der Abstand wächst auf das {factor}-Fache der letzten Antwortzeit, höchstens auf \
             {most}.")));
    }
    rows.push((lang.pick("Pages a visit", "Seiten je Besuch"), visit(lang, conduct)));
    // A visit of one page leaves no room for a recrawl.
    let recrawl = if conduct.pages_per_visit() == Some(1) { "" } else { lang.pick(
        " Within the limits of a visit we may fetch a page again, for example to rectify it.",
        " In den Grenzen eines Besuchs können wir eine Seite erneut abrufen, etwa zur \
         Berichtigung.") };
    rows.push((lang.pick("Next visit", "Nächster Besuch"), say!(lang,
        "After {revisit} at the earliest.{recrawl}", "Frühestens nach {revisit}.{recrawl}")));
    let budget = match conduct.domain_requests() {
        Some(limit) => {
            let (limit, window) =
                (lang.number(limit.into()), lang.duration_dative(conduct.domain_window()));
            say!(lang, "At most {limit} in any {window}, all subdomains together.",
                "Höchstens {limit} innerhalb von {window}, alle Subdomains zusammengerechnet.")
        }
        None => say!(lang, "No separate limit.", "Keine eigene Obergrenze."),
    };
    rows.push((lang.pick("Requests a domain", "Anfragen je Domain"), budget));
    rows
}

#[rustfmt::skip]
fn visit(lang: Lang, conduct: &Conduct) -> String {
    let pages = |limit: u32| lang.count(limit.into(), "page|pages", "Seite|Seiten");
    let mut text = match conduct.pages_per_visit().map(pages) {
        Some(limit) => say!(lang, "At most {limit} of each host.", "Höchstens {limit} je Host."),
        None => say!(lang, "No limit.", "Keine Obergrenze."),
    };
    if conduct.partner_pages_per_visit() != conduct.pages_per_visit() {
        let limit = conduct.partner_pages_per_visit();
        let limit = limit.map_or(say!(lang, "no limit", "keine Obergrenze"), pages);
        text += &say!(lang, " For partners: {limit}.", " Bei Partnern: {limit}.");
    }
    if let (share @ 1.., Some(_)) = (conduct.growth_percent(), conduct.pages_per_visit()) {
        text += &say!(lang,
            " From the second visit on, {share}% of the host's distinct known pages if that is \
             more.",
            " Ab dem zweiten Besuch {share}\u{a0}% der bekannten, voneinander verschiedenen \
             Seiten des Hosts, falls das mehr ist.");
    }
    if !conduct.count_redirects() && conduct.pages_per_visit().is_some() {
        text += &say!(lang, " A page's redirects within the site belong to the same visit.",
            " Weiterleitungen einer Seite innerhalb der Website gehören zum selben Besuch.");
    }
    text
}

#[rustfmt::skip]
fn trouble(lang: Lang, conduct: &Conduct) -> Rows {
    let [too_many, unavailable, failure, longest, widest, challenge, timeout] = [
        conduct.after_too_many_requests(), conduct.after_unavailable(), conduct.after_failure(),
        conduct.backoff_max(), conduct.grown_gap_max(), conduct.after_challenge(),
        conduct.timeout(),
    ].map(|duration| lang.duration(duration));
    let mut overload = say!(lang,
        "A pause for as long as `Retry-After` asks. Without that header, {too_many} after status \
         429 and {unavailable} after status 503.",
        "Pause so lange, wie `Retry-After` es verlangt. Fehlt dieser Header: {too_many} nach \
         Status 429, {unavailable} nach Status 503.");
    if conduct.doubling() {
        overload += &say!(lang, " The crawler's own pauses double on each repeat, up to {longest}.",
            " Selbst gesetzte Pausen verdoppeln sich bei jeder Wiederholung, höchstens auf \
             {longest}.");
    }
    if !conduct.grown_gap_max().is_zero() {
        overload += &say!(lang, " The gap between requests doubles too, up to {widest}.",
            " Außerdem verdoppelt sich der Abstand zwischen Anfragen, höchstens auf {widest}.");
    }
    if let Some(run) = conduct.domain_run() {
        let run = lang.count(run.into(), "answer|answers", "Antwort|Antworten");
        let rest = lang.duration(conduct.domain_rest());
        overload += &say!(lang,
            " After {run} of this kind in a row from several hosts, their whole domain rests for \
             {rest}.",
            " Nach {run} dieser Art in Folge von mehreren Hosts ruht deren ganze Domain {rest} \
             lang.");
    }
    let retries =
        lang.count(conduct.retries().into(), "retry|retries", "Wiederholung|Wiederholungen");
    let retries = match conduct.retries() {
        0 => say!(lang,
            "No retry before the next visit.", "Keine Wiederholung vor dem nächsten Besuch."),
        _ => say!(lang,
            "At most {retries} before the next visit.",
            "Höchstens {retries} vor dem nächsten Besuch."),
    };
    let own_outage = conduct.own_outage().map(|wait| lang.duration(wait)).map(|wait| say!(lang,
        " A request that fails for the crawler's own network does not count. The pause before it \
         is made again grows to {wait}.",
        " Eine Anfrage, die am eigenen Netz des Crawlers scheitert, zählt nicht. Die Pause bis zum \
         nächsten Versuch wächst auf {wait}."));
    let retries = retries + &own_outage.unwrap_or_default();
    let longest_rest = lang.duration(conduct.failure_max().max(conduct.after_failure()));
    let seldom = lang.duration(conduct.broken_max());
    let broken = match conduct.broken_max() > conduct.revisit() {
        true => say!(lang,
            " An address that keeps failing is asked for less often, with up to {seldom} between.",
            " Eine Adresse, die immer wieder fehlschlägt, wird seltener abgerufen; der Abstand \
             wächst auf höchstens {seldom}."),
        false => String::new(),
    };
    let mut barrier = say!(lang,
        "A CAPTCHA or other challenge page is never bypassed. The host then rests for {challenge}.",
        "Ein CAPTCHA oder eine andere Sperrseite wird nie umgangen. Der Host ruht danach \
         {challenge} lang.");
    if let Some(run) = conduct.forbidden_run() {
        let run = lang.count(run.into(), "answer|answers", "Antwort|Antworten");
        let rest = lang.duration(conduct.after_forbidden_run());
        barrier += &say!(lang, " After {run} in a row with status 401 or 403, it rests for {rest}.",
            " Nach {run} in Folge mit Status 401 oder 403 ruht er {rest} lang.");
    }
    vec![
        (lang.pick("Overload", "Überlastung"), overload),
        (lang.pick("Failure", "Störung"), say!(lang,
            "A request may take {timeout}. After a failure the address rests for {failure}, and \
             after three in a row the whole host does, for up to {longest_rest} while other pages \
             answer. {retries}{broken}",
            "Eine Anfrage darf {timeout} dauern. Nach einem Fehlschlag ruht die Adresse {failure} \
             lang, nach drei Fehlschlägen in Folge der ganze Host, und zwar höchstens \
             {longest_rest} lang, solange andere Seiten antworten. {retries}{broken}")),
        (lang.pick("Rejected page", "Abgewiesene Seite"), match conduct.client_error() {
            ClientError::Never => say!(lang,
                "A page that answers with a 4xx status is never requested again.",
                "Eine Seite, die mit einem 4xx-Status antwortet, wird nie wieder abgerufen."),
            _ => say!(lang,
                "A page that answers with a 4xx status other than 429 waits for the next visit.",
                "Eine Seite, die mit einem 4xx-Status außer 429 antwortet, wird erst beim nächsten \
                 Besuch wieder abgerufen."),
        }),
        (lang.pick("Bot barrier", "Bot-Sperre"), barrier),
    ]
}

#[rustfmt::skip]
fn scope(lang: Lang, conduct: &Conduct) -> Rows {
    let size = lang.size(conduct.max_body());
    let [depth, length, repeats, sitemaps] = [
        conduct.max_depth(), conduct.max_url_length(), conduct.max_repeats(),
        conduct.sitemaps_per_visit(),
    ].map(|number| lang.number(number.into()));
    let mut links = say!(lang,
        "Followed to a depth of {depth}.", "Werden bis zur Tiefe {depth} verfolgt.");
    if let Some(most) = conduct.max_queued().map(|most| lang.number(most.into())) {
        links += &say!(lang, " At most {most} of a host wait their turn.",
            " Höchstens {most} je Host werden vorgemerkt.");
    }
    if !conduct.follow_links() {
        links = say!(lang, "Not followed.", "Werden nicht verfolgt.");
    } else if !conduct.skip_rel().is_empty() {
        let values = lang.list(conduct.skip_rel().iter().map(|rel| format!("`{rel}`")));
        links += &say!(lang,
            " Links marked {values} are left alone.", " Ausgenommen sind Links mit {values}.");
    }
    vec![
        (lang.pick("Requests", "Anfragen"), say!(lang,
            "Reading only (GET). No cookies are sent, no forms filled in and no JavaScript run, \
             and the crawler never logs in.",
            "Nur lesend (GET). Der Crawler sendet keine Cookies, füllt keine Formulare aus, führt \
             kein JavaScript aus und meldet sich nirgends an.")),
        (lang.pick("Files", "Dateien"), match conduct.media_types() {
            [] => say!(lang, "HTML pages of up to {size}. No PDFs, images or archives.",
                "HTML-Seiten bis {size}. Keine PDFs, Bilder oder Archive."),
            types => {
                let types = lang.list(types.iter().map(|range| format!("`{range}`")));
                say!(lang,
                    "HTML pages, and files of type {types}, of up to {size}. The operator may keep \
                     such a file whole, outside the crawler's store. A refusal counts in its \
                     headers, robots.txt or tdmrep.json, but is not read from inside the file.",
                    "HTML-Seiten sowie Dateien vom Typ {types}, jeweils bis {size}. Der Betreiber \
                     kann solche Dateien vollständig und außerhalb des Crawlers speichern. Ein \
                     Verbot gilt in ihren Headern, der robots.txt oder der tdmrep.json; aus der \
                     Datei selbst wird es nicht gelesen.")
            }
        }),
        (lang.pick("Unchanged pages", "Unveränderte Seiten"), unchanged(lang, conduct)),
        ("Links", links),
        (lang.pick("Sitemaps and feeds", "Sitemaps und Feeds"), match conduct.sitemaps() {
            true => say!(lang,
                "Those that robots.txt or a page names are read, at most {sitemaps} a visit.",
                "Die in der robots.txt oder einer Seite genannten werden gelesen, höchstens \
                 {sitemaps} je Besuch."),
            false => say!(lang, "Not read.", "Werden nicht gelesen."),
        }),
        (lang.pick("Addresses", "Adressen"), say!(lang,
            "Skipped if longer than {length} characters, or if a part of the path occurs more than \
             {repeats} times.",
            "Werden übergangen, wenn sie länger als {length} Zeichen sind oder ein Pfadteil öfter \
             als {repeats}-mal vorkommt.") + &dropped(lang, conduct)),
    ]
}

#[rustfmt::skip]
fn dropped(lang: Lang, conduct: &Conduct) -> String {
    let known = conduct.drop_tracking().then(|| say!(lang,
        " Well-known tracking and session parameters are left out.",
        " Bekannte Tracking- und Sitzungsparameter werden weggelassen."));
    let names = lang.list(conduct.drop_parameters().iter().map(|name| format!("`{name}`")));
    let listed = (!names.is_empty()).then(|| say!(lang,
        " These parameters are left out: {names}.", " Diese Parameter werden weggelassen: {names}."));
    known.into_iter().chain(listed).collect()
}

#[rustfmt::skip]
fn unchanged(lang: Lang, conduct: &Conduct) -> String {
    let term = conduct.full_after().map(|term| term.min(conduct.keep_unreachable()));
    if !conduct.conditional() || term.is_some_and(|term| term <= conduct.revisit()) {
        return say!(lang, "Loaded in full each time.", "Werden jedes Mal vollständig geladen.");
    }
    let mut text = say!(lang,
        "`If-None-Match` and `If-Modified-Since` spare the server sending them again.",
        "`If-None-Match` und `If-Modified-Since` ersparen dem Server die erneute Übertragung.");
    if let Some(term) = term.map(|term| lang.duration_dative(term)) {
        text += &say!(lang,
            " After {term} at the latest, a page is requested in full, to see any new refusal.",
            " Spätestens nach {term} wird eine Seite vollständig angefordert, damit ein neuer \
             Vorbehalt erkannt wird.");
    }
    text
}

#[rustfmt::skip]
fn robots(lang: Lang, conduct: &Conduct) -> Rows {
    let age = lang.duration(conduct.robots_max_age());
    let closed = match conduct.robots_forbidden() {
        Forbidden::Allow => lang.pick(
            "So it does after status 401 or 403.", "Dasselbe gilt bei Status 401 oder 403."),
        _ => lang.pick(
            "Status 401 or 403 closes every page.", "Status 401 oder 403 sperrt alle Seiten."),
    };
    let mut changes = match conduct.robots_uses() {
        Some(1) => say!(lang,
            "At once: robots.txt is read anew before every page, and no copy is used for more than \
             {age}.",
            "Wirken sofort: Die robots.txt wird vor jeder Seite neu gelesen, und keine Kopie gilt \
             länger als {age}."),
        Some(uses) => say!(lang, "A copy of robots.txt is used for at most {age} and {uses} pages.",
            "Eine Kopie der robots.txt gilt höchstens {age} und für höchstens {uses} Seiten."),
        None => say!(lang,
            "A copy of robots.txt is used for {age}: it is not read again sooner, nor used later.",
            "Eine Kopie der robots.txt gilt {age} lang. Sie wird weder früher neu gelesen noch \
             später verwendet."),
    };
    if conduct.recheck() {
        changes += &say!(lang,
            " While pages of your site are stored, it is then read again, between visits too. So a \
             new refusal reaches those pages as well.",
            " Solange Seiten Ihrer Website gespeichert sind, wird sie danach neu gelesen, auch \
             zwischen den Besuchen. So erfasst ein neues Verbot auch diese Seiten.");
    }
    let mut rows = vec![
        (lang.pick("Which rules apply", "Geltende Regeln"), match conduct.groups() {
            Groups::OwnAndAny => say!(lang,
                "Both the group that names the crawler and the group for `*`. Either can close a \
                 page.",
                "Die Gruppe, die den Crawler nennt, und zusätzlich die Gruppe für `*`. Jede von \
                 beiden kann eine Seite sperren."),
            _ => say!(lang,
                "The group that names the crawler or, if there is none, the group for `*`.",
                "Die Gruppe, die den Crawler nennt; fehlt sie, die Gruppe für `*`."),
        }),
        (lang.pick("Changes to robots.txt", "Änderungen der robots.txt"), changes),
        (lang.pick("No robots.txt", "Keine robots.txt"), say!(lang,
            "If the file is missing (status 404), the crawler goes ahead. {closed} While it is \
             unreachable (429, 5xx, no answer), no page is fetched.",
            "Fehlt die Datei (Status 404), ruft der Crawler Seiten ab. {closed} Solange sie nicht \
             erreichbar ist (429, 5xx, keine Antwort), wird keine Seite abgerufen.")),
        (lang.pick("Typing errors", "Schreibfehler"), match conduct.reading() {
            Reading::Standard => say!(lang, "Each specification is followed to the letter.",
                "Maßgeblich ist der Wortlaut der jeweiligen Spezifikation."),
            _ => say!(lang,
                "A refusal that is plainly meant counts even if it is written incorrectly. A \
                 misspelt grant does not.",
                "Ein erkennbar gewolltes Verbot gilt auch dann, wenn es fehlerhaft geschrieben \
                 ist; eine fehlerhafte Freigabe gilt nicht."),
        }),
    ];
    if !conduct.also_heed().is_empty() {
        let others = lang.list(conduct.also_heed().iter().map(|token| format!("`{token}`")));
        rows.insert(1, (lang.pick("Other crawlers", "Andere Crawler"), say!(lang,
            "What robots.txt, a robots meta tag or `X-Robots-Tag` refuses to {others} by name is \
             refused to this crawler too. What they are granted opens nothing.",
            "Was die robots.txt, ein Robots-Meta-Tag oder `X-Robots-Tag` namentlich für {others} \
             sperrt, gilt auch für diesen Crawler. Freigaben für sie gelten für ihn nicht.")));
    }
    rows
}

#[rustfmt::skip]
fn reservations(lang: Lang, conduct: &Conduct) -> Rows {
    let places = match conduct.tdmrep_file() {
        true => say!(lang,
            "Read from `/.well-known/tdmrep.json`, from response headers and from meta tags.",
            "Wird aus `/.well-known/tdmrep.json`, aus Antwort-Headern und aus Meta-Tags gelesen."),
        false => say!(lang,
            "Read from response headers and meta tags. `/.well-known/tdmrep.json` is not read.",
            "Wird aus Antwort-Headern und Meta-Tags gelesen. `/.well-known/tdmrep.json` wird nicht \
             gelesen."),
    };
    let effect = match conduct.reserved() {
        Store::None => lang.pick(
            "A reserved page may still be fetched, but nothing of its content is stored.",
            "Eine Seite mit Vorbehalt kann weiter abgerufen werden; von ihrem Inhalt wird nichts \
             gespeichert."),
        Store::Metadata => lang.pick(
            "A reserved page may still be fetched, but only its title and description are stored.",
            "Eine Seite mit Vorbehalt kann weiter abgerufen werden; gespeichert werden nur Titel \
             und Beschreibung."),
        Store::Full => lang.pick(
            "A reservation is recorded with the page, which is stored all the same.",
            "Ein Vorbehalt wird bei der Seite vermerkt; gespeichert wird sie dennoch."),
    };
    let skipped = match conduct.skip_reserved() && conduct.tdmrep_file() {
        true => lang.pick(
            " A page that tdmrep.json reserves is not requested at all. One that states its \
             reservation only in a header or tag is requested again at later visits, to see \
             whether it still does.",
            " Eine Seite, für die die tdmrep.json einen Vorbehalt erklärt, wird gar nicht erst \
             abgerufen. Steht der Vorbehalt nur im Header oder Tag, wird bei späteren Besuchen \
             durch erneuten Abruf geprüft, ob er fortbesteht."),
        false => "",
    };
    vec![
        (lang.pick("Mining reservation", "TDM-Vorbehalt"), format!("{places} {effect}{skipped}")),
        (lang.pick("Refused purpose", "Widerspruch gegen einen Zweck"), match conduct.purposes() {
            [] => say!(lang,
                "The uses that `Content-Signal` and `Content-Usage` refuse are only recorded.",
                "Nutzungen, denen `Content-Signal` und `Content-Usage` widersprechen, werden nur \
                 vermerkt."),
            _ => say!(lang,
                "If `Content-Signal` or `Content-Usage` refuses one of the crawler's purposes in \
                 robots.txt, the page is not fetched; in a header, it is not stored. Other refused \
                 uses are recorded with the page.",
                "Widerspricht `Content-Signal` oder `Content-Usage` in der robots.txt einem Zweck \
                 des Crawlers, wird die Seite nicht abgerufen; steht der Widerspruch im Header, \
                 wird sie nicht gespeichert. Widersprüche gegen andere Nutzungen werden bei der \
                 Seite vermerkt."),
        }),
        (lang.pick("Level of use", "Nutzungsstufe"), match conduct.use_levels() {
            true => say!(lang,
                "Under `Content-Signal: use=immediate` nothing is stored. `use=reference` counts \
                 as a refusal of AI training.",
                "Bei `Content-Signal: use=immediate` wird nichts gespeichert. `use=reference` gilt \
                 als Widerspruch gegen KI-Training."),
            false => say!(lang,
                "The `use` level of `Content-Signal` is not heeded.",
                "Die Stufe `use` in `Content-Signal` wird nicht beachtet."),
        }),
        (lang.pick("Terms in prose", "Bedingungen in natürlicher Sprache"), say!(lang,
            "Terms of use, imprints and licence documents are not evaluated.",
            "Nutzungsbedingungen, Impressum und Lizenzdokumente werden nicht ausgewertet.")),
    ]
}

#[rustfmt::skip]
fn opt_out(lang: Lang, conduct: &Conduct) -> Rows {
    let [delist, erase] =
        [conduct.delist_within(), conduct.erase_within()].map(|term| lang.duration_dative(term));
    vec![
        (lang.pick("Blocked", "Sperre"), say!(lang,
            "For good, as soon as the opt-out is entered.",
            "Dauerhaft, sobald der Widerspruch erfasst ist.")),
        (lang.pick("Delisted", "Auslistung"), say!(lang,
            "Stored pages leave the index within {delist}.",
            "Gespeicherte Seiten werden innerhalb von {delist} aus dem Index genommen.")),
        (lang.pick("Erased", "Löschung"), say!(lang,
            "Content and log entries are erased within {erase}. The host's name and the record of \
             the opt-out stay, and so do log entries under a legal hold.",
            "Inhalte und Protokolleinträge werden innerhalb von {erase} gelöscht. Erhalten bleiben \
             der Name des Hosts, der Nachweis des Widerspruchs und Protokolleinträge, für die eine \
             Löschsperre gilt.")),
    ]
}
