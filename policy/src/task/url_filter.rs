//! Addresses that are refused for what they are, before any file of the site is consulted.

use url::Url;

use super::Task;
use super::extensions;
use crate::base::host;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source, status_reason};
use crate::request::Kind;

/// Why no crawler of ours may request this URL.
pub(crate) fn invalidity(url: &Url) -> Option<Reason> {
    if !matches!(url.scheme(), "http" | "https") || !host::has_valid_host(url) {
        return Some(Reason::new(Code::InvalidUrl));
    }
    (!url.username().is_empty() || url.password().is_some()).then(|| Reason::new(Code::Userinfo))
}

/// Why the profile skips this task, whatever the site allows. `has_room` says whether the site
/// knows its origin or can take another.
pub(crate) fn limit(task: &Task, has_room: bool, conduct: &Conduct) -> Option<Reason> {
    let beyond = |code: Code, limit: u32| {
        Some(Reason::new(code).quoting(Source::Profile, format!("at most {limit}")))
    };
    let url = task.url();
    if let Some(status) = task.history.ended_by {
        return Some(status_reason(Code::PermanentClientError, status));
    }
    if url.as_str().len() > conduct.max_url_length() as usize {
        return beyond(Code::UrlTooLong, conduct.max_url_length());
    }
    if !has_room {
        return Some(Reason::new(Code::TooManyOrigins));
    }
    match task.kind() {
        Kind::Robots | Kind::Tdmrep => None,
        Kind::Sitemap if !conduct.sitemaps() => Some(Reason::new(Code::SitemapsOff)),
        Kind::Page if names_excluded_type(url, conduct) => Some(Reason::new(Code::ExcludedType)),
        _ if task.depth > conduct.max_depth() => beyond(Code::TooDeep, conduct.max_depth()),
        _ if repeats_a_segment(url, conduct.max_repeats() as usize) => {
            beyond(Code::RepeatingPath, conduct.max_repeats())
        }
        _ => None,
    }
}

fn names_excluded_type(url: &Url, conduct: &Conduct) -> bool {
    let name = url.path().rsplit('/').next().unwrap_or_default();
    if memchr::memchr2(b'.', b'%', name.as_bytes()).is_none() {
        return false;
    }
    let name = name.split(';').next().unwrap_or_default();
    let escaped = || name.rsplit_once("%2E").or_else(|| name.rsplit_once("%2e"));
    let Some((_, extension)) = name.rsplit_once('.').or_else(escaped) else { return false };
    let is_listed = |types: &str| types.split(' ').any(|it| conduct.lists_media_type(it));
    extensions::media_types(extension).is_some_and(|types| !is_listed(types))
}

fn repeats_a_segment(url: &Url, max_repeats: usize) -> bool {
    if url.path().bytes().filter(|&byte| byte == b'/').count() <= max_repeats {
        return false;
    }
    let mut sorted: Vec<&str> =
        url.path().split('/').filter(|segment| !segment.is_empty()).collect();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| a == b).any(|run| run.len() > max_repeats)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_extension_is_found_in_any_case() {
        let profile = crate::profile::Profile::preset("search-index").unwrap();
        for (extension, _) in extensions::KNOWN {
            let url = format!("https://a.example/x.{};v=1?a.html", extension.to_uppercase());
            assert!(names_excluded_type(&url.parse().unwrap(), profile.general()), "{url}");
        }
        for url in [
            "https://a.zip/",
            "https://a.example/a.pdf/",
            "https://a.example/view?f=a.pdf",
            "https://a.example/zip",
        ] {
            assert!(!names_excluded_type(&url.parse().unwrap(), profile.general()), "{url}");
        }
    }
}
