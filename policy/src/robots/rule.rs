//! A rule as it is kept, and the views in which it counts.

/// One way to choose the rules that count. A URL is allowed only if each view in use allows it, so
/// a further view can never permit what the standard one refuses.
#[derive(Debug, Clone, Copy)]
pub(super) enum View {
    /// The crawler's own groups, or else the `*` groups.
    Standard = 1,
    /// The `*` groups, where they bind a crawler that has its own.
    AnyGroup = 2,
    /// As `Standard`, with repaired rules and without Cloudflare's `Allow: /`. That would win the
    /// tie with the owner's own `Disallow: /`.
    Cautious = 4,
    /// The same for `AnyGroup`.
    CautiousAnyGroup = 8,
    /// The crawler's own groups and those that name it in a list, read cautiously.
    Listed = 16,
}

impl View {
    /// Duty comes before promises, and those before courtesies.
    pub const ALL: [Self; 5] =
        [Self::Standard, Self::AnyGroup, Self::Cautious, Self::CautiousAnyGroup, Self::Listed];

    pub fn is_in(self, views: u8) -> bool {
        views & self as u8 != 0
    }

    /// A set of views that holds this one, or none.
    pub fn when(self, condition: bool) -> u8 {
        if condition { self as u8 } else { 0 }
    }
}

/// What a rule does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Allow,
    Disallow,
    /// A Disallow that lacked its leading slash.
    Unrooted,
    /// A Disallow that was written as a full URL, and counts only for that origin.
    FullUrl,
}

/// An Allow or Disallow line, in eight bytes.
///
/// 24 bits hold any line number and any offset: 2 MiB of UTF-16 are a million characters of nine
/// bytes each at most.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    end: [u8; 3],
    line: [u8; 3],
    pub kind: Kind,
    /// The set of views in which it counts.
    pub views: u8,
}

impl Rule {
    pub fn new(end: usize, line: u32, kind: Kind, views: u8) -> Self {
        let ([end @ .., _], [line @ .., _]) = ((end as u32).to_le_bytes(), line.to_le_bytes());
        Self { end, line, kind, views }
    }

    /// Where its part of the table's text ends, and that of the next rule starts.
    pub fn end(self) -> usize {
        widen(self.end) as usize
    }

    pub fn line(self) -> u32 {
        widen(self.line)
    }

    pub fn allows(self) -> bool {
        self.kind == Kind::Allow
    }

    pub fn is_repaired(self) -> bool {
        matches!(self.kind, Kind::Unrooted | Kind::FullUrl)
    }
}

fn widen([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0])
}
