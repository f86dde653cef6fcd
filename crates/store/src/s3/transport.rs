//! The one way out to the network. It repeats what fails for a passing reason, and puts the rest into words.
//!
//! A response is taken whole before it is handed on, so a connection that drops within the body is survived too.
//! Every request that skep makes may be repeated: see [`Object::put_if`](super::Object::put_if) for the hard case.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::response::Parts;
use http::{Method, StatusCode};
use jiff::Timestamp;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use super::failure::{Failure, PRECONDITION, causes};
use crate::settings::Settings;

/// How long a server may be silent.
const PATIENCE: Duration = Duration::from_secs(20);
/// The same while it joins or copies parts.
const PATIENCE_FOR_WORK: Duration = Duration::from_secs(300);
/// The slowest upload that is waited for, in bytes a second.
const MIN_SPEED: u64 = 32 << 10;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The attempts where the server has never answered, or the last request has just run out of them.
const FEW_ATTEMPTS: u32 = 3;

/// What is known of the way to one bucket.
pub(super) struct Link {
    pub bucket: String,
    pub settings: Arc<Settings>,
    /// The endpoint and the credentials, by where they were given.
    pub endpoint: String,
    pub credentials: String,
    pub attempts: u32,
    pub health: Health,
}

#[derive(Default)]
pub(super) struct Health {
    has_answered: AtomicBool,
    is_down: AtomicBool,
    /// How many seconds the server's clock is ahead of ours.
    skew: AtomicI64,
}

impl Link {
    /// The server's time, in seconds from 1970.
    pub fn now(&self) -> i64 {
        Timestamp::now().as_second() + self.health.skew.load(Relaxed)
    }

    fn heard(&self, response: &Parts) {
        self.health.has_answered.store(true, Relaxed);
        let date = response.headers.get(http::header::DATE).map(|date| date.as_bytes());
        if let Some(Ok(date)) = date.map(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date)) {
            self.health.skew.store(date.as_second() - Timestamp::now().as_second(), Relaxed);
        }
    }

    fn refusal(&self, response: &Parts, Refusal { code, message }: Refusal) -> Failure {
        let Self { bucket, endpoint, credentials, .. } = self;
        let region = response.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        let (kind, text) = match (response.status.as_u16(), code.as_str(), region) {
            (_, "NoSuchBucket", _) => (ErrorKind::Other, format!("the bucket `{bucket}` does not exist at {endpoint}")),
            (_, "NoSuchUpload", _) => (ErrorKind::NotFound, "its upload has been aborted".into()),
            (404, "NoSuchKey" | "", _) => (ErrorKind::NotFound, "there is no such object or folder".into()),
            (412, ..) => (ErrorKind::Other, "it was replaced meanwhile\nhelp: run the statement again".into()),
            (301, _, Some(region)) | (400, "AuthorizationHeaderMalformed", Some(region)) => (
                ErrorKind::Other,
                format!("the bucket `{bucket}` is in {region}\nhelp: set AWS_REGION or fs.s3a.endpoint.region to that"),
            ),
            (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "ExpiredToken", _) => {
                let fault = match code.as_str() {
                    "InvalidAccessKeyId" => "does not know the access key",
                    "SignatureDoesNotMatch" => "refuses the secret key",
                    _ => "refuses the session token",
                };
                (ErrorKind::PermissionDenied, format!("S3 {fault} ({code})\nhelp: check {credentials}"))
            }
            (403, "AccessDenied" | "", _) => (
                ErrorKind::PermissionDenied,
                format!("access to the bucket `{bucket}` is denied\nhelp: check the rights of {credentials}"),
            ),
            _ => {
                let detail = if code.is_empty() { String::new() } else { format!(", {code}: {message:.300}") };
                (ErrorKind::Other, format!("{endpoint} answers {}{}", response.status, self.settings.mask(&detail)))
            }
        };
        let code = if response.status == StatusCode::PRECONDITION_FAILED { PRECONDITION.into() } else { code };
        Failure { kind, code, message: text }
    }

    fn silence(&self, error: &HttpError, host: &str) -> Failure {
        let cause = causes(error).last().map(ToString::to_string).unwrap_or_default().replace(host, "its host");
        Failure::other(format!(
            "cannot reach {}: {cause}\nhelp: check that address with its scheme, and the network",
            self.endpoint
        ))
    }
}

/// The body of an error. Its other fields repeat the request, with the access key.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Refusal {
    code: String,
    message: String,
}

#[derive(Clone)]
pub(super) struct Connector(pub Arc<Link>);

impl std::fmt::Debug for Connector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Connector").field(&self.0.bucket).finish()
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport { client: ReqwestConnector::default().connect(options)?, link: self.clone() }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    link: Connector,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Connector(link) = &self.link;
        let (mut attempt, mut pause) = (1, FIRST_PAUSE);
        loop {
            let (failure, attempts) = match self.attempt(request.clone()).await {
                Ok(response) => return Ok(response),
                Err(failed) => failed,
            };
            if attempt >= attempts.min(if link.health.is_down.load(Relaxed) { FEW_ATTEMPTS } else { link.attempts }) {
                link.health.is_down.fetch_or(attempts > FEW_ATTEMPTS, Relaxed);
                return Err(HttpError::new(HttpErrorKind::Unknown, failure));
            }
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            (attempt, pause) = (attempt + 1, (pause * 2).min(LONGEST_PAUSE));
        }
    }
}

impl Transport {
    /// A failure comes with the number of attempts that it is worth.
    async fn attempt(&self, request: HttpRequest) -> Result<HttpResponse, (Failure, u32)> {
        let Connector(link) = &self.link;
        let host = request.uri().host().unwrap_or("localhost").to_owned();
        // These can fail after the server has said 200.
        let is_work = request.method() == Method::POST || request.headers().contains_key("x-amz-copy-source");
        let patience = if is_work { PATIENCE_FOR_WORK } else { PATIENCE };
        let (response, body) = self.exchange(request, patience).await.map_err(|error| {
            let attempts = match error.kind() {
                _ if link.health.has_answered.load(Relaxed) => u32::MAX,
                HttpErrorKind::Timeout => 1,
                HttpErrorKind::Connect => FEW_ATTEMPTS,
                _ => u32::MAX,
            };
            (link.silence(&error, &host), attempts)
        })?;
        link.heard(&response);
        let is_success = response.status.is_success();
        let parse = || quick_xml::de::from_reader(&body[..]).unwrap_or_default();
        let refusal: Refusal = if is_work || !is_success { parse() } else { Refusal::default() };
        let is_passing = match response.status.as_u16() {
            200..300 => !refusal.code.is_empty(),
            408 | 429 | 500 | 502..=504 => true,
            _ => ["RequestTimeout", "ConditionalRequestConflict", "OperationAborted"].contains(&refusal.code.as_str()),
        };
        link.health.is_down.fetch_and(is_passing, Relaxed);
        if is_success && !is_passing {
            return Ok(HttpResponse::from_parts(response, body.into()));
        }
        Err((link.refusal(&response, refusal), if is_passing { u32::MAX } else { 1 }))
    }

    async fn exchange(&self, request: HttpRequest, patience: Duration) -> Result<(Parts, Bytes), HttpError> {
        let silent = |_| HttpError::new(HttpErrorKind::Timeout, Failure::other("it does not answer".into()));
        let sending = Duration::from_secs(request.body().content_length() as u64 / MIN_SPEED);
        let (response, body) =
            timeout(patience + sending, self.client.execute(request)).await.map_err(silent)??.into_parts();
        let (mut stream, mut chunks) = (body.bytes_stream(), Vec::new());
        while let Some(chunk) = timeout(patience, stream.next()).await.map_err(silent)? {
            chunks.push(chunk?);
        }
        Ok((response, chunks.concat().into()))
    }
}
