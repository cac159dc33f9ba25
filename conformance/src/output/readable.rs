//! A page as snapshots that a person can review: its words, one section at a time.

/// The rows of a table that are shown, its head among them.
const ROWS: usize = 4;
const MAX_BYTES: usize = 8 << 10;

/// Cuts a page's body before each `opening`. A part has a line for each block, and no chart.
pub(crate) fn sections(html: &str, opening: &str) -> Vec<String> {
    let body = html.split_once("<body").unwrap().1.replace(opening, &format!("\0{opening}"));
    let parts = Vec::from_iter(format!("<{body}").split('\0').map(words));
    assert!(parts.iter().all(|part| part.len() <= MAX_BYTES), "{parts:#?}");
    parts
}

fn words(html: &str) -> String {
    let (mut text, mut rows, mut in_chart) = (String::new(), 0, false);
    for (tag, after) in html.split('<').filter_map(|piece| piece.split_once('>')) {
        let name = tag.split(' ').next().unwrap();
        match name {
            "svg" | "/svg" => in_chart = name == "svg",
            "tr" => rows += 1,
            "/table" => rows = 0,
            _ => {}
        }
        if !in_chart && rows <= ROWS {
            text += match name {
                "h1" | "h2" | "h3" | "p" | "li" | "tr" | "dt" | "pre" | "footer" => "\n",
                "td" | "th" | "dd" => " | ",
                "br" | "div" | "small" | "span" => " ",
                _ => "",
            };
            text += &after.replace('\n', " ").replace("&#39;", "'").replace("&#34;", "\"");
        }
    }
    let lines = text.lines().map(|line| Vec::from_iter(line.split_ascii_whitespace()).join(" "));
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n")
}
