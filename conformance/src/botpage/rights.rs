//! How a person uses their rights, in plain words.

use super::Writer;
use super::document::{Block, Section, detail, prose};
use crate::wording::say;

#[rustfmt::skip]
pub(super) fn rights(page: &Writer<'_>) -> Section {
    let lang = page.lang;
    let erase = lang.duration_dative(page.profile.general().erase_within());
    let ours = |english, german| prose(lang.pick(english, german));
    let opening = [
        ours("If a page that we have stored is about you, send an email to ",
            "Betrifft Sie eine Seite, die wir gespeichert haben, schreiben Sie eine E-Mail an "),
        detail("operator.email", page.profile.operator().email()),
        ours(". Say what you want us to do, and give the address of the page. If you do not know \
              it, give your name as the page would spell it, and we search for that. You need not \
              own the site: each right works for a single page, and leaves the rest of the site \
              alone.",
            ". Sagen Sie uns, was wir tun sollen, und nennen Sie die Adresse der Seite. Kennen Sie \
             diese nicht, nennen Sie Ihren Namen so, wie er dort stehen dürfte; wir suchen dann \
             danach. Die Website muss Ihnen nicht gehören: Jedes Recht gilt auch für eine einzelne \
             Seite und lässt den Rest der Website unberührt."),
    ];
    let rows = vec![
        (lang.pick("Access", "Auskunft"), ours(
            "We tell you which stored pages name you, when we fetched them, and what they say \
             there.",
            "Wir teilen Ihnen mit, welche gespeicherten Seiten Sie nennen, wann wir sie abgerufen \
             haben und was dort steht.")),
        (lang.pick("Rectification", "Berichtigung"), ours(
            "Our copy repeats what the site published. Once the site has corrected the page, we \
             fetch it anew; where we cannot, we erase our copy. Until then you can have it \
             restricted.",
            "Unsere Kopie gibt wieder, was die Website veröffentlicht hat. Ist die Seite dort \
             berichtigt, rufen wir sie neu ab; geht das nicht, löschen wir unsere Kopie. Bis dahin \
             können Sie die Verarbeitung einschränken lassen.")),
        (lang.pick("Erasure", "Löschung"), prose(&say!(lang,
            "We erase the page within {erase} and never fetch it again. To recognise it, we keep \
             only a fingerprint of its address. Log entries stay longer only under a legal hold.",
            "Wir löschen die Seite innerhalb von {erase} und rufen sie nie wieder ab. Um sie \
             wiederzuerkennen, behalten wir nur einen Fingerabdruck (Hashwert) ihrer Adresse. \
             Protokolleinträge bleiben nur bei einer Löschsperre länger erhalten."))),
        (lang.pick("Restriction", "Einschränkung"), ours(
            "We keep the page, but pass it on to nobody until the restriction is lifted.",
            "Wir bewahren die Seite auf, geben sie aber an niemanden weiter, bis die Einschränkung \
             aufgehoben ist.")),
        (lang.pick("Objection", "Widerspruch"), ours(
            "Tell us what in your situation speaks against our keeping the page. If your objection \
             prevails, we erase it as above.",
            "Schildern Sie uns, was in Ihrer Situation gegen die Speicherung spricht. Greift Ihr \
             Widerspruch durch, löschen wir die Seite wie beschrieben.")),
        (lang.pick("Deadlines", "Fristen"), ours(
            "They run from the day on which we receive your email. We answer within one month.",
            "Sie laufen ab dem Eingang Ihrer E-Mail. Wir antworten innerhalb eines Monats.")),
    ];
    let closing = page.text(
        "None of this changes the page on the site itself. For that, write to its owner.",
        "An der Seite auf der Website selbst ändert das nichts. Wenden Sie sich dafür an deren \
         Betreiber.");
    let blocks = vec![Block::Paragraph(opening.concat()), Block::Facts(rows), closing];
    page.section("rights", "If a page is about you", "Wenn eine Seite Sie betrifft", blocks)
}
