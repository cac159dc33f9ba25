//! What content is collected for.

use super::{Lang, say};
use crate::profile::{Conduct, Profile, Purpose};

/// The declared purposes, in one sentence.
pub fn purposes(lang: Lang, conduct: &Conduct) -> String {
    let name = |purpose: &Purpose| match purpose {
        Purpose::Search => lang.pick("web search", "die Websuche"),
        Purpose::AiInput => lang.pick("input for AI answers", "das Erzeugen von KI-Antworten"),
        Purpose::AiTrain => lang.pick("AI training", "das Training von KI"),
    };
    let purposes = lang.list(conduct.purposes().iter().map(name));
    match conduct.purposes() {
        [] => say!(lang, "No purpose is declared.", "Es ist kein Zweck angegeben."),
        _ => say!(
            lang,
            "Content is collected for {purposes}.",
            "Inhalte werden für {purposes} gesammelt."
        ),
    }
}

/// Whether AI is trained on the content. A profile without purposes promises nothing, and one that
/// trains on a listed host cannot deny it outright.
#[rustfmt::skip]
pub fn training(lang: Lang, profile: &Profile) -> &'static str {
    let may_train = |conduct: &Conduct| {
        conduct.purposes().is_empty() || conduct.purposes().contains(&Purpose::AiTrain)
    };
    match profile.general().purposes() {
        [] => lang.pick(
            "Use for training AI models is therefore not ruled out.",
            "Eine Nutzung für das Training von KI-Modellen ist damit nicht ausgeschlossen."),
        purposes if purposes.contains(&Purpose::AiTrain) => lang.pick(
            "Stored pages may be used to train AI models. Deleting a page later does not change a \
             model that was already trained on it.",
            "Gespeicherte Seiten können zum Training von KI-Modellen verwendet werden. Wird eine \
             Seite später gelöscht, ändert das ein bereits damit trainiertes Modell nicht."),
        _ if profile.hosts().any(|(_, conduct)| may_train(conduct)) => lang.pick(
            "No AI model is trained on it, except perhaps on that of hosts for which other \
             purposes are set.",
            "KI-Modelle werden damit nicht trainiert, außer möglicherweise mit Inhalten von Hosts, \
             für die andere Zwecke festgelegt sind."),
        _ => lang.pick(
            "No AI model is trained on it.", "KI-Modelle werden damit nicht trainiert."),
    }
}
