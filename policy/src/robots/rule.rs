//! A rule as it is kept, and the views in which it counts.

use std::cmp::Reverse;
use std::ops::Range;

/// One way to choose the rules that count. A URL is allowed only if each view in use allows it, so a further view can
/// never permit what the standard one refuses.
#[derive(Debug, Clone, Copy)]
pub(super) enum View {
    /// The crawler's own groups, or else the `*` groups.
    Standard = 1,
    /// The `*` groups, where they bind a crawler that has its own.
    AnyGroup = 2,
    /// As `Standard`, with repaired rules and without Cloudflare's `Allow: /`.
    Cautious = 4,
    /// The same for `AnyGroup`.
    CautiousAnyGroup = 8,
    /// The crawler's own groups and those that name it in a list, read cautiously.
    Listed = 16,
}

impl View {
    /// Promises come before courtesies.
    pub const FURTHER: [Self; 4] = [Self::AnyGroup, Self::Cautious, Self::CautiousAnyGroup, Self::Listed];

    pub fn is_in(self, views: u8) -> bool {
        views & self as u8 != 0
    }

    /// A set of views that holds this one, or none.
    pub fn when(self, condition: bool) -> u8 {
        if condition { self as u8 } else { 0 }
    }
}

/// What a rule does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Allow,
    Disallow,
    /// A Disallow that lacked its leading slash.
    Unrooted,
    /// A Disallow that was written as a full URL, and counts only for that origin.
    FullUrl,
}

/// An Allow or Disallow line.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    /// Where its pattern lies in the table's text.
    pub start: u32,
    pub end: u32,
    pub line: u32,
    pub kind: Kind,
    pub views: u8,
}

impl Rule {
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn line(self) -> u32 {
        self.line
    }

    pub fn allows(self) -> bool {
        self.kind == Kind::Allow
    }

    pub fn is_repaired(self) -> bool {
        matches!(self.kind, Kind::Unrooted | Kind::FullUrl)
    }

    /// The most octets win, then Allow (RFC 9309 2.2.2). Of equal rules the first is quoted.
    pub fn outranks(self, other: Self) -> bool {
        let rank = |rule: Self| (rule.end - rule.start, rule.allows(), Reverse(rule.line));
        rank(self) > rank(other)
    }
}
