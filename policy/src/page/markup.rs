//! A page's markup for a caller that parses it itself: masked, or made anew from the kept fields.

use std::fmt::Write;

use quick_xml::escape::escape;
use url::Url;

use super::collect::collect;
use super::contacts::{Kept, Medium};
use super::content::Content;
use super::refused::RefusedLinks;
use super::secrets::Secrets;
use crate::base::{Head, Token};
use crate::markup::charset;
use crate::profile::Conduct;

pub(crate) struct Markup {
    pub bytes: Vec<u8>,
    pub charset: &'static str,
    pub refused: RefusedLinks,
}

/// The markup without the cookies' values and the contact details that the page may not keep.
/// `None` if its text would still show one, as when a tag cuts through it, or if its refused
/// links cannot all be known.
pub(super) fn masked(
    (head, body): (&Head, &[u8]),
    url: &Url,
    kept: Option<&Kept>,
    (token, conduct): (&Token, &Conduct),
) -> Option<Markup> {
    let (html, encoding) = charset::decode_page(body, head, url);
    let mut html = html.into_owned();
    let secrets = Secrets::new(head, Some(url), conduct);
    secrets.remove_from(&mut html);
    if let Some(kept) = kept {
        let text = |html: &str| collect(html, head, token, conduct).text.finish();
        // A number may be known for a phone's only by a label in another element.
        let is_shown = kept.mask_as_in(&text(&html), &mut html);
        kept.mask(&mut html, Medium::Prose);
        if is_shown && !kept.has_nothing_to_mask(&text(&html)) {
            return None;
        }
    }
    let refused = RefusedLinks::scan((&html, encoding), url, &secrets, conduct)?;
    // The queries of its links are sent in its own encoding.
    let (bytes, encoding, _) = encoding.encode(&html);
    Some(Markup { bytes: bytes.into(), charset: encoding.name(), refused })
}

/// A page that holds only these fields and links.
pub(crate) fn rebuilt(content: &Content, links: &[Url]) -> Markup {
    let mut html = String::from("<!doctype html>\n<html><head><meta charset=\"utf-8\">\n");
    let mut line = |before: &str, text: &str, after: &str| {
        let _ = writeln!(html, "{before}{}{after}", escape(text));
    };
    content.title.iter().for_each(|title| line("<title>", title, "</title>"));
    let description = content.description.iter();
    description.for_each(|it| line("<meta name=\"description\" content=\"", it, "\">"));
    line("</head><body>", "", "");
    content.heading.iter().for_each(|heading| line("<h1>", heading, "</h1>"));
    let blocks = content.text().or(content.main_text()).unwrap_or_default().lines();
    blocks.for_each(|block| line("<p>", block, "</p>"));
    for image in content.images.iter().flatten() {
        line(&format!("<img src=\"{}\" alt=\"", escape(&image.url)), &image.alt, "\">");
    }
    links.iter().for_each(|link| line("<a href=\"", link.as_str(), "\"></a>"));
    let bytes = (html + "</body></html>\n").into();
    Markup { bytes, charset: "UTF-8", refused: RefusedLinks::default() }
}
