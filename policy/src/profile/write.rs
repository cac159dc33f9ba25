//! Writing a profile: complete and canonical for the log, or commented for a person.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::{Bounds, Conduct, FORMAT, Identity, Operator, Profile, find_preset};
use crate::base::Digest;

const SCOPE_EXAMPLE: &str = "
# Hosts and addresses to leave out, also from a file beside this one, and domains to stay within.
# [scope]
# exclude = [\"a.example\", \"*.a.example\", \"b.example/shop/\", \"/*?print=\"]
# exclude_file = \"excluded.txt\"
# tlds = [\"de\", \"at\"]
";

const HOSTS_EXAMPLE: &str = "
# Any value above, except the identity, the operator and the scope, can differ for listed hosts.
# [[hosts]]
# names = [\"partner.example\", \"*.partner.example\"]
# partner = true
# pace.gap = \"1s\"
";

impl Profile {
    /// The profile as a file to edit, with a comment on every key.
    pub fn to_commented(&self) -> String {
        let mut text = format!(
            "# A Knigge profile: one bot's identity, and everything that it promises to site \
             owners.\n# \"promised\" marks what the bot behind this preset promises in public. \
             Other values are Knigge's defaults.\nformat = {FORMAT}\nextends = {:?}\n",
            self.preset
        );
        let preset = find_preset(self.preset).map_or("", |preset| preset.1);
        let mut current = "";
        for (key, meaning, value) in self.settings() {
            let (section, name) = key.split_once('.').unwrap_or_default();
            if std::mem::replace(&mut current, section) != section {
                let _ = write!(text, "\n[{section}]\n");
            }
            let is_promised = preset.contains(&format!("\n{key} = {value} # promised"));
            let mark = if is_promised { " # promised" } else { "" };
            let _ = writeln!(text, "{}\n{name} = {value}{mark}", as_comment(meaning));
        }
        text.push_str(SCOPE_EXAMPLE);
        let _ = write!(text, "{}{HOSTS_EXAMPLE}", self.bounds);
        let _ = self.write_hosts(&mut text);
        text
    }

    /// `knigge-profile-` and 16 hex digits, which change with anything that the bot's public page
    /// states. They tell nothing of which hosts are listed or excluded.
    #[doc(hidden)]
    pub fn page_mark(&self) -> String {
        let public = Self {
            identity: self.identity.public(),
            hosts: BTreeMap::new(),
            ..self.with_bounds(Bounds::default())
        };
        let differs = |conduct: &&Conduct| **conduct != self.general;
        let listed = self.hosts().map(|host| host.1).filter(differs);
        let mut listed =
            Vec::from_iter(listed.map(|it| toml::Value::from(it.values()).to_string()));
        listed.sort();
        let text =
            format!("{public}{}\n{}", Vec::from_iter(self.tlds()).join(" "), listed.concat());
        format!("knigge-profile-{}", Digest::of(text.as_bytes()).start::<8>())
    }

    fn settings(&self) -> impl Iterator<Item = (&'static str, &'static str, toml::Value)> {
        let keys = [Identity::KEYS, Operator::KEYS, Conduct::KEYS].into_iter().flatten();
        let values = [self.identity.values(), self.operator.values(), self.general.values()]
            .into_iter()
            .flatten();
        keys.zip(values).map(|(&(key, meaning), value)| (key, meaning, value))
    }

    /// Hosts with equal conduct share an entry, so that a long list of partners stays as short as
    /// it was written.
    fn write_hosts(&self, out: &mut impl Write) -> fmt::Result {
        let general = self.general.values();
        let mut entries: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for (name, conduct) in self.hosts() {
            let mut differences = String::new();
            for (((key, _), value), general) in
                Conduct::KEYS.iter().zip(conduct.values()).zip(&general)
            {
                if value != *general {
                    writeln!(differences, "{key} = {value}")?;
                }
            }
            entries.entry(differences).or_default().push(name);
        }
        entries.iter().try_for_each(|(differences, names)| {
            write!(out, "\n[[hosts]]\nnames = {names:?}\n{differences}")
        })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}\nextends = {:?}", self.preset)?;
        for (key, _, value) in self.settings().filter(|setting| setting.2.as_str() != Some("")) {
            writeln!(f, "{key} = {value}")?;
        }
        write!(f, "{}", self.bounds)?;
        self.write_hosts(f)
    }
}

fn as_comment(text: &str) -> String {
    let mut comment = String::from("#");
    let mut line_start = 0;
    for word in text.split(' ') {
        if comment.len() - line_start + word.len() >= 110 {
            line_start = comment.len() + 1;
            comment.push_str("\n#");
        }
        comment.push(' ');
        comment.push_str(word);
    }
    comment
}
