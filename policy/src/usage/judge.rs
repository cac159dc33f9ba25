//! Weighs every signal for one address. The result depends on nothing but the [`Evidence`], so it
//! can be replayed.

use url::Url;

use super::{RobotsUsage, Usage};
use crate::base::{Timestamp, Token};
use crate::profile::{Conduct, Groups, Purpose, Reading, Store};
use crate::reason::{Code, Reason, Source};
use crate::signals::preferences::{PURPOSES, Permission};
use crate::signals::robots_tag::{RobotsTag, least};
use crate::signals::statement::{Statement, UNREAD};
use crate::signals::table::{InRobots, Known, Reader, Signal};
use crate::signals::tdmrep::{Reservation, TdmRep};
use crate::signals::topic::UseLevel;
use crate::signals::{Preferences, scope};

const AI: [Purpose; 2] = [Purpose::AiInput, Purpose::AiTrain];

/// What is known of a control file.
#[derive(Debug)]
pub(crate) enum FileState<'a, T> {
    NotChecked,
    Absent,
    Unreachable,
    Present(&'a T),
}

impl<T> Clone for FileState<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for FileState<'_, T> {}

/// What the body of a response turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Unread,
    /// Its meta tags were looked for.
    Html,
    Image,
    /// A PDF, a text or any other file. As for an image, statements inside it (XMP, IPTC, C2PA) are
    /// not read, nor those of a page that embeds it.
    File,
}

impl Form {
    /// `file_type` is the media type of a body that is no HTML and was loaded all the same.
    pub fn of(html_read: bool, file_type: Option<&str>) -> Self {
        match file_type {
            Some(media_type) if media_type.starts_with("image/") => Self::Image,
            Some(_) => Self::File,
            None if html_read => Self::Html,
            None => Self::Unread,
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::Image | Self::File)
    }
}

/// The reason that says whose refusal is heeded.
pub(crate) fn addressed_to(other: &Token) -> Reason {
    Reason::new(Code::OtherCrawler).quoting(Source::Profile, other.to_string())
}

/// Everything that a judgement rests on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub url: &'a Url,
    pub token: &'a Token,
    pub conduct: &'a Conduct,
    pub robots: FileState<'a, RobotsUsage>,
    pub tdmrep: FileState<'a, TdmRep>,
    /// `None` before the fetch.
    pub statements: Option<&'a [Statement]>,
    pub form: Form,
    pub now: Timestamp,
}

pub(crate) fn judge(evidence: &Evidence<'_>) -> Usage {
    weigh(evidence, Case::decide)
}

/// The statements that keep a crawler with this one purpose from using the whole page. Empty if
/// there are none.
pub(crate) fn refusals(evidence: &Evidence<'_>, purpose: Purpose) -> Vec<Reason> {
    let conduct = &evidence.conduct.for_purpose(purpose);
    let mut grounds = Vec::new();
    let usage = weigh(&Evidence { conduct, ..*evidence }, |case, reservation| {
        grounds
            .extend([&case.barring, &case.other].into_iter().flat_map(|it| it.refusing(purpose)));
        let is_reserved = AI.contains(&purpose) || conduct.reserved() != Store::Full;
        grounds.extend(reservation.ground().filter(|_| is_reserved));
        case.decide(reservation)
    });
    if usage.store == Store::Full && !usage.refused.contains(purpose) {
        return Vec::new();
    }
    let withholds = |reason: &Reason| match reason.code() {
        Code::Noindex | Code::UseImmediate | Code::OtherCrawler => true,
        Code::Noarchive => evidence.form.is_file(),
        Code::Noimageindex => evidence.form == Form::Image,
        _ => grounds.contains(reason),
    };
    let (mut named, rest): (Vec<_>, Vec<_>) = usage.reasons.into_iter().partition(withholds);
    // A misspelt rule has no code that says what it restricts.
    if named.iter().all(|reason| reason.code() == Code::OtherCrawler) {
        named.splice(..0, rest.into_iter().filter(|reason| rank(reason) == 0));
    }
    named.extend(named.is_empty().then(|| Reason::new(Code::PurposeRefused)));
    named
}

/// Calls `decide` unless there is no signal at all.
fn weigh<'a>(
    evidence: &'a Evidence<'a>,
    decide: impl FnOnce(Case<'a>, &Reservation) -> Usage,
) -> Usage {
    let mut usage = Usage::unrestricted();
    let robots = usage.open(evidence.robots, Source::RobotsTxt).filter(|robots| !robots.is_empty());
    let tdmrep = usage.open(evidence.tdmrep, Source::TdmrepJson);
    usage.not_checked.insert_if(evidence.statements.is_none(), Source::Header);
    usage.not_checked.insert_if(evidence.form != Form::Html, Source::Html);
    let statements = evidence.statements.unwrap_or_default();
    if robots.is_none() && tdmrep.is_none() && statements.is_empty() {
        return usage;
    }

    usage.present.insert_if(tdmrep.is_some(), Signal::TdmrepFile);
    let mut case =
        Case { evidence, usage, barring: Preferences::default(), other: Preferences::default() };
    let misplaced = robots.map(|robots| case.weigh_robots(robots)).unwrap_or_default();
    statements.iter().for_each(|statement| case.weigh(statement));
    let from_file = tdmrep.map(|file| file.check(evidence.url));
    let reservation = from_file.unwrap_or_else(|| Reservation::new(evidence.conduct.reading()));
    decide(case, &reservation.with(&misplaced).with(statements))
}

impl Usage {
    fn open<'a, T>(&mut self, file: FileState<'a, T>, source: Source) -> Option<&'a T> {
        self.not_checked.insert_if(matches!(file, FileState::NotChecked), source);
        self.unreachable.insert_if(matches!(file, FileState::Unreachable), source);
        if let FileState::Present(file) = file { Some(file) } else { None }
    }
}

/// A judgement under way.
struct Case<'a> {
    evidence: &'a Evidence<'a>,
    usage: Usage,
    /// Content-Signal and its like, whose refusal of a purpose acts like a Disallow.
    barring: Preferences,
    /// Refusals that only forbid keeping the page for that purpose.
    other: Preferences,
}

impl Case<'_> {
    /// Returns the lines that stand for headers, since a reservation may be among them.
    fn weigh_robots(&mut self, robots: &RobotsUsage) -> Vec<Statement> {
        let Evidence { url, conduct, .. } = *self.evidence;
        let (any_binds, mut misplaced) = (conduct.groups() == Groups::OwnAndAny, Vec::new());
        for (signal, found) in &robots.own {
            self.usage.present.insert_if(true, *signal);
            match found {
                InRobots::Preferences(lines) => drop(self.bar(lines.check(url, any_binds))),
                InRobots::TrainingGroup(group) => self.other.merge(group.check(url)),
                InRobots::Misplaced(lines) => misplaced.extend(lines.check(url, any_binds)),
                InRobots::Terms(reasons) => self.usage.reasons.extend_from_slice(reasons),
            }
        }
        for (other, signal, found) in &robots.heeded {
            self.usage.present.insert_if(true, *signal);
            let refuses = match found {
                InRobots::Preferences(lines) => self.bar(lines.check(url, false).into_refusals()),
                InRobots::Misplaced(lines) => {
                    let statements = lines.check(url, false);
                    misplaced.extend_from_slice(&statements);
                    !statements.is_empty()
                }
                InRobots::TrainingGroup(_) | InRobots::Terms(_) => false,
            };
            self.usage.reasons.extend(refuses.then(|| addressed_to(other)));
        }
        misplaced.iter().for_each(|statement| self.weigh(statement));
        misplaced
    }

    /// Takes in preferences whose refusals act like a Disallow. Returns whether any of them counts.
    fn bar(&mut self, mut preferences: Preferences) -> bool {
        let level = preferences.take_level().filter(|_| self.evidence.conduct.use_levels());
        if let Some((level, reason)) = level {
            self.usage.use_level = least(self.usage.use_level, Some(level));
            for &purpose in level.refuses() {
                preferences.add(purpose, true, reason.recoded(level.code()));
            }
        }
        let counts = !preferences.is_empty();
        self.barring.merge(preferences);
        counts
    }

    fn weigh(&mut self, statement: &Statement) {
        let reading = self.evidence.conduct.reading();
        let (name, value) = (statement.name(), statement.value());
        if name == UNREAD {
            return self.refuse_everything(statement);
        }
        let Some(Known { signal, reader, name: field, is_specified }) = statement.signal() else {
            return;
        };
        self.usage.present.insert_if(true, signal);
        let counts = |reading| is_specified || reading == Reading::Cautious;
        match reader {
            Reader::Preferences(dialect, read) => {
                let stances = read(value, reading);
                let stances = if is_specified { stances } else { stances.as_courtesy(reading) };
                self.bar(dialect.claims(stances, |code| statement.reason(code)));
            }
            Reader::Rules(read) => self.weigh_tags(statement, |token, reading| {
                if counts(reading) { read(value, token, reading) } else { RobotsTag::default() }
            }),
            Reader::Rule if scope::rule_covers(field, value, self.evidence.url) => {
                let rule = RobotsTag::header(field, self.evidence.token, reading);
                self.weigh_tag(statement, |it| if counts(it) { rule } else { RobotsTag::default() })
            }
            Reader::Rule => {}
            Reader::NamedRules => self.weigh_tags(statement, |token, reading| {
                RobotsTag::meta(name, value, token, reading)
            }),
            // Their channels override each other, so `Reservation` weighs them together.
            Reader::TdmReservation | Reader::TdmPolicy => {}
            Reader::Licence | Reader::Terms => {
                self.usage.reasons.push(statement.reason(Code::TermsNotEvaluated))
            }
        }
    }

    /// Weighs a tag for the crawler, and for each other one that it heeds and the tag singles out.
    fn weigh_tags(&mut self, statement: &Statement, read: impl Fn(&Token, Reading) -> RobotsTag) {
        let Evidence { token, conduct, .. } = *self.evidence;
        self.weigh_tag(statement, |reading| read(token, reading));
        if conduct.also_heed().is_empty() {
            return;
        }
        let general = read(&Token::everyone(), conduct.reading()).restrictions();
        for other in conduct.also_heed() {
            if read(other, conduct.reading()).restrictions() != general {
                self.weigh_tag(statement, |reading| read(other, reading).restrictions());
                self.usage.reasons.push(addressed_to(other));
            }
        }
    }

    fn weigh_tag(&mut self, statement: &Statement, read: impl Fn(Reading) -> RobotsTag) {
        let tag = read(self.evidence.conduct.reading());
        if tag == RobotsTag::default() {
            return;
        }
        let strict = read(Reading::Standard);
        let code = |has: fn(&RobotsTag) -> bool, code| {
            has(&tag).then(|| if has(&strict) { code } else { Code::MisspeltRefusal })
        };
        let usage = &mut self.usage;
        let is_past = tag.unavailable_after().is_some_and(|time| time <= self.evidence.now);
        let has_ai_purpose =
            AI.iter().any(|purpose| self.evidence.conduct.purposes().contains(purpose));
        usage.index &= !tag.noindex() && !is_past;
        usage.follow &= !tag.nofollow();
        usage.no_images |= tag.noimageindex() || (tag.noimageai() && has_ai_purpose);
        usage.no_archive |= tag.noarchive();
        usage.max_snippet = least(usage.max_snippet, tag.max_snippet());
        usage.unavailable_after = least(usage.unavailable_after, tag.unavailable_after());

        let restrictions = [
            code(RobotsTag::noindex, Code::Noindex),
            code(|tag| tag.unavailable_after().is_some(), Code::UnavailableAfter),
            code(RobotsTag::nofollow, Code::Nofollow),
            code(|tag| tag.max_snippet() == Some(0), Code::Nosnippet),
            code(|tag| tag.max_snippet() > Some(0), Code::MaxSnippet),
            code(RobotsTag::noimageindex, Code::Noimageindex),
            code(RobotsTag::noimageai, Code::Noimageai),
        ];
        usage.reasons.extend(restrictions.into_iter().flatten().map(|code| statement.reason(code)));
        for (purpose, implied) in
            AI.into_iter().zip([tag.implies_no_input, tag.implies_no_training])
        {
            // Bing defines `noarchive` as a refusal of both uses.
            let refusals = [
                code(RobotsTag::noai, Code::Noai),
                code(RobotsTag::noarchive, Code::Noarchive),
                code(RobotsTag::noimageai, Code::Noimageai)
                    .filter(|_| self.evidence.form == Form::Image),
            ];
            for code in
                refusals.into_iter().flatten().chain(implied.then_some(Code::ImpliedRefusal))
            {
                self.other.add(purpose, true, statement.reason(code));
            }
        }
        let of_training = [
            code(|tag| tag.noml, Code::Noml),
            code(|tag| tag.disallows_training, Code::AiTrainingNo),
        ];
        for code in of_training.into_iter().flatten() {
            self.other.add(Purpose::AiTrain, true, statement.reason(code));
        }
        if strict.allows_training {
            self.other.add(Purpose::AiTrain, false, statement.reason(Code::AiTrainingYes));
        }
    }

    fn refuse_everything(&mut self, statement: &Statement) {
        (self.usage.index, self.usage.follow, self.usage.max_snippet) = (false, false, Some(0));
        self.usage.tdm_reserved = true;
        PURPOSES.into_iter().for_each(|purpose| {
            self.other.add(purpose, true, statement.reason(Code::TooManySignals))
        });
    }

    fn decide(self, reservation: &Reservation) -> Usage {
        let Self { evidence: Evidence { conduct, form, .. }, mut usage, barring: mut all, other } =
            self;
        let refused = |by: &Preferences| {
            conduct.purposes().iter().copied().find(|&p| by.permission(p).is_refused())
        };
        if refused(&all).is_some() {
            (usage.index, usage.follow) = (false, false);
        }
        // This level binds a profile without purposes too.
        usage.index &= usage.use_level != Some(UseLevel::Immediate);
        all.merge(other);
        let refused_purpose = refused(&all);
        usage.purpose_refused = refused_purpose.is_some();

        // A reservation covers all mining, but `usage.reserved` says what follows from it.
        if let Some(ground) = reservation.ground() {
            usage.tdm_reserved = true;
            usage.tdm_policy = reservation.policy().map(Into::into);
            usage.store = conduct.reserved();
            AI.into_iter().for_each(|purpose| all.add(purpose, true, ground.clone()));
        }
        // A file has no title and description apart from its bytes, and those are a copy.
        let is_withheld = usage.store != Store::Full
            || usage.no_archive
            || (*form == Form::Image && usage.no_images);
        if usage.purpose_refused || !usage.index || (form.is_file() && is_withheld) {
            usage.store = Store::None;
        }

        let mut reasons = Vec::new();
        if !all.is_empty() {
            for purpose in PURPOSES {
                usage.granted.insert_if(all.permission(purpose) == Permission::Granted, purpose);
                usage.refused.insert_if(all.permission(purpose) == Permission::Refused, purpose);
            }
            reasons = all.reasons();
        }
        let purpose = refused_purpose
            .map(|p| Reason::new(Code::PurposeRefused).quoting(Source::Profile, p.as_str()));
        for reason in usage.reasons.drain(..).chain(reservation.reasons()).chain(purpose) {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons.sort_by_key(rank);
        usage.reasons = reasons;
        usage
    }
}

/// Restrictions come first, then what follows from them, then grants and notes, then the losers.
fn rank(reason: &Reason) -> u8 {
    match reason.code() {
        _ if reason.is_overruled() => 4,
        Code::TermsNotEvaluated => 3,
        Code::ContentSignalYes
        | Code::ContentUsageYes
        | Code::TrainingGroupYes
        | Code::AiTrainingYes
        | Code::TdmNotReserved => 2,
        Code::PurposeRefused => 1,
        _ => 0,
    }
}
