//! Hadoop's `fs.s3a.*` keys and the AWS variables, and how to keep their values out of sight.

use std::collections::BTreeMap;

const PREFIX: &str = "fs.s3a.";

/// A shorter value would be found in text that has nothing to do with it.
const MIN_MASKED_BYTES: usize = 8;

const SECRET_VARIABLES: [&str; 6] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
];
/// How the keys of Hadoop's three clients for S3 end.
const SECRET_ENDINGS: [&str; 6] = [".key", ".token", ".password", ".endpoint", "accesskeyid", "secretaccesskey"];

/// Whether the value of this setting or variable must never be shown or stored.
pub fn is_secret(name: &str) -> bool {
    let name = name.rsplit(':').next().unwrap_or(name).to_ascii_lowercase();
    SECRET_VARIABLES.iter().any(|variable| variable.eq_ignore_ascii_case(&name))
        || name.contains("fs.s3") && SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Keys and variables by their full names.
#[derive(PartialEq, Eq)]
pub(crate) struct Settings(BTreeMap<String, String>);

/// A value, and the key or variable that gave it.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    pub name: &'a str,
    pub value: &'a str,
}

impl Settings {
    pub fn new(settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let keys = settings.into_iter().filter(|(key, _)| key.as_ref().starts_with(PREFIX));
        let keys = keys.map(|(key, value)| (key.as_ref().to_owned(), value.as_ref().trim().to_owned()));
        let variables = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_"));
        let variables =
            variables.filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.trim().into())));
        Self(keys.chain(variables).filter(|(_, value): &(String, String)| !value.is_empty()).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// `fs.s3a.bucket.BUCKET.KEY`, or else `fs.s3a.KEY`.
    pub fn key(&self, bucket: &str, key: &str) -> Option<Given<'_>> {
        self.variable(&[&format!("{PREFIX}bucket.{bucket}.{key}"), &format!("{PREFIX}{key}")])
    }

    /// The first of these that is set.
    pub fn variable(&self, names: &[&str]) -> Option<Given<'_>> {
        names.iter().find_map(|&name| self.0.get_key_value(name)).map(|(name, value)| Given { name, value })
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (_, value) in self.0.iter().filter(|(name, value)| is_secret(name) && value.len() >= MIN_MASKED_BYTES) {
            text = text.replace(value, &"*".repeat(value.len()));
        }
        mask_logins(&mut text);
        mask_assignments(&mut text);
        text
    }
}

/// Old scripts write `s3a://KEY:SECRET@bucket`, and the secret may have slashes in it.
fn mask_logins(text: &mut String) {
    let lower = text.to_ascii_lowercase();
    for (start, scheme) in ["s3://", "s3a://", "s3n://"].iter().flat_map(|scheme| lower.match_indices(scheme)) {
        let start = start + scheme.len();
        let url = lower[start..].split(|c: char| c.is_whitespace() || c == '\'' || c == '"').next().unwrap_or_default();
        let has_login = url.split('/').next().is_some_and(|authority| authority.contains([':', '@']));
        if let Some(length) = url.find('@').filter(|_| has_login) {
            text.replace_range(start..start + length, &"*".repeat(length));
        }
    }
}

/// A statement shows its value before that has become a setting: `SET key=value`, or `'key'='value'`.
fn mask_assignments(text: &mut String) {
    let is_quote = |c: char| c == '\'' || c == '"';
    let value = |(sign, _): (usize, &str)| {
        let (before, after) = (text[..sign].trim_end().trim_end_matches(is_quote), text[sign + 1..].trim_start());
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).next()?;
        let start = Some(text.len() - after.len()).filter(|_| is_secret(name))?;
        let quote = after.chars().next().filter(|&c| is_quote(c));
        Some(quote.and_then(|quote| after[1..].find(quote)).map_or(start..text.len(), |end| start + 1..start + 1 + end))
    };
    for range in text.match_indices('=').filter_map(value).collect::<Vec<_>>() {
        text.replace_range(range.clone(), &"*".repeat(range.len()));
    }
}
