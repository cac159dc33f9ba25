//! Reading a profile file, with errors that name the key and its line.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::bounds::{Bounds, Entry};
use super::value::Value;
use super::{Conduct, FORMAT, Identity, Operator, PRESETS, Profile, UNSTATED};
use crate::base::{Error, ErrorKind, host};

const MAX_BYTES: usize = 1 << 20;

/// A text that we wrote holds the entries of `scope.exclude_file` too.
const MAX_WRITTEN_BYTES: usize = 16 << 20;

pub(super) const SCOPE_KEYS: &[(&str, &str)] =
    &[("scope.exclude", ""), ("scope.exclude_file", ""), ("scope.tlds", "")];

/// Who wrote the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Typed,
    Remembered,
    Logged,
}

/// One `key = value`, with the key in its dotted form.
struct Setting<'a> {
    key: String,
    value: &'a Spanned<DeValue<'a>>,
    text: &'a str,
}

impl Setting<'_> {
    fn error(&self, objection: impl std::fmt::Display) -> Error {
        Error::at_line(
            line_at(self.text, self.value.span().start),
            format!("`{}` {objection}", self.key.escape_debug()),
        )
    }

    fn read<T: Value>(&self) -> Result<T, Error> {
        T::read(self.value.get_ref()).map_err(|objection| self.error(objection))
    }

    fn unknown(&self) -> Error {
        let name = |key: &str| key.rsplit('.').next().unwrap_or_default().replace('-', "_");
        let section = self.key.split('.').next().unwrap_or_default();
        let keys = || {
            let sections = [Conduct::KEYS, Identity::KEYS, Operator::KEYS, SCOPE_KEYS];
            sections.into_iter().flatten().map(|key| key.0)
        };
        let mut near: Vec<&str> =
            keys().filter(|key| *key != self.key && name(key) == name(&self.key)).collect();
        if near.is_empty() {
            near = keys()
                .filter(|key| *key != self.key && key.split('.').next() == Some(section))
                .collect();
        }
        let hint = if near.is_empty() {
            String::new()
        } else {
            format!("; did you mean {}?", near.join(", "))
        };
        self.error(format_args!("is not a key here{hint}"))
    }

    fn bound(&self, bounds: &mut Bounds, origin: Origin) -> Result<(), Error> {
        let result = match &*self.key {
            "scope.exclude" => {
                let texts: Vec<String> = self.read()?;
                let entries: Result<_, _> = texts.iter().map(|text| Entry::parse(text)).collect();
                entries.and_then(|entries| bounds.exclude(entries))
            }
            "scope.exclude_file" => {
                bounds.unread_file = Some(self.read::<String>()?).filter(|name| !name.is_empty());
                Ok(())
            }
            "scope.tlds" => {
                let tlds: Vec<String> = self.read()?;
                tlds.iter().try_for_each(|tld| bounds.stay_within(tld, origin == Origin::Typed))
            }
            _ => return Err(self.unknown()),
        };
        result.map_err(|objection| self.error(objection))
    }

    fn apply_to(&self, conduct: &mut Conduct) -> Result<(), Error> {
        if !conduct
            .set(&self.key, self.value.get_ref())
            .map_err(|objection| self.error(objection))?
        {
            return Err(self.unknown());
        }
        conduct.objection(&self.key).map_or(Ok(()), |objection| Err(self.error(objection)))
    }
}

pub(super) fn parse(file: &[u8], origin: Origin) -> Result<Profile, Error> {
    if file.len() > if origin == Origin::Typed { MAX_BYTES } else { MAX_WRITTEN_BYTES } {
        return Err(Error::new("a profile may have at most 1 MiB"));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
        return Err(Error::at_line(
            line_at(&text, offset),
            "this is not UTF-8; save the file as UTF-8",
        ));
    }
    // TOML knows LF and CRLF, but not a lone CR.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let table = parse_table(&text)?;
    let settings = settings(table.get_ref(), &text)?;
    let find = |key: &str| settings.iter().find(|setting| setting.key == key);
    if let Some(format) = find("format")
        && format.read::<u32>()? != FORMAT
    {
        let error =
            format.error(format_args!("must be {FORMAT}; a higher one needs a newer Knigge"));
        let is_later = format.read::<u32>()? > FORMAT;
        return Err(if is_later { error.with_kind(ErrorKind::LaterRelease) } else { error });
    }
    let mut profile = match find("extends") {
        Some(name) => Profile::preset(&name.read::<String>()?)
            .map_err(|e| name.error(format_args!("is wrong: {e}")))?,
        None => Profile::preset(PRESETS[0].0)?,
    };
    if origin == Origin::Logged {
        profile = Profile::starting_from(profile.preset, UNSTATED)?;
        let keys = Conduct::KEYS.iter().map(|key| key.0);
        profile.unstated = keys.filter(|key| find(key).is_none()).collect();
    }
    apply_settings(&mut profile, &settings, origin)?;
    Ok(profile)
}

pub(super) fn apply(profile: &mut Profile, text: &str) -> Result<(), Error> {
    apply_settings(profile, &settings(parse_table(text)?.get_ref(), text)?, Origin::Typed)
}

pub(super) fn with_identity(mut profile: Profile, key: &str, text: &str) -> Result<Profile, Error> {
    let objection = match profile.identity.set(key, &DeValue::String(text.into())) {
        Ok(_) if text.trim().is_empty() => Some(format!("`{key}` must not be empty")),
        Ok(_) => [key, "identity.user_agent"].iter().find_map(|key| {
            profile.identity.objection(key).map(|objection| format!("`{key}` {objection}"))
        }),
        Err(objection) => Some(objection),
    };
    objection.map_or(Ok(profile), |objection| Err(Error::new(objection)))
}

fn apply_settings(
    profile: &mut Profile,
    settings: &[Setting<'_>],
    origin: Origin,
) -> Result<(), Error> {
    for setting in
        settings.iter().filter(|setting| !matches!(&*setting.key, "format" | "extends" | "hosts"))
    {
        let (key, value) = (&setting.key, setting.value.get_ref());
        let is_detail = profile
            .identity
            .set(key, value)
            .map_err(|objection| setting.error(objection))?
            || profile.operator.set(key, value).map_err(|objection| setting.error(objection))?;
        if key.starts_with("scope.") {
            setting.bound(Arc::make_mut(&mut profile.bounds), origin)?;
        } else if !is_detail {
            setting.apply_to(&mut profile.general)?;
        }
    }
    // These come last, since they depend on values that may stand later in the file.
    for setting in settings {
        if let Some(objection) = profile.identity.objection(&setting.key) {
            return Err(setting.error(objection));
        }
        if setting.key == "hosts" {
            let misshapen =
                || setting.error("must be written as [[hosts]], with a list of `names` under it");
            for entry in setting.value.get_ref().as_array().ok_or_else(misshapen)?.iter() {
                let entry = self::settings(
                    entry.get_ref().as_table().ok_or_else(misshapen)?,
                    setting.text,
                )?;
                let names =
                    entry.iter().find(|setting| setting.key == "names").ok_or_else(misshapen)?;
                add_hosts(profile, names, &entry, origin)?;
            }
        }
    }
    Ok(())
}

fn add_hosts(
    profile: &mut Profile,
    names: &Setting<'_>,
    entry: &[Setting<'_>],
    origin: Origin,
) -> Result<(), Error> {
    let mut conduct = profile.general.clone();
    let mut is_partner = false;
    for setting in entry {
        match &*setting.key {
            "names" => {}
            "partner" => is_partner = setting.read()?,
            _ => setting.apply_to(&mut conduct)?,
        }
    }
    if is_partner && !entry.iter().any(|setting| setting.key == "budget.pages_per_visit") {
        conduct.make_partner();
    }
    let conduct = Arc::new(conduct);
    let listed: Vec<String> = names.read()?;
    if listed.is_empty() {
        return Err(names.error("must list at least one hostname"));
    }
    for name in listed {
        let (wildcard, bare) =
            name.strip_prefix("*.").map_or(("", &*name), |parent| ("*.", parent));
        let hostname = host::parse_hostname(bare)
            .map_err(|error| names.error(format_args!("is wrong: {error}")))?;
        if origin == Origin::Typed && !wildcard.is_empty() && host::is_registry(&hostname) {
            return Err(
                names.error(format_args!("cannot list {name:?}, which spans many owners' sites"))
            );
        }
        if profile.hosts.insert(format!("{wildcard}{hostname}"), conduct.clone()).is_some() {
            return Err(names.error(format_args!("lists {name:?} a second time")));
        }
    }
    Ok(())
}

fn parse_table(text: &str) -> Result<Spanned<DeTable<'_>>, Error> {
    DeTable::parse(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        let source: String = text
            .lines()
            .nth(line as usize - 1)
            .unwrap_or_default()
            .trim()
            .chars()
            .take(80)
            .collect();
        Error::at_line(line, format!("this is not TOML: {}, in {source:?}", error.message()))
    })
}

/// Flattens sections into dotted keys in lower case, in the order of the file.
fn settings<'a>(table: &'a DeTable<'a>, text: &'a str) -> Result<Vec<Setting<'a>>, Error> {
    let mut settings = Vec::new();
    for (name, value) in table {
        let name = name.get_ref().to_ascii_lowercase();
        match value.get_ref().as_table().filter(|_| name != "hosts") {
            Some(section) => settings.extend(section.iter().map(|(key, value)| Setting {
                key: format!("{name}.{}", key.get_ref().to_ascii_lowercase()),
                value,
                text,
            })),
            None => settings.push(Setting { key: name, value, text }),
        }
    }
    settings.sort_by_key(|setting| setting.value.span().start);
    let mut seen = std::collections::BTreeSet::new();
    match settings.iter().find(|setting| !seen.insert(&setting.key)) {
        Some(repeat) => Err(repeat.error("is set a second time")),
        None => Ok(settings),
    }
}

fn line_at(text: &str, offset: usize) -> u32 {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32 + 1
}
