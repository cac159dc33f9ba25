//! Generated pages. Each host has `/0`, `/1` and so on, which form a tree of five links to a page.

use std::fmt::Write;

/// A page of 1 kB with only its links in the tree. `linked` is the number of pages in that.
pub fn small(number: u32, linked: u32) -> Vec<u8> {
    let mut page =
        format!("<!doctype html><html lang=en><head><title>Page {number}</title></head><body>");
    for child in children(number, linked) {
        page += &format!("<a href=\"/{child}\">Page {child}</a> ");
    }
    while page.len() < 1000 {
        page += "<p>A polite guest knocks, waits and leaves when asked.</p>";
    }
    (page + "</body></html>").into()
}

/// A page of about 40 kB, made up like the mean of the real ones of 20 to 60 kB in trafilatura's
/// evaluation set: 6 kB of scripts and styles, 9 kB of text, 450 elements and 60 distinct links.
pub fn typical(number: u32, linked: u32) -> Vec<u8> {
    let mut words = Words(fastrand::Rng::with_seed(number.into()));
    let mut page = String::new();
    let mut add = |part: std::fmt::Arguments<'_>| page.write_fmt(part).expect("it is a string");
    add(format_args!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>{}</title>\n\
         <meta name=\"description\" content=\"{}\">\n<style>",
        words.take(8),
        words.take(20)
    ));
    for rule in 0..60 {
        add(format_args!(".block-{rule} > .inner {{ margin: 0 {rule}px; color: #333 }}\n"));
    }
    add(format_args!("</style>\n<script>"));
    for line in 0..55 {
        add(format_args!("window.settings.push({{ key: 'option-{line}', on: {line} > 3 }});\n"));
    }
    add(format_args!("</script></head>\n<body class=\"post\"><nav><ul class=\"menu\">\n"));
    let link = |target: u32, words: &mut Words| {
        format!(
            "    <li id=\"menu-item-{target}\" class=\"menu-item menu-item-type-post\">\
             <a class=\"menu-link\" href=\"/{target}\"><span class=\"label\">{}</span></a></li>\n",
            words.take(2)
        )
    };
    let mut menu = Words(fastrand::Rng::with_seed(u64::MAX));
    (0..linked.min(40)).for_each(|target| add(format_args!("{}", link(target, &mut menu))));
    add(format_args!("</ul></nav>\n<main><article><h1>{}</h1>\n", words.take(8)));
    for block in 0..52 {
        add(format_args!(
            "  <div class=\"block block-{block} column-wide has-text\" data-index=\"{block}\">\n    \
             <div class=\"inner container is-layout-flow\" style=\"padding: 0 1em\">\n      \
             <span class=\"icon icon-paragraph\" aria-hidden=\"true\"></span>\n      \
             <p class=\"paragraph has-medium-font-size\">{}, <em class=\"stress\">{}</em> {}.</p>\n    \
             </div>\n  </div>\n",
            words.take(12),
            words.take(2),
            words.take(12)
        ));
    }
    add(format_args!("</article></main>\n<aside><ul class=\"related\">\n"));
    let related = (1..=17).map(|step| (number * 7 + step * 13) % linked);
    for target in children(number, linked).chain(related) {
        add(format_args!("{}", link(target, &mut words)));
    }
    add(format_args!("</ul></aside><footer><p>{}</p></footer></body></html>\n", menu.take(20)));
    page.into()
}

fn children(number: u32, linked: u32) -> impl Iterator<Item = u32> {
    (1..=5).map(move |index| number * 5 + index).filter(move |child| *child < linked)
}

/// Made-up words, of which a few short ones are frequent and most are rare, as in a language.
struct Words(fastrand::Rng);

impl Words {
    fn take(&mut self, count: usize) -> String {
        let word = |_| {
            let rank = 20_000_f64.powf(self.0.f64()) as u64;
            let mut letters = fastrand::Rng::with_seed(rank);
            String::from_iter((0..2 + rank.ilog2() / 2).map(|_| letters.lowercase()))
        };
        Vec::from_iter((0..count).map(word)).join(" ")
    }
}
