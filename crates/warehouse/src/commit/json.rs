//! How the records of a commit are stored.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::site::Site;
use crate::error::{Context, Error, Result};

#[derive(Deserialize)]
pub(super) struct Versioned {
    version: u32,
}

/// Reads a record of a commit, unless a newer skep wrote it.
pub(super) fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], path: &Path, supported: u32) -> Result<T> {
    match serde_json::from_slice(bytes) {
        Ok(Versioned { version }) if version > supported => {
            Err(Error::NewerFormat { path: path.into(), found: version, supported })
        }
        _ => serde_json::from_slice(bytes)
            .map_err(|error| Error::Unrecoverable { intent: path.into(), reason: format!("it is damaged: {error}") }),
    }
}

pub(super) fn write_json(site: &Site, path: &Path, value: &impl Serialize) -> Result<()> {
    site.disk.write(path, &to_json(value, path)?)
}

pub(super) fn to_json(value: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(std::io::Error::from).context("write", path)
}

/// A path in JSON: a string, or if it is not UTF-8, an array of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct AnyPath(pub PathBuf);

impl Serialize for AnyPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.serialize_bytes(self.0.as_os_str().as_encoded_bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for AnyPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Spelling {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(Self(match Spelling::deserialize(deserializer)? {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => OsString::from_vec(bytes).into(),
        }))
    }
}
