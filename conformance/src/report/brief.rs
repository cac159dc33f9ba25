//! Cutting a report down to what fits on two sheets of A4.
//!
//! The finding and its grounds stay whole. The lists share the lines that remain, an item of each
//! in turn. The measures are those of `.brief` in the style sheet, with room to spare for a wider
//! font.

use serde::Serialize;

use super::Report;
use super::sections::Sections;
use super::sections::settings::Row;
use crate::wording::{Lang, say};

/// Of two pages, less the title, the figures, what was examined, the headings and the closing notes.
const LINES: usize = 62;
const CHARS_A_LINE: usize = 105;
/// The site's name stands in the title and once more below.
const TITLE_CHARS_A_LINE: usize = 20;
const CHART_LINES: usize = 11;
const MAX_BREACHES: usize = 5;

/// A hostname or an address may be as long as a paragraph.
const MAX_WORD: usize = 48;
const MAX_NAME: usize = 100;

/// How many items of each list a brief report lacks.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub weaker_settings: u64,
    pub facts: u64,
    pub attention: u64,
    pub breaches: u64,
    pub events: u64,
    /// All that is left out, in words.
    pub text: String,
}

pub(super) fn shorten(report: &mut Report) {
    let Report { finding, attention, sections, site, .. } = report;
    clip_all(sections);
    let notes = attention.iter_mut().map(|note| &mut note.text);
    finding.grounds.iter_mut().chain(&mut finding.facts).chain(notes).for_each(clip_words);

    let paragraph = |text: &String| lines(text, CHARS_A_LINE);
    let costs: [Vec<usize>; 4] = [
        sections.settings.weaker.listed.iter().map(row_lines).collect(),
        finding.facts.iter().map(paragraph).collect(),
        attention.iter().map(|note| paragraph(&note.text)).collect(),
        sections.breaches.0.listed.iter().take(MAX_BREACHES).map(|_| 4).collect(),
    ];
    let title = site.as_ref().map_or(0, |site| site.len() / TITLE_CHARS_A_LINE);
    let grounds = finding.grounds.iter().map(|ground| paragraph(ground) + 1).sum::<usize>();
    let ([weaker, facts, notes, breaches], spare) =
        share(&costs, LINES.saturating_sub(title + grounds));

    sections.charts.drawn.truncate(usize::from(spare >= CHART_LINES));
    sections.settings.weaker.listed.truncate(weaker);
    sections.breaches.0.listed.truncate(breaches);
    let mut left_out = LeftOut {
        weaker_settings: sections.settings.weaker.count - weaker as u64,
        facts: finding.facts.drain(facts..).count() as u64,
        attention: attention.drain(notes..).count() as u64,
        breaches: sections.breaches.0.count - breaches as u64,
        events: sections.events.0.count,
        text: String::new(),
    };
    left_out.text = left_out.sentence(report.language);
    report.left_out = Some(left_out);
    sections.keep_first_page();
}

/// How many items of each list fit, and how many lines remain.
fn share<const N: usize>(costs: &[Vec<usize>; N], mut room: usize) -> ([usize; N], usize) {
    let mut taken = [0; N];
    loop {
        let before = taken;
        for (list, taken) in costs.iter().zip(&mut taken) {
            if let Some(cost) = list.get(*taken).filter(|cost| **cost <= room) {
                (room, *taken) = (room - cost, *taken + 1);
            }
        }
        if taken == before {
            return (taken, room);
        }
    }
}

/// A word that does not fit goes to the next line whole.
fn lines(text: &str, width: usize) -> usize {
    let (mut lines, mut used) = (1, 0);
    for length in text.split(' ').map(|word| word.chars().count() + 1) {
        if used > 0 && used + length > width {
            (lines, used) = (lines + 1, 0);
        }
        (lines, used) = (lines + (length - 1) / width, used + (length - 1) % width + 1);
    }
    lines
}

fn row_lines(row: &Row) -> usize {
    let stricter = row.stricter_text.join("; ");
    let cells = [(row.label, 32), (&row.value_text, 18), (&stricter, 26), (&row.when_text, 30)];
    cells.into_iter().map(|(text, width)| lines(text, width)).max().unwrap_or(1)
}

fn clip_all(sections: &mut Sections) {
    for row in &mut sections.settings.weaker.listed {
        clip_words(&mut row.when_text);
    }
    for breach in &mut sections.breaches.0.listed {
        breach.url.iter_mut().chain([&mut breach.host]).for_each(|text| clip(text, MAX_NAME));
    }
    for profile in &mut sections.profiles.table.listed {
        let names = [&mut profile.token, &mut profile.user_agent, &mut profile.operator];
        names.into_iter().flatten().for_each(|text| clip(text, MAX_NAME));
    }
    sections.charts.drawn.iter_mut().for_each(|chart| clip(&mut chart.title, MAX_WORD));
}

fn clip(text: &mut String, most: usize) {
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.replace_range(end.., "…");
    }
}

fn clip_words(text: &mut String) {
    let mut words = Vec::from_iter(text.split(' ').map(String::from));
    words.iter_mut().for_each(|word| clip(word, MAX_WORD));
    *text = words.join(" ");
}

impl LeftOut {
    #[rustfmt::skip]
    fn sentence(&self, lang: Lang) -> String {
        let counted = [
            (self.weaker_settings, "weaker value|weaker values",
                "schwächerer Wert|schwächere Werte"),
            (self.breaches, "breach|breaches", "Verstoß|Verstöße"),
            (self.attention, "point that needs attention|points that need attention",
                "Hinweis|Hinweise"),
            (self.facts, "further fact|further facts", "weitere Feststellung|weitere Feststellungen"),
            (self.events, "request, refusal or other event|requests, refusals and other events",
                "Anfrage oder sonstiger Vorgang|Anfragen und sonstige Vorgänge"),
        ];
        let counted = counted.into_iter().filter(|it| it.0 > 0);
        let counted = counted.map(|(count, english, german)| lang.count(count, english, german) + "; ");
        let counted = String::from_iter(counted);
        say!(lang,
            "This is the brief report. Its finding covers everything, but it does not list: \
             {counted}the single promises, reservations, opt-outs, pauses and hosts; the sites’ \
             files; the profile’s terms. The full report, without --brief, has the details.",
            "Dies ist die Kurzfassung. Ihr Ergebnis berücksichtigt alles; nicht aufgeführt sind \
             aber: {counted}die einzelnen Zusagen, Vorbehalte, Widersprüche, Pausen und Hosts; die \
             Dateien der Websites; der Wortlaut des Profils. Die Einzelheiten enthält der \
             vollständige Bericht (ohne --brief).")
    }
}
