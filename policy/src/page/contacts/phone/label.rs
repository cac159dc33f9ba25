//! What the words just before some digits say they are.

/// Words that announce a phone number and little else.
const PHONE: &[&str] = &[
    "tel",
    "tél",
    "tlf",
    "tfno",
    "тел",
    "fax",
    "faks",
    "telefax",
    "durchwahl",
    "callto",
    "caller id",
    "wa.me",
    "电话",
    "電話",
];
/// Words that announce one in a sentence, but also name a topic, as in `/news/handy,20190312345`.
const TOPICS: &[&str] = &[
    "phone",
    "telephone",
    "téléphone",
    "telefon",
    "telefono",
    "teléfono",
    "telefone",
    "telefoon",
    "телефон",
    "telefonisch",
    "fon",
    "ruf",
    "mob",
    "mobil",
    "mobile",
    "móvil",
    "celular",
    "handy",
    "cell",
    "call",
    "hotline",
    "whatsapp",
    "sms",
];
const POSTCODES: &[&str] = &["plz", "postleitzahl", "postcode", "postal", "zip", "cep", "postfach"];
/// Numbers of goods, accounts, taxes and registers.
const OTHERS: &[&str] = &[
    "isbn",
    "isbn-10",
    "isbn-13",
    "issn",
    "ean",
    "gtin",
    "upc",
    "sku",
    "doi",
    "pmid",
    "pzn",
    "version",
    "build",
    "iban",
    "blz",
    "hrb",
    "hra",
    "ust",
    "ustid",
    "uid",
    "vat",
    "tva",
    "btw",
    "p.iva",
    "p. iva",
    "piva",
    "partita iva",
    "fiscale",
    "c.f",
    "siret",
    "siren",
    "nip",
    "regon",
    "krs",
    "kvk",
    "cif",
    "nif",
    "cnpj",
    "cpf",
];
/// Words that name such a number only before one of [`NUMBER`]. Alone, they may end an address.
const COUNTED: &[&str] = &[
    "art",
    "artikel",
    "article",
    "item",
    "produkt",
    "product",
    "bestell",
    "auftrags",
    "order",
    "kunden",
    "rechnungs",
    "invoice",
    "serien",
    "serial",
    "konto",
    "account",
    "st",
    "steuer",
    "steueridentifikations",
    "identifikations",
    "tax",
    "company",
    "charity",
    "reg",
    "register",
    "registration",
];
const NUMBER: [&str; 6] = ["nummer", "number", "nr", "no", "id", "code"];

/// The most characters between a label and its digits.
const MAX_JOINT: usize = 6;
/// The bytes that are searched for both.
const REACH: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    /// They are a phone number, whatever their shape.
    Phone,
    /// They may be one, if they look it.
    Topic,
    /// `ID`, which also stands for Idaho and Indonesia.
    Id,
    Other,
}

impl Label {
    /// The label that `before` ends with. In an `address`, a space joins words as a hyphen does.
    pub(super) fn ending(before: &str, address: bool) -> Option<Self> {
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(REACH))..];
        let words = without_joint(near);
        let joint = &near[words.len()..];
        // A table of figures asks this for each of them. Only `isbn-10` and `-13` end in a digit.
        let is_figure = matches!(words.as_bytes(), [.., b'0'..=b'9'])
            && !matches!(words.as_bytes(), [.., b'n' | b'N', b'-', _, _]);
        if is_figure || joint.chars().count() > MAX_JOINT {
            return None;
        }
        let words = words.to_lowercase();
        // As in `Tel.-Nr.`, `Steuernummer` and `postalCode`.
        let counted = NUMBER.iter().find_map(|word| words.strip_suffix(word)).map(without_joint);
        let is_counted = |labels| counted.is_some_and(|words| ends_with_one(words, labels));
        let is = |labels| ends_with_one(&words, labels) || is_counted(labels);
        if is(PHONE) || is_counted(TOPICS) && !words.ends_with("id") {
            Some(Self::Phone)
        } else if is(TOPICS) {
            let is_apart = joint.contains(|c: char| c.is_whitespace() || c == '.') && !address;
            let introduces = joint.contains([':', '=', '：']) && !words.ends_with("id");
            Some(if is_apart || introduces { Self::Phone } else { Self::Topic })
        } else if is(OTHERS) || is(POSTCODES) || is_counted(COUNTED) || joint.contains('〒') {
            Some(Self::Other)
        } else {
            is(&["id"]).then_some(Self::Id)
        }
    }
}

fn without_joint(text: &str) -> &str {
    text.trim_end_matches(|c: char| !c.is_alphanumeric())
}

fn ends_with_one(words: &str, labels: &[&str]) -> bool {
    // Chinese and Japanese put no space before a word.
    let continues = |c: char| c.is_alphabetic() && c < '\u{3000}';
    labels
        .iter()
        .filter(|label| label.as_bytes().last() == words.as_bytes().last())
        .filter_map(|label| words.strip_suffix(label))
        .any(|it| !it.ends_with(continues))
}
