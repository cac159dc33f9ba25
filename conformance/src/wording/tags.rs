//! What the engine makes of each robots rule under a profile. The tests of the bot's page hold
//! these sentences to the engine.

use knigge_policy::profile::Conduct;
use knigge_policy::{Purpose, Reading};

use super::{Lang, Term, Topic, say};

/// The rules of a robots meta tag or header.
#[rustfmt::skip]
pub fn tags(lang: Lang, conduct: &Conduct) -> Vec<Term> {
    let rule = |label, english, german| term(label, lang.pick(english, german));
    let mut terms = vec![
        rule("noindex", "The page is not stored.", "Die Seite wird nicht gespeichert."),
        rule("nofollow", "Its links are not followed.", "Ihre Links werden nicht verfolgt."),
        rule("none", "Both of these.", "Beides zugleich."),
        rule("unavailable_after", "The page is not kept past the date that follows.",
            "Die Seite wird nicht über das angegebene Datum hinaus gespeichert."),
        rule("nosnippet",
            "No excerpt is stored. The attribute `data-nosnippet` keeps one element out of it.",
            "Es wird kein Auszug gespeichert. Das Attribut `data-nosnippet` nimmt ein einzelnes \
             Element davon aus."),
        rule("max-snippet:50", "An excerpt has at most 50 characters.",
            "Ein Auszug hat höchstens 50 Zeichen."),
        rule("noimageindex", "Nothing about its images is stored.",
            "Zu ihren Bildern wird nichts gespeichert."),
    ];
    terms.extend(ai_refusals(lang, conduct));
    terms
}

/// Those of the [`tags`] that refuse a use by AI.
#[rustfmt::skip]
pub fn ai_refusals(lang: Lang, conduct: &Conduct) -> Vec<Term> {
    let trains = conduct.purposes().contains(&Purpose::AiTrain);
    let uses_ai = trains || conduct.purposes().contains(&Purpose::AiInput);
    let (of_ai, of_training) = (effect(lang, uses_ai), effect(lang, trains));
    let noai = say!(lang, "Refuses AI training and AI answers. {of_ai}",
        "Widerspricht dem KI-Training und KI-Antworten. {of_ai}");
    let copy = if uses_ai { "" } else { lang.pick(" Its HTML source is not kept.",
        " Ihr HTML-Quelltext wird nicht aufbewahrt.") };
    let mut terms = vec![term("noai", &noai), term("noarchive", &format!("{noai}{copy}"))];
    if conduct.reading() != Reading::Standard {
        terms.push(term("nocache", lang.pick("The same as `noai`.", "Wirkt wie `noai`.")));
    }
    terms.push(term("noml", &say!(lang,
        "Refuses AI training, as `DisallowAITraining` does. {of_training}",
        "Widerspricht dem KI-Training, ebenso wie `DisallowAITraining`. {of_training}")));
    terms.push(term("noimageai", match uses_ai {
        true => lang.pick("Nothing about its images is stored.",
            "Zu ihren Bildern wird nichts gespeichert."),
        false => lang.pick("Changes nothing for a page, since the crawler declares no use by AI.",
            "Ändert für eine Seite nichts, da der Crawler keine KI-Nutzung als Zweck angibt."),
    }));
    terms
}

/// The signals that are neither a tag nor among the [`terms`](super::terms()).
#[rustfmt::skip]
pub fn other_refusals(lang: Lang, conduct: &Conduct) -> Vec<Term> {
    let effect = effect(lang, conduct.purposes().contains(&Purpose::AiTrain));
    let rows = [
        (lang.pick("Training rules in robots.txt", "Trainingsregeln in der robots.txt"), say!(lang,
            "`DisallowAITraining: /` refuses AI training, and so does a `Disallow` under \
             `User-agent: __usage_ai-training`. {effect}",
            "`DisallowAITraining: /` widerspricht dem KI-Training, ebenso ein `Disallow` unter \
             `User-agent: __usage_ai-training`. {effect}")),
        (lang.pick("Licences and prices", "Lizenzen und Preise"), say!(lang,
            "A link to an RSL licence and a `crawler-price` header are logged, but not evaluated.",
            "Ein Verweis auf eine RSL-Lizenz und der Header `crawler-price` werden protokolliert, \
             aber nicht ausgewertet.")),
    ];
    rows.map(|(label, text)| Term { topic: Topic::Reservations, label, text }).into()
}

/// What follows from refusing a use, by whether that is among the crawler's purposes.
fn effect(lang: Lang, is_purpose: bool) -> &'static str {
    match is_purpose {
        true => lang.pick("The page is not stored.", "Die Seite wird nicht gespeichert."),
        false => lang.pick(
            "The page is still stored, with this refusal recorded.",
            "Die Seite wird weiterhin gespeichert, mit einem Vermerk darüber.",
        ),
    }
}

fn term(label: &'static str, text: &str) -> Term {
    Term { topic: Topic::Tags, label, text: text.into() }
}
