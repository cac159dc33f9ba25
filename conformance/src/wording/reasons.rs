//! Every reason as a sentence for someone who does not program, with its basis. They state facts,
//! never what is lawful.

use knigge_policy::{Basis, Code};

use super::{Lang, say};

macro_rules! sentences {
    ($($code:ident $english:literal $german:literal;)*) => {
        /// `Code` is open to additions, so it is a test that finds a code without sentences.
        fn sentences(code: Code) -> Option<(&'static str, &'static str)> {
            match code {
                $(Code::$code => Some(($english, $german)),)*
                _ => None,
            }
        }
    };
}

sentences! {
    RobotsAllow "A rule in the site's robots.txt opens this address to the crawler."
        "Eine Regel in der robots.txt der Website gibt diese Adresse für den Crawler frei.";
    RobotsDisallow "A rule in the site's robots.txt closes this address to the crawler."
        "Eine Regel in der robots.txt der Website sperrt diese Adresse für den Crawler.";
    RobotsNoMatch "No rule in the site's robots.txt covers this address."
        "Keine Regel in der robots.txt der Website betrifft diese Adresse.";
    RobotsItself "The file robots.txt is exempt from its own rules."
        "Die Datei robots.txt ist von ihren eigenen Regeln ausgenommen.";
    RobotsAnyGroup
        "The rules for all crawlers close this address, and this crawler obeys them as well as its \
         own."
        "Die Regeln für alle Crawler sperren diese Adresse; dieser Crawler beachtet sie zusätzlich \
         zu seinen eigenen.";
    RobotsOtherGroup "A rule in the site's robots.txt closes this address to another crawler."
        "Eine Regel in der robots.txt der Website sperrt diese Adresse für einen anderen Crawler.";
    RobotsManagedTie
        "The owner's own rule closes this address. It was given priority over an opposite rule \
         that Cloudflare inserted."
        "Eine eigene Regel der Website sperrt diese Adresse. Sie erhielt Vorrang vor einer \
         gegenteiligen Regel, die Cloudflare eingefügt hat.";
    RobotsRepairedRule
        "A rule in robots.txt is written incorrectly, but is plainly meant to close this address."
        "Eine Regel in der robots.txt ist fehlerhaft geschrieben, soll diese Adresse aber \
         erkennbar sperren.";
    RobotsAgentList
        "robots.txt names the crawler in a list, a form that the standard lacks, and closes this \
         address to it."
        "Die robots.txt nennt den Crawler in einer Aufzählung, die der Standard nicht vorsieht, \
         und sperrt diese Adresse für ihn.";
    RobotsUsageEndsAgents
        "The sections of robots.txt can be told apart in two ways, because of a statement on use. \
         In one of them, a rule closes this address."
        "Die Abschnitte der robots.txt lassen sich wegen einer Angabe zur Nutzung auf zwei Arten \
         abgrenzen. Nach einer davon sperrt eine Regel diese Adresse.";
    RobotsTooComplex
        "The rules in robots.txt were too intricate to check for this address, so it was treated \
         as closed."
        "Die Regeln der robots.txt waren für diese Adresse zu aufwendig zu prüfen; sie galt \
         deshalb als gesperrt.";
    RobotsCut "robots.txt is larger than 2 MiB. Only the first 2 MiB were read."
        "Die robots.txt ist größer als 2 MiB. Gelesen wurden nur die ersten 2 MiB.";

    ControlFile "This file holds the site's instructions to crawlers, so it is read before any \
                 page."
        "Diese Datei enthält die Vorgaben der Website für Crawler und wird deshalb vor den Seiten \
         gelesen.";
    ControlFileCurrent
        "The crawler's copy of this file was still current, so it was not requested again."
        "Die vorhandene Kopie dieser Datei war noch aktuell; ein erneuter Abruf unterblieb.";
    RobotsNeeded "The crawler had no current copy of robots.txt and had to read it first."
        "Es lag keine aktuelle Kopie der robots.txt vor; sie musste zuerst gelesen werden.";
    RobotsRead "The site's robots.txt was read."
        "Die robots.txt der Website wurde gelesen.";
    RobotsAbsent "The site supplied no robots.txt, so there were no rules from it to apply."
        "Die Website lieferte keine robots.txt; Regeln daraus waren deshalb nicht anzuwenden.";
    RobotsForbidden
        "The site denied access to its robots.txt. The crawler takes that to close every page."
        "Die Website verweigerte den Zugriff auf ihre robots.txt. Der Crawler wertet das als \
         Sperre aller Seiten.";
    RobotsUnreachable "robots.txt could not be reached. No page is requested until it can."
        "Die robots.txt war nicht erreichbar. Solange das so bleibt, wird keine Seite abgerufen.";
    RobotsNotChecked "No robots.txt was at hand, so its rules were not checked."
        "Es lag keine robots.txt vor; ihre Regeln wurden nicht geprüft.";
    TdmrepNeeded
        "The crawler had no current copy of the reservation file tdmrep.json and had to read it \
         first."
        "Es lag keine aktuelle Kopie der Vorbehaltsdatei tdmrep.json vor; sie musste zuerst \
         gelesen werden.";
    TdmrepRead "The site's reservation file tdmrep.json was read."
        "Die Vorbehaltsdatei tdmrep.json der Website wurde gelesen.";
    TdmrepAbsent "The site supplied no reservation file tdmrep.json."
        "Die Website lieferte keine Vorbehaltsdatei tdmrep.json.";
    TdmrepUnreachable
        "The reservation file tdmrep.json could not be reached, so pages were put off."
        "Die Vorbehaltsdatei tdmrep.json war nicht erreichbar; der Abruf von Seiten wurde \
         zurückgestellt.";

    TdmrepNotChecked "No reservation file tdmrep.json was at hand, so it was not checked."
        "Es lag keine Vorbehaltsdatei tdmrep.json vor; sie wurde nicht geprüft.";
    FileOfOtherAddress "The stored file of instructions belongs to another address than this page."
        "Die gespeicherte Datei mit den Vorgaben gehört zu einer anderen Adresse als diese Seite.";
    PageInPlaceOfFile "A web page was stored in place of the file of instructions."
        "Anstelle der Datei mit den Vorgaben wurde eine Webseite gespeichert.";
    BodyMissing "The stored content is empty or incomplete."
        "Der gespeicherte Inhalt ist leer oder unvollständig.";

    InFlight "Another request was still under way, so the crawler waited."
        "Eine andere Anfrage lief noch; der Crawler wartete.";
    DomainInFlight
        "The domain had as many requests under way as it gets at once, so the crawler waited."
        "Für die Domain liefen bereits so viele Anfragen, wie sie zugleich erhält; der Crawler \
         wartete.";
    Gap "The crawler waited for the least gap between two requests to pass."
        "Der Crawler wartete den Mindestabstand zwischen zwei Anfragen ab.";
    CrawlDelay "The crawler waited for the gap that the site asks for in its robots.txt."
        "Der Crawler wartete den Abstand ab, den die Website in ihrer robots.txt verlangt.";
    SlowServer "The server had answered slowly, so the crawler left a longer gap."
        "Der Server hatte langsam geantwortet; der Crawler verlängerte den Abstand.";
    GrownGap "The server had reported overload, so the crawler left a longer gap."
        "Der Server hatte Überlastung gemeldet; der Crawler verlängerte den Abstand.";
    RetryAfter "The server asked for a pause."
        "Der Server bat um eine Pause.";
    RateLimit
        "The server reported that its quota of requests was used up. The crawler pauses until it \
         is renewed."
        "Der Server meldete, dass sein Kontingent an Anfragen aufgebraucht sei. Der Crawler \
         pausiert, bis es erneuert wird.";
    Backoff "The server was overloaded or failing, so the crawler set itself a pause."
        "Der Server war überlastet oder gestört; der Crawler setzte sich selbst eine Pause.";
    Challenge "The site showed a barrier against automated access, such as a CAPTCHA. The crawler \
               does not bypass it, and pauses."
        "Die Website zeigte eine Sperre gegen automatisierte Zugriffe, etwa ein CAPTCHA. Der \
         Crawler umgeht sie nicht und pausiert.";
    ForbiddenRun
        "The site denied access to many pages in a row. The crawler takes that for a block, and \
         pauses."
        "Die Website verweigerte den Zugriff auf viele Seiten in Folge. Der Crawler wertet das als \
         Sperre und pausiert.";
    DomainRest "Several hosts of the domain were overloaded in a row, so the whole domain rested."
        "Mehrere Hosts der Domain waren in Folge überlastet; daher ruhte die ganze Domain.";
    BrokenUrl "This address kept failing while others answered, so it is asked for less often."
        "Diese Adresse schlug wiederholt fehl, während andere antworteten; sie wird seltener \
         abgerufen.";
    VisitBudget "The limit for one visit to this host was reached. The rest waits for the next \
                 visit."
        "Die Obergrenze für einen Besuch dieses Hosts war erreicht. Der Rest wartet bis zum \
         nächsten Besuch.";
    DomainBudget "The limit on requests to this domain was reached, so the crawler waited."
        "Die Obergrenze für Anfragen an diese Domain war erreicht; der Crawler wartete.";
    Revisit "This address was not yet due for another request."
        "Für einen erneuten Abruf dieser Adresse war es noch zu früh.";
    Retry "The request failed and is to be repeated later."
        "Die Anfrage schlug fehl und soll später wiederholt werden.";
    Paused "The crawler's operator paused all requests to this host."
        "Der Betreiber des Crawlers hat alle Anfragen an diesen Host ausgesetzt.";
    ErasedWait "The opt-out was revoked, but a wait from before the erasure could still be running."
        "Der Widerspruch wurde zurückgenommen; eine Wartezeit aus der Zeit vor der Löschung konnte \
         aber noch laufen.";
    ClockBehind "The crawler's clock was behind its last log entry, so it waited."
        "Die Uhr des Crawlers lag hinter seinem letzten Protokolleintrag zurück; er wartete.";

    OptedOut "The owner has opted out. The host is blocked for good."
        "Der Inhaber hat dem Abruf widersprochen. Der Host ist dauerhaft gesperrt.";
    PageErased "The page was erased on request, and is never requested again. Its address is not \
                shown."
        "Die Seite wurde auf Antrag gelöscht und wird nie wieder abgerufen. Ihre Adresse wird \
         nicht angezeigt.";
    PageRestricted "The page is restricted on request. It is neither requested nor passed on."
        "Die Verarbeitung der Seite ist auf Antrag eingeschränkt. Sie wird weder abgerufen noch \
         weitergegeben.";
    Excluded "The operator's profile leaves this address out. It is neither requested nor kept."
        "Das Profil des Betreibers nimmt diese Adresse aus. Sie wird weder abgerufen noch \
         gespeichert.";
    OutsideTlds
        "The crawler stays within certain top-level domains, and this host is under none of them."
        "Der Crawler beschränkt sich auf bestimmte Top-Level-Domains; dieser Host gehört zu keiner \
         davon.";
    InvalidUrl "This is not a valid web address."
        "Dies ist keine gültige Webadresse.";
    Userinfo "The address contains a user name or password, and the crawler never logs in."
        "Die Adresse enthält Zugangsdaten; der Crawler meldet sich nirgends an.";
    PrivateAddress "The address leads into a private network, not to the public web."
        "Die Adresse führt in ein privates Netz, nicht ins öffentliche Internet.";
    ExcludedType
        "This is not a web page but another kind of file, such as a PDF or an image. Such files \
         are not loaded."
        "Dies ist keine Webseite, sondern eine andere Datei, etwa ein PDF oder ein Bild. Solche \
         Dateien werden nicht geladen.";
    ReservedSkipped "The site had reserved text and data mining for this page, so it was not \
                     requested."
        "Die Website hatte hier Text und Data Mining vorbehalten; der Abruf der Seite unterblieb.";
    PermanentClientError "The server once rejected this address, so it is never requested again."
        "Der Server hat diese Adresse früher abgewiesen; sie wird nie wieder abgerufen.";
    TooDeep "This address lies too many links away from where the crawl began."
        "Diese Adresse liegt zu viele Links von der Startadresse entfernt.";
    UrlTooLong "This address is longer than the crawler accepts."
        "Diese Adresse überschreitet die Höchstlänge.";
    RepeatingPath "A part of this address repeats so often that it suggests an endless loop."
        "Ein Teil dieser Adresse wiederholt sich so oft, dass eine Endlosschleife naheliegt.";
    TooManyOrigins
        "The domain has more than 1,000 hosts or ports, which suggests that they are generated \
         without end."
        "Die Domain hat mehr als 1.000 Hosts oder Ports; das deutet auf endlos erzeugte Adressen \
         hin.";
    QueueFull "So many addresses of the site were waiting that this one was not taken in."
        "Es warteten bereits so viele Adressen der Website, dass diese nicht aufgenommen wurde.";
    SitemapsOff "This crawler does not read sitemaps, the lists that a site gives of its pages."
        "Dieser Crawler liest keine Sitemaps, also keine Seitenverzeichnisse der Website.";
    WrongSite "The crawler's software mixed up two sites, so the step was rejected."
        "Die Software des Crawlers verwechselte zwei Websites; der Vorgang wurde abgewiesen.";
    NoSigningKey "The crawler signs every request and had no key, so it sent none."
        "Der Crawler signiert jede Anfrage, hatte aber keinen Schlüssel und sendete daher keine.";

    Fetched "The page was fetched."
        "Die Seite wurde abgerufen.";
    ListedType
        "This is not a web page but another kind of file that the crawler loads. Statements inside \
         the file were not read."
        "Dies ist keine Webseite, sondern eine andere Datei, die der Crawler lädt. Angaben in der \
         Datei selbst wurden nicht gelesen.";
    NotModified "The server reported no change since the last request, and sent no content."
        "Der Server meldete keine Änderung seit dem letzten Abruf und übertrug keinen Inhalt.";
    FullFetch
        "The page was requested in full, because a report of no change can hide a new refusal."
        "Die Seite wurde vollständig angefordert, weil die Meldung „unverändert“ einen neuen \
         Vorbehalt verbergen kann.";
    Redirect "The server pointed to another address, which is checked separately."
        "Der Server leitete auf eine andere Adresse weiter, die gesondert geprüft wird.";
    BadRedirect "The server's redirect ran in a circle, had no usable target or was the sixth in a \
                 row. It was not followed."
        "Die Weiterleitung führte im Kreis, hatte kein brauchbares Ziel oder war die sechste in \
         Folge. Der Crawler folgte ihr nicht.";
    ClientError "The server rejected the request or has no such page."
        "Der Server wies die Anfrage ab oder kennt die Seite nicht.";
    ServerError "The server reported a fault or overload."
        "Der Server meldete eine Störung oder Überlastung.";
    NoAnswer "No complete answer arrived."
        "Es kam keine vollständige Antwort an.";
    OwnOutage "The crawler's own network failed, or may have. The request is made again."
        "Das Netz des Crawlers war gestört oder könnte es gewesen sein. Die Anfrage wird \
         nachgeholt.";
    TooLarge "The file exceeds the size limit. Nothing of it was kept."
        "Die Datei überschreitet die Größengrenze. Von ihr wurde nichts gespeichert.";
    Undecodable "The answer could not be read. Nothing of it was kept."
        "Die Antwort war nicht lesbar. Von ihr wurde nichts gespeichert.";
    LateAnswer "The answer came after the time allowed for it. Nothing of it was kept."
        "Die Antwort kam erst nach Ablauf der Wartezeit. Von ihr wurde nichts gespeichert.";
    RedirectFollowed
        "The crawler's client fetched another address than the decided one, as when it follows \
         a redirect by itself. That request was not checked, and nothing of it was kept."
        "Der Client des Crawlers hat eine andere als die geprüfte Adresse abgerufen, etwa weil er \
         einer Weiterleitung selbst gefolgt ist. Diese Anfrage wurde nicht geprüft, und von ihr \
         wurde nichts gespeichert.";
    OutcomeUnknown
        "No answer was recorded, for example after a crash. Whether the request was sent is not \
         known."
        "Es wurde keine Antwort protokolliert, etwa nach einem Absturz. Ob die Anfrage gesendet \
         wurde, ist unbekannt.";
    SitemapRead "The sitemap, the site's own list of its pages, was read."
        "Die Sitemap, das Seitenverzeichnis der Website, wurde gelesen.";
    SitemapCut
        "The sitemap passes the crawler's size limit, 50,000 addresses or 50 MiB. Only that much \
         was read."
        "Die Sitemap überschreitet die Größengrenze des Crawlers, 50.000 Adressen oder 50 MiB. Sie \
         wurde nur bis zu dieser Grenze gelesen.";
    SitemapInvalid "The file is damaged or is not a sitemap."
        "Die Datei ist beschädigt oder keine Sitemap.";
    Expired "The page had not been reached for longer than pages are kept, so its copy was deleted."
        "Die Seite war länger nicht erreichbar, als Seiten aufbewahrt werden; ihre Kopie wurde \
         gelöscht.";
    PageGone "The site reported the page as missing or closed, so its copy was deleted."
        "Die Website meldete die Seite als fehlend oder gesperrt; ihre Kopie wurde gelöscht.";
    Duplicate "The page is known under another spelling of its address, so this copy was deleted."
        "Die Seite ist unter einer anderen Schreibweise ihrer Adresse bekannt; diese Kopie wurde \
         gelöscht.";
    Copy "The same page is stored under another address, so this copy is not kept."
        "Dieselbe Seite ist unter einer anderen Adresse gespeichert; diese Kopie wird nicht \
         aufbewahrt.";
    OtherLanguage "The page is in none of the languages that the profile stores, so it is not kept."
        "Die Seite ist in keiner der Sprachen verfasst, die das Profil speichert; sie wird nicht \
         aufbewahrt.";
    ProfileNarrowed
        "The page had been stored under an earlier profile that kept more of it, so its copy was \
         deleted."
        "Die Seite war unter einem früheren Profil gespeichert worden, das mehr Angaben vorsah; \
         ihre Kopie wurde gelöscht.";
    ProfileTrimmed
        "The page had been stored under an earlier profile that kept more of it. That much was \
         deleted or masked, and the rest stays."
        "Die Seite war unter einem früheren Profil gespeichert worden, das mehr Angaben vorsah. \
         Diese wurden gelöscht oder unkenntlich gemacht; der Rest bleibt.";

    ContentSignalNo "The site refuses a use of its content, by a Content-Signal statement."
        "Die Website widerspricht per Content-Signal einer Nutzung ihrer Inhalte.";
    ContentSignalYes "The site says yes to a use of its content, by a Content-Signal statement."
        "Die Website erklärt sich per Content-Signal mit einer Nutzung ihrer Inhalte \
         einverstanden.";
    ContentUsageNo "The site refuses a use of its content, by a Content-Usage statement."
        "Die Website widerspricht per Content-Usage einer Nutzung ihrer Inhalte.";
    ContentUsageYes "The site says yes to a use of its content, by a Content-Usage statement."
        "Die Website erklärt sich per Content-Usage mit einer Nutzung ihrer Inhalte einverstanden.";
    TrainingGroupNo "The site refuses AI training, in a section of robots.txt meant for that."
        "Die Website widerspricht in einem eigenen Abschnitt der robots.txt dem KI-Training.";
    TrainingGroupYes "The site says yes to AI training, in a section of robots.txt meant for that."
        "Die Website erklärt sich in einem eigenen Abschnitt der robots.txt mit KI-Training \
         einverstanden.";
    AiTrainingNo "The site refuses AI training, by the rule DisallowAITraining."
        "Die Website widerspricht mit der Regel DisallowAITraining dem KI-Training.";
    AiTrainingYes "The site says yes to AI training, by the rule AllowAITraining."
        "Die Website erklärt sich mit der Regel AllowAITraining mit KI-Training einverstanden.";
    UseImmediate "The site limits its content to immediate use. The crawler stores none of it."
        "Die Website beschränkt ihre Inhalte auf die unmittelbare Nutzung. Der Crawler speichert \
         nichts davon.";
    UseReference
        "The site limits the use of its content to indexing, excerpts and links. The crawler takes \
         that as a refusal of AI training."
        "Die Website beschränkt die Nutzung ihrer Inhalte auf Index, Auszüge und Links. Der \
         Crawler wertet das als Widerspruch gegen KI-Training.";
    InheritedRefusal "The site refuses a use to all crawlers and makes no exception for this one."
        "Die Website widerspricht einer Nutzung gegenüber allen Crawlern und nimmt diesen nicht \
         aus.";
    MisspeltRefusal
        "A statement is written incorrectly, but is plainly meant to refuse a use. It was treated \
         as a refusal."
        "Eine Angabe ist fehlerhaft geschrieben, soll einer Nutzung aber erkennbar widersprechen. \
         Sie wurde als Widerspruch gewertet.";
    ImpliedRefusal
        "A broader or older form of statement is plainly meant to refuse a use. It was treated as \
         a refusal."
        "Eine allgemeinere oder ältere Form der Angabe soll einer Nutzung erkennbar widersprechen. \
         Sie wurde als Widerspruch gewertet.";
    OtherCrawler
        "The refusal is addressed to another crawler. This crawler heeds it as if it were its own."
        "Das Verbot richtet sich an einen anderen Crawler. Dieser Crawler beachtet es wie ein an \
         ihn gerichtetes.";
    TooManySignals
        "The site makes more or longer statements on use than the crawler reads. The rest were \
         treated as refusals."
        "Die Website macht mehr oder längere Angaben zur Nutzung, als der Crawler liest. Der Rest \
         wurde als Widerspruch gewertet.";
    PurposeRefused "The site refuses a use for which this crawler collects content."
        "Die Website widerspricht einem Zweck, für den dieser Crawler Inhalte sammelt.";
    TdmReserved "The site reserves its rights in text and data mining."
        "Die Website erklärt einen Nutzungsvorbehalt für Text und Data Mining.";
    TdmNotReserved "The site states that it does not reserve text and data mining."
        "Die Website gibt an, sich Text und Data Mining nicht vorzubehalten.";
    TdmConflict "One statement reserves text and data mining and another does not. The crawler \
                 went by the reservation."
        "Eine Angabe behält Text und Data Mining vor, eine andere nicht. Der Crawler richtete sich \
         nach dem Vorbehalt.";
    TermsNotEvaluated
        "The site points to a licence, terms or a price. The crawler did not read or assess them."
        "Die Website verweist auf eine Lizenz, Bedingungen oder einen Preis. Der Crawler hat diese \
         weder gelesen noch ausgewertet.";
    Noindex "The page asks to be kept out of search results."
        "Die Seite soll nicht in Suchergebnissen erscheinen.";
    Nofollow "The page asks crawlers not to follow its links."
        "Den Links dieser Seite sollen Crawler nicht folgen.";
    Nosnippet "The page asks that no excerpt of it be shown."
        "Von der Seite soll kein Textauszug angezeigt werden.";
    MaxSnippet "The page limits the length of excerpts."
        "Die Seite begrenzt die Länge von Textauszügen.";
    Noimageindex "The page asks that its images be kept out of search results."
        "Die Bilder der Seite sollen nicht in Suchergebnissen erscheinen.";
    Noarchive "The page asks that no archive copy be kept. The crawler also takes that as a \
               refusal of use for AI."
        "Von der Seite soll keine Archivkopie angelegt werden. Der Crawler wertet das auch als \
         Widerspruch gegen die Nutzung für KI.";
    UnavailableAfter "The page asks to be dropped from search results after a given date."
        "Die Seite soll nach einem bestimmten Datum nicht mehr in Suchergebnissen erscheinen.";
    Noai "The page refuses the use of its content for AI."
        "Die Seite widerspricht der Nutzung ihrer Inhalte für KI.";
    Noml "The page refuses the use of its content for machine learning."
        "Die Seite widerspricht der Nutzung ihrer Inhalte für maschinelles Lernen.";
    Noimageai "The page refuses the use of its images for AI."
        "Die Seite widerspricht der Nutzung ihrer Bilder für KI.";
}

/// Whether a statement with this code reserves or refuses a use of content, as against fetching or
/// displaying it.
pub(crate) fn is_reservation(code: Code) -> bool {
    use Code::*;
    matches!(code, TdmReserved | TdmConflict | ContentSignalNo | ContentUsageNo | TrainingGroupNo)
        || matches!(code, InheritedRefusal | MisspeltRefusal | ImpliedRefusal | TooManySignals)
        || matches!(code, Noai | Noimageai | Noarchive | Noml | AiTrainingNo)
        || matches!(code, UseImmediate | UseReference)
}

pub fn reason(lang: Lang, code: Code) -> &'static str {
    sentences(code).map_or(code.sentence(), |(english, german)| lang.pick(english, german))
}

/// Why the crawler heeds a reason.
pub fn basis(lang: Lang, basis: Basis) -> String {
    // "RFC 9309 2.2.2" and "TDMRep 5.1" end in a section.
    let cite = |text: &str| match text.rsplit_once(' ').filter(|(_, last)| last.contains('.')) {
        Some((name, section)) => {
            say!(lang, "{name}, section {section}", "{name}, Abschnitt {section}")
        }
        None => text.to_owned(),
    };
    match basis {
        Basis::Rfc(clause) => {
            format!("{} {}", lang.pick("Internet standard", "Internetstandard"), cite(clause))
        }
        Basis::Signal(name) => {
            format!("{}: {}", lang.pick("Signal's specification", "Spezifikation"), cite(name))
        }
        Basis::Promise(key) => {
            say!(lang, "Operator's promise ({key})", "Zusage des Betreibers ({key})")
        }
        _ => lang
            .pick(
                "Courtesy: no standard demands it",
                "Freiwillige Rücksicht, von keinem Standard verlangt",
            )
            .into(),
    }
}

/// The provisions that a lawyer may want to read beside a reason.
pub fn law(lang: Lang, code: Code) -> Option<&'static str> {
    match code {
        Code::OptedOut => Some(lang.pick("Articles 17 and 21 GDPR", "Art. 17 und 21 DSGVO")),
        Code::PageErased => Some(lang.pick("Article 17 GDPR", "Art. 17 DSGVO")),
        Code::PageRestricted => Some(lang.pick("Article 18 GDPR", "Art. 18 DSGVO")),
        _ if is_reservation(code)
            || matches!(code, Code::PurposeRefused | Code::TdmNotReserved) =>
        {
            Some(lang.pick(
                "§\u{a0}44b(3) UrhG; Article 4(3) DSM Directive",
                "§\u{a0}44b Abs.\u{a0}3 UrhG; Art.\u{a0}4 Abs.\u{a0}3 DSM-Richtlinie",
            ))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fmt::Write;

    use super::*;

    const INTRODUCTION: &str = "# Reasons

Every decision carries one or more of these codes. A released code keeps its name and its meaning. Reports print these
sentences, or their German, with the basis, which tells duty from courtesy.

`KNIGGE_UPDATE_DOCS=1 cargo test -p knigge-conformance --lib wording` writes this page.
";

    #[test]
    fn every_code_has_a_sentence_of_its_own_in_both_languages() {
        let mut seen = BTreeSet::new();
        for &code in Code::ALL {
            let (english, german) =
                sentences(code).unwrap_or_else(|| panic!("add {code:?} to {}", file!()));
            for sentence in [english, german] {
                assert!(sentence.ends_with('.') && seen.insert(sentence), "{code:?}: {sentence}");
            }
        }
    }

    #[test]
    fn no_sentence_draws_a_legal_conclusion() {
        for (&code, lang) in Code::ALL.iter().flat_map(|code| [(code, Lang::En), (code, Lang::De)])
        {
            for word in
                ["permit", "lawful", "legal", "erlaubt", "zulässig", "rechtmäßig", "gestattet"]
            {
                assert!(!reason(lang, code).contains(word), "{code:?} says {word:?}");
            }
        }
    }

    #[test]
    fn the_manual_lists_what_the_code_says() {
        let mut page = String::from(INTRODUCTION);
        let place = |code: Code| match code.basis() {
            Basis::Rfc(clause) => (0, format!(" ({clause})")),
            Basis::Signal(clause) => (1, format!(" ({clause})")),
            Basis::Promise(key) => (2, format!(" (`{key}`)")),
            _ => (3, String::new()),
        };
        let headings = ["An RFC", "A signal's specification", "The operator's promise", "Courtesy"];
        for (number, heading) in headings.iter().enumerate() {
            writeln!(page, "\n## {heading}\n").unwrap();
            for &code in Code::ALL.iter().filter(|code| place(**code).0 == number) {
                let (sentence, source) = (reason(Lang::En, code), place(code).1);
                writeln!(page, "- `{}`{source}: {sentence}", code.as_str()).unwrap();
            }
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reasons.md");
        if std::env::var_os("KNIGGE_UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap().lines().eq(page.lines());
        assert!(
            is_current,
            "docs/reasons.md is out of date: run this test with KNIGGE_UPDATE_DOCS=1"
        );
    }
}
