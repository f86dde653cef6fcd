//! Hadoop's `fs.s3a.*` keys and the AWS variables.

use std::collections::BTreeMap;

const PREFIX: &str = "fs.s3a.";

/// Whether the value of this setting or variable must never be shown or stored.
pub fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', ".");
    let words = ["key", "secret", "token", "password"];
    (name.contains("fs.s3") || name.contains("aws.")) && words.iter().any(|word| name.contains(word))
}

/// Keys and variables by their full names.
pub(crate) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn new(settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let keys = settings.into_iter().filter(|(key, _)| key.as_ref().starts_with(PREFIX));
        let keys = keys.map(|(key, value)| (key.as_ref().to_owned(), value.as_ref().trim().to_owned()));
        let variables = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_"));
        let variables =
            variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self(keys.chain(variables).filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
