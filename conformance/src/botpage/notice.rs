//! The notice under Article 14 GDPR, and the imprint. Whatever only the operator can know comes
//! from the profile.

use knigge_policy::wording::{Part, notice};

use super::Writer;
use super::document::{Block, Section, Span, detail, prose};

pub(super) fn privacy(page: &Writer<'_>) -> Section {
    let spans = |part: &Part<'_>| match part {
        Part::Text(sentence) => prose(sentence),
        Part::Detail(key, text) => detail(key, *text),
        Part::Break => vec![Span::Break],
    };
    let items = notice(page.lang, page.profile, page.profile.general());
    let rows =
        items.iter().map(|it| (it.label, it.parts.iter().flat_map(spans).collect())).collect();
    let opening = page.text(
        "Web pages can hold personal data. This notice is given under Article 14 GDPR.",
        "Webseiten können personenbezogene Daten enthalten. Darüber informieren wir hier nach Art. \
         14 DSGVO.",
    );
    let blocks = vec![opening, Block::Facts(rows)];
    page.section("privacy", "Privacy notice", "Datenschutzhinweise", blocks)
}

pub(super) fn imprint(page: &Writer<'_>) -> Section {
    let (lang, operator) = (page.lang, page.profile.operator());
    let rows = vec![
        (lang.pick("Operator", "Betreiber"), detail("operator.name", operator.name())),
        (lang.pick("Address", "Anschrift"), detail("operator.address", operator.address())),
        (
            lang.pick("Represented by", "Vertreten durch"),
            detail("operator.representative", operator.representative()),
        ),
        (lang.pick("Email", "E-Mail"), detail("operator.email", operator.email())),
        (lang.pick("Phone", "Telefon"), detail("operator.phone", operator.phone())),
        (
            lang.pick("Register", "Registereintrag"),
            detail("operator.register", operator.register()),
        ),
        (lang.pick("VAT number", "USt-IdNr."), detail("operator.vat_id", operator.vat_id())),
    ];
    page.section("imprint", "Imprint", "Impressum", vec![Block::Facts(rows)])
}
