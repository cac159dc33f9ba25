//! What is stored of a page.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::contacts::{Kept, Medium};
use super::cookies::{self, Cookie};
use super::secrets::Secrets;
use super::text::shorten;
use crate::base::{Digest, Head, host, json};
use crate::profile::{Conduct, Field, Store};
use crate::usage::Usage;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Image {
    pub(super) url: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) alt: String,
}

macro_rules! content {
    ($($field:ident: $type:ty,)*) => {
        /// The fields that a profile stores of one page, already masked and cut to what the page
        /// allows.
        ///
        /// It serialises as one flat object, keyed by [`Field::as_str`], without the fields that
        /// are absent.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Content {
            $(#[serde(default, skip_serializing_if = "Option::is_none")] pub(super) $field: Option<$type>,)*
        }

        impl Content {
            /// Drops every field but these.
            pub(crate) fn retain(&mut self, fields: &[Field]) {
                let is_listed = |name| fields.iter().any(|field| field.as_str() == name);
                $(self.$field.take_if(|_| !is_listed(stringify!($field)));)*
            }
        }
    };
}

content! {
    title: String,
    description: String,
    snippet: String,
    heading: String,
    keywords: String,
    language: String,
    canonical: String,
    robots_meta: String,
    geo: BTreeMap<String, String>,
    imprint_link: String,
    privacy_link: String,
    redirect_target: String,
    response_time: u64,
    cookies: Vec<Cookie>,
    published: String,
    text: String,
    main_text: String,
    links: Vec<String>,
    internal_links: Vec<String>,
    external_links: Vec<String>,
    images: Vec<Image>,
    structured_data: Vec<String>,
    html: String,
}

impl Content {
    /// The `title` element, or else `og:title`.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The meta description, or else `og:description`.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The visible text, with a line for each block.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The main content, without menus, teasers and comments, with a line for each block.
    pub fn main_text(&self) -> Option<&str> {
        self.main_text.as_deref()
    }

    /// The day on which the page says that it was published, as in `2026-03-03`.
    pub fn published(&self) -> Option<&str> {
        self.published.as_deref()
    }

    /// The start of the main content, within the page's snippet rules.
    pub fn snippet(&self) -> Option<&str> {
        self.snippet.as_deref()
    }

    /// The markup, decoded to UTF-8.
    pub fn html(&self) -> Option<&str> {
        self.html.as_deref()
    }

    /// Removes what `usage` no longer allows. It never adds anything back. Outside this crate, only
    /// tests call it.
    #[doc(hidden)]
    pub fn restrict(&mut self, usage: &Usage) {
        if usage.store() != Store::Full {
            *self = self.at_most(usage.store());
        }
        if let (Some(snippet), Some(limit)) = (&mut self.snippet, usage.max_snippet()) {
            shorten(snippet, limit as usize);
        }
        self.snippet.take_if(|snippet| snippet.is_empty());
        self.images.take_if(|_| !usage.keeps_images());
        self.html.take_if(|_| !usage.keeps_copy());
    }

    /// A copy of the fields that a level of storage keeps.
    pub(super) fn at_most(&self, store: Store) -> Self {
        match store {
            Store::None => Self::default(),
            Store::Metadata => Self {
                title: self.title.clone(),
                description: self.description.clone(),
                ..Self::default()
            },
            Store::Full => self.clone(),
        }
    }

    /// What is stored of a redirect. A cookie without a `Domain` has an empty one, since the target
    /// did not set it.
    pub(crate) fn of_redirect(target: &Url, head: &Head, conduct: &Conduct) -> Option<Self> {
        let wants = |field| conduct.fields().contains(&field);
        if !wants(Field::RedirectTarget) {
            return None;
        }
        let origin = Url::parse(&host::origin(target)).ok();
        let secrets = Secrets::new(head, origin.as_ref(), conduct);
        let mut target = target.clone();
        secrets.drop_parameters(&mut target);
        let mut address = String::from(target);
        secrets.remove_from(&mut address);
        if conduct.mask_contacts() {
            Kept::default().mask(&mut address, Medium::Address);
        }
        let cookies = wants(Field::Cookies).then(|| cookies::read(head, ""));
        Some(Self { redirect_target: Some(address), cookies, ..Self::default() })
    }

    /// Of the fields that come from the page, and not from one exchange with its server.
    pub(crate) fn digest(&self) -> Option<Digest> {
        let json = match (&self.response_time, &self.cookies) {
            (None, None) => json::write(self),
            _ => json::write(&Self { response_time: None, cookies: None, ..self.clone() }),
        };
        (*self != Self::default()).then(|| Digest::of(json.as_bytes()))
    }

    /// Records the time in milliseconds, if the profile lists it.
    pub(crate) fn set_response_time(&mut self, took: Duration, conduct: &Conduct) {
        if conduct.fields().contains(&Field::ResponseTime) {
            self.response_time = Some(u64::try_from(took.as_millis()).unwrap_or(u64::MAX));
        }
    }

    /// Visits every string that came from the page.
    pub(super) fn edit(&mut self, mut edit: impl FnMut(&mut String, Medium)) {
        let prose = [
            &mut self.title,
            &mut self.description,
            &mut self.snippet,
            &mut self.heading,
            &mut self.text,
            &mut self.main_text,
        ];
        let tags = [&mut self.keywords, &mut self.language, &mut self.robots_meta];
        let geo = self.geo.iter_mut().flat_map(BTreeMap::values_mut);
        prose
            .into_iter()
            .chain(tags)
            .flatten()
            .chain(geo)
            .for_each(|text| edit(text, Medium::Prose));
        let single = [&mut self.canonical, &mut self.imprint_link, &mut self.privacy_link]
            .into_iter()
            .flatten();
        let lists = [&mut self.links, &mut self.internal_links, &mut self.external_links]
            .into_iter()
            .flatten();
        single.chain(lists.flatten()).for_each(|address| edit(address, Medium::Address));
        for image in self.images.iter_mut().flatten() {
            edit(&mut image.url, Medium::Address);
            edit(&mut image.alt, Medium::Prose);
        }
        self.structured_data.iter_mut().flatten().for_each(|json| edit(json, Medium::JsonLd));
        self.html.iter_mut().for_each(|html| edit(html, Medium::Prose));
    }
}
