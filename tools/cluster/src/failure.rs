//! Carries a task's message to the driver unchanged. Ballista escapes it and wraps it in several of its own.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use datafusion::error::DataFusionError;

const START: &str = "skep(";
const END: char = ')';

pub(crate) fn wrap(message: &str) -> DataFusionError {
    DataFusionError::Execution(format!("{START}{}{END}", URL_SAFE_NO_PAD.encode(message)))
}

/// The message that was wrapped, if one is in `text`.
pub(crate) fn unwrap(text: &str) -> Option<String> {
    let (encoded, _) = text.split_once(START)?.1.split_once(END)?;
    String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}
