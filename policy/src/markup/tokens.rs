//! Feeds tags and text from html5gum to a [`Sink`], without allocating for each token.

use std::ops::Range;

use html5gum::{Emitter, Error, State, Tokenizer};

/// The attributes that anything here reads. All others are skipped, so their number costs no
/// memory.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Attribute {
    Alt,
    Charset,
    Class,
    Content,
    DataNosnippet,
    DataSrc,
    Datetime,
    Hidden,
    Href,
    HttpEquiv,
    Id,
    Itemprop,
    Lang,
    Name,
    Property,
    Rel,
    Role,
    Src,
    Style,
    Type,
}

impl Attribute {
    const COUNT: usize = Self::Type as usize + 1;

    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"alt" => Self::Alt,
            b"charset" => Self::Charset,
            b"class" => Self::Class,
            b"content" => Self::Content,
            b"data-nosnippet" => Self::DataNosnippet,
            b"data-src" => Self::DataSrc,
            b"datetime" => Self::Datetime,
            b"hidden" => Self::Hidden,
            b"href" => Self::Href,
            b"http-equiv" => Self::HttpEquiv,
            b"id" => Self::Id,
            b"itemprop" => Self::Itemprop,
            b"lang" | b"xml:lang" => Self::Lang,
            b"name" => Self::Name,
            b"property" => Self::Property,
            b"rel" => Self::Rel,
            b"role" => Self::Role,
            b"src" => Self::Src,
            b"style" => Self::Style,
            b"type" => Self::Type,
            _ => return None,
        })
    }
}

/// A start tag.
#[derive(Debug, Default)]
pub(crate) struct Tag {
    name: Vec<u8>,
    self_closing: bool,
    /// A bit for each [`Attribute`] that the tag has.
    present: u32,
    spans: [Range<usize>; Attribute::COUNT],
    values: Vec<u8>,
}

impl Tag {
    /// In lower case.
    pub(crate) fn name(&self) -> &[u8] {
        &self.name
    }

    pub(crate) fn is_self_closing(&self) -> bool {
        self.self_closing
    }

    pub(crate) fn has(&self, attribute: Attribute) -> bool {
        self.present & (1 << attribute as u32) != 0
    }

    pub(crate) fn get(&self, attribute: Attribute) -> Option<&str> {
        self.has(attribute)
            .then(|| str::from_utf8(&self.values[self.spans[attribute as usize].clone()]).ok())?
    }

    /// HTML separates link types with white space. Owners also use commas, which Google accepts.
    pub(crate) fn has_rel(&self, wanted: &str) -> bool {
        let types = self.get(Attribute::Rel).unwrap_or_default();
        let mut types = types.split(|c: char| c.is_ascii_whitespace() || c == ',');
        types.any(|rel| rel.eq_ignore_ascii_case(wanted))
    }

    /// The `content` of a `meta` element whose `http-equiv` names this header.
    pub(crate) fn pragma(&self, header: &str) -> Option<&str> {
        let is_named = self.get(Attribute::HttpEquiv)?.trim().eq_ignore_ascii_case(header);
        self.get(Attribute::Content).filter(|_| is_named)
    }

    /// How the element's content is tokenised in HTML, if not as markup.
    ///
    /// `noscript` is markup to a client that runs no script. A self-closed element is taken as
    /// empty, as its author meant it, since otherwise it would hide every tag after it.
    pub(crate) fn raw_state(&self) -> Option<State> {
        match self.name() {
            _ if self.self_closing => None,
            b"script" => Some(State::ScriptData),
            b"title" | b"textarea" => Some(State::RcData),
            b"style" | b"iframe" | b"xmp" | b"noembed" | b"noframes" => Some(State::RawText),
            b"plaintext" => Some(State::PlainText),
            _ => None,
        }
    }
}

/// Receives a page's tokens. Text comes in pieces, which may split a character.
pub(crate) trait Sink {
    /// Returns whether this is an HTML element, as opposed to one of SVG or MathML.
    fn start(&mut self, tag: &Tag) -> bool;
    fn end(&mut self, name: &[u8]);
    fn text(&mut self, text: &[u8]);

    /// Whether the current element is one of SVG or MathML, where `<![CDATA[` opens text.
    fn is_foreign(&self) -> bool {
        false
    }

    /// Whether the rest of the page is of no interest.
    fn is_done(&self) -> bool {
        false
    }
}

pub(crate) fn run(html: &[u8], sink: &mut impl Sink) {
    let feeder = Feeder {
        sink,
        tag: Tag::default(),
        is_end: false,
        attribute_name: Vec::new(),
        attribute: None,
        raw_element: Vec::new(),
    };
    // The only token is the sink's wish to stop.
    Tokenizer::new_with_emitter(html, feeder).next();
}

struct Feeder<'a, S> {
    sink: &'a mut S,
    tag: Tag,
    is_end: bool,
    /// The name being read. It is cleared once it has been looked up.
    attribute_name: Vec<u8>,
    /// The attribute whose value is being read, if it is wanted.
    attribute: Option<Attribute>,
    /// The element whose end tag ends raw text.
    raw_element: Vec<u8>,
}

impl<S> Feeder<'_, S> {
    fn begin_tag(&mut self, is_end: bool) {
        self.is_end = is_end;
        self.tag.name.clear();
        self.tag.values.clear();
        (self.tag.present, self.tag.self_closing) = (0, false);
        self.attribute_name.clear();
        self.attribute = None;
    }

    /// Of two attributes with one name, the first counts (HTML 13.2.5.33).
    fn finish_name(&mut self) {
        if self.attribute_name.is_empty() {
            return;
        }
        self.attribute =
            Attribute::named(&self.attribute_name).filter(|&attribute| !self.tag.has(attribute));
        self.attribute_name.clear();
        if let Some(attribute) = self.attribute {
            self.tag.present |= 1 << attribute as u32;
            self.tag.spans[attribute as usize] = self.tag.values.len()..self.tag.values.len();
        }
    }
}

impl<S: Sink> Emitter for Feeder<'_, S> {
    type Token = ();

    fn pop_token(&mut self) -> Option<()> {
        self.sink.is_done().then_some(())
    }

    fn emit_string(&mut self, text: &[u8]) {
        self.sink.text(text);
    }

    fn init_start_tag(&mut self) {
        self.begin_tag(false);
    }

    fn init_end_tag(&mut self) {
        self.begin_tag(true);
    }

    fn push_tag_name(&mut self, name: &[u8]) {
        self.tag.name.extend_from_slice(name);
    }

    fn set_self_closing(&mut self) {
        self.tag.self_closing = true;
    }

    fn init_attribute(&mut self) {
        self.finish_name();
    }

    fn push_attribute_name(&mut self, name: &[u8]) {
        self.attribute_name.extend_from_slice(name);
    }

    fn push_attribute_value(&mut self, value: &[u8]) {
        self.finish_name();
        if let Some(attribute) = self.attribute {
            self.tag.values.extend_from_slice(value);
            self.tag.spans[attribute as usize].end = self.tag.values.len();
        }
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        if self.is_end {
            self.sink.end(&self.tag.name);
            return None;
        }
        self.finish_name();
        let state = self.sink.start(&self.tag).then(|| self.tag.raw_state())??;
        self.raw_element.clone_from(&self.tag.name);
        Some(state)
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.is_end && self.tag.name == self.raw_element
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.sink.is_foreign()
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_error(&mut self, _: Error) {}
    fn emit_eof(&mut self) {}
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_doctype(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_force_quirks(&mut self) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
