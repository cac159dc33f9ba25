//! Recognises imprint, privacy, contact and about pages by their names, in German and English.

/// The longest label that is looked at.
const MAX_LABEL: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    Imprint,
    Privacy,
    ImprintAndPrivacy,
    /// A contact or about page.
    Contact,
}

impl Topic {
    /// The whole label must name the topic, so "Contact lenses" and "About cats" do not.
    pub(super) fn of_label(label: &str) -> Option<Self> {
        if label.len() > MAX_LABEL {
            return None;
        }
        let mut name = label.to_lowercase();
        name.retain(char::is_alphabetic);
        let (first, rest) = Self::leading(&name)?;
        if rest.is_empty() {
            return Some(first);
        }
        let rest = rest.strip_prefix("und").or(rest.strip_prefix("and")).unwrap_or(rest);
        let (second, _) = Self::leading(rest).filter(|(_, rest)| rest.is_empty())?;
        Some(match (first, second) {
            (Self::Imprint, Self::Privacy) | (Self::Privacy, Self::Imprint) => {
                Self::ImprintAndPrivacy
            }
            (Self::Contact, topic) | (topic, _) => topic,
        })
    }

    /// By the last segment of a path that is not an index file, without its extension.
    pub(super) fn of_path(path: &str) -> Option<Self> {
        let stems = path.rsplit('/').map(|segment| segment.split('.').next().unwrap_or_default());
        let stem = stems.take(3).find(|stem| !matches!(*stem, "" | "index"))?;
        if stem.contains('%') {
            return Self::of_label(
                &stem.to_ascii_lowercase().replace("%c3%bc", "ü").replace("%c3%a4", "ä"),
            );
        }
        Self::of_label(stem)
    }

    /// The topic whose name `name` starts with, and the rest. Longer names stand before their
    /// prefixes.
    fn leading(name: &str) -> Option<(Self, &str)> {
        const NAMES: [(Topic, &[&str]); 3] = [
            (
                Topic::Imprint,
                &[
                    "impressum",
                    "imprint",
                    "legalnotices",
                    "legalnotice",
                    "legaldisclosure",
                    "sitenotice",
                    "anbieterkennzeichnung",
                    "offenlegung",
                ],
            ),
            (
                Topic::Privacy,
                &[
                    "datenschutzerklärung",
                    "datenschutzerklaerung",
                    "datenschutzerklarung",
                    "datenschutzhinweise",
                    "datenschutzhinweis",
                    "datenschutzbestimmungen",
                    "datenschutzrichtlinie",
                    "datenschutzinformationen",
                    "datenschutz",
                    "privacypolicy",
                    "privacynotice",
                    "privacystatement",
                    "privacy",
                    "dataprivacy",
                    "dataprotection",
                ],
            ),
            (
                Topic::Contact,
                &[
                    "kontakt",
                    "contactus",
                    "contacts",
                    "contact",
                    "aboutus",
                    "about",
                    "überuns",
                    "ueberuns",
                    "uberuns",
                ],
            ),
        ];
        NAMES.iter().find_map(|(topic, names)| {
            Some((*topic, names.iter().find_map(|known| name.strip_prefix(known))?))
        })
    }
}
