//! From the settings to a client for one bucket.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use http::Method;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody};
use object_store::{ClientOptions, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Semaphore;
use url::Url;

use super::failure::failed;
use super::transport::{Connector, Link};
use crate::settings::{Given, Settings};

const DEFAULT_REGION: &str = "us-east-1";
const DEFAULT_ATTEMPTS: u32 = 10;
/// How many ranges are fetched at a time.
const DOWNLOADS: usize = 32;
/// How many bytes may be on their way up. Writers wait for the rest.
pub(super) const UPLOAD_BYTES: u32 = 64 << 20;

/// Unless one of these sets of variables is complete, `object_store` asks the instance metadata service for a role.
const ROLE_SOURCES: [&[&str]; 3] = [
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) struct Bucket {
    pub(super) client: AmazonS3,
    pub(super) link: Arc<Link>,
    pub(super) downloads: Semaphore,
    pub(super) uploads: Arc<Semaphore>,
    /// Whether the server has been seen to refuse a write whose condition did not hold.
    pub(super) heeds_conditions: AtomicBool,
    http: HttpClient,
    url: String,
    /// `None` if requests are not signed.
    region: Option<String>,
}

/// The settings as one bucket sees them.
struct Choices<'a> {
    bucket: &'a str,
    settings: &'a Settings,
}

impl Bucket {
    /// Contacts nobody.
    pub fn connect(name: &str, settings: &Arc<Settings>) -> io::Result<Self> {
        let choices = Choices { bucket: name, settings };
        let region = choices.region()?;
        let (url, endpoint) = choices.url(region)?;
        let (builder, credentials) = choices.credentials()?;
        let is_signed = builder.get_config_value(&AmazonS3ConfigKey::SkipSignature).is_none_or(|skips| skips != "true");
        let attempts = choices.key("attempts.maximum").map_or(Ok(DEFAULT_ATTEMPTS), |given| {
            given.value.parse().map_err(|_| invalid(format!("{} must be a number", given.name)))
        })?;
        let (bucket, settings, health) = (name.to_owned(), settings.clone(), Default::default());
        let connector = Connector(Arc::new(Link { bucket, settings, endpoint, credentials, attempts, health }));
        let options = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
        let http = connector.connect(&options).map_err(failed)?;
        let builder = (choices.encryption(builder)?.with_bucket_name(name).with_region(region))
            // This makes the endpoint the bucket's own URL, in whichever style.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(&url)
            .with_client_options(options)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_http_connector(Shared(http.clone()));
        Ok(Self {
            client: builder.build().map_err(failed)?,
            link: connector.0,
            downloads: Semaphore::new(DOWNLOADS),
            uploads: Arc::new(Semaphore::new(UPLOAD_BYTES as usize)),
            heeds_conditions: AtomicBool::new(false),
            http,
            url,
            region: is_signed.then(|| region.into()),
        })
    }

    /// Sends a request without a body, and returns the response's.
    pub(super) async fn request(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        headers: &[(&str, &str)],
    ) -> io::Result<Bytes> {
        let query: Vec<_> =
            query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED))).collect();
        let (slash, mark) = (if key.is_empty() { "" } else { "/" }, if query.is_empty() { "" } else { "?" });
        let uri = format!("{}{slash}{}{mark}{}", self.url, escape_key(key), query.join("&"));
        let length = (method == Method::PUT).then_some(("content-length", "0"));
        let request = http::Request::builder().method(method).uri(uri);
        let request =
            headers.iter().chain(&length).fold(request, |request, &(name, value)| request.header(name, value));
        let mut request = request.body(HttpRequestBody::empty()).map_err(failed)?;
        if let Some(region) = &self.region {
            let credential = self.client.credentials().get_credential().await.map_err(failed)?;
            AwsAuthorizer::new(&credential, "s3", region).authorize(&mut request, None);
        }
        self.http.execute(request).await.map_err(failed)?.into_body().bytes().await.map_err(failed)
    }
}

pub(super) fn escape_key(key: &str) -> String {
    key.split('/').map(|part| utf8_percent_encode(part, ESCAPED).to_string()).collect::<Vec<_>>().join("/")
}

/// Gives `object_store` the connections that we have.
#[derive(Debug)]
struct Shared(HttpClient);

impl HttpConnector for Shared {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

impl<'a> Choices<'a> {
    fn key(&self, key: &str) -> Option<Given<'a>> {
        self.settings.key(self.bucket, key)
    }

    fn switch(&self, key: &str) -> Option<bool> {
        self.key(key).map(|given| given.value.eq_ignore_ascii_case("true"))
    }

    fn region(&self) -> io::Result<&'a str> {
        let given = self.key("endpoint.region").or(self.settings.variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]));
        match given {
            Some(Given { value, .. }) if value.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => Ok(value),
            Some(Given { name, .. }) => Err(invalid(format!("{name} must be a region, such as eu-west-1"))),
            None => Ok(self.endpoint().and_then(|given| region_in(given.value)).unwrap_or(DEFAULT_REGION)),
        }
    }

    fn endpoint(&self) -> Option<Given<'a>> {
        self.key("endpoint").or(self.settings.variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]))
    }

    /// The bucket's URL, and what messages call the endpoint.
    fn url(&self, region: &str) -> io::Result<(String, String)> {
        let amazon = format!("s3.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" });
        let given = self.endpoint();
        let Given { name, value } = given.unwrap_or(Given { name: "the region", value: &amazon });
        let scheme = match self.switch("connection.ssl.enabled") {
            _ if value.contains("://") => "",
            Some(false) => "http://",
            _ => "https://",
        };
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
                && url.as_str().parse::<http::Uri>().is_ok()
        };
        let unusable = || invalid(format!("{name} must give an address such as https://host:9000, without a login"));
        let mut url = Url::parse(&format!("{scheme}{value}")).ok().filter(is_plain).ok_or_else(unusable)?;
        let fits_host = self.bucket.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        let in_path = self.switch("path.style.access").unwrap_or(given.is_some()) || !fits_host;
        match url.domain().filter(|_| !in_path) {
            Some(domain) => url.set_host(Some(&format!("{}.{domain}", self.bucket))).map_err(|_| unusable())?,
            None => url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), self.bucket)),
        }
        let called = given.map_or_else(|| format!("Amazon S3 in {region}"), |_| format!("the endpoint in {name}"));
        Ok((url.as_str().trim_end_matches('/').into(), called))
    }

    /// A builder that has credentials, and what messages call those. Left to itself it would ask the machine's
    /// metadata service for some, which happens only where the user has named such a provider.
    fn credentials(&self) -> io::Result<(AmazonS3Builder, String)> {
        let (builder, variable) = (AmazonS3Builder::new(), |name| self.settings.variable(&[name]));
        let provider = self.key("aws.credentials.provider").map_or("", |given| given.value);
        let keys = ["access.key", "secret.key", "session.token"].map(|key| self.key(key));
        let variables = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(variable);
        let given = if keys[..2].iter().any(Option::is_some) { keys } else { variables };
        if let Some(odd) = given.iter().flatten().find(|it| !it.value.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(invalid(format!("{} has a space or another character that no key has", odd.name)));
        }
        let is_anonymous = provider.contains("Anonymous");
        let is_role = ["Instance", "Container", "WebIdentity"].iter().any(|word| provider.contains(word));
        match given {
            [Some(key), Some(secret), token] if !is_anonymous || provider.contains(',') => {
                let builder = builder.with_access_key_id(key.value).with_secret_access_key(secret.value);
                let builder = token.iter().fold(builder, |builder, token| builder.with_token(token.value));
                Ok((builder, format!("{} and {}", key.name, secret.name)))
            }
            [Some(Given { name, .. }), None, _] => Err(invalid(format!("{name} is set, but not the secret key"))),
            [None, Some(Given { name, .. }), _] => Err(invalid(format!("{name} is set, but not the access key"))),
            _ if is_role => self.role(provider, builder).map(|builder| (builder, "this machine's role".into())),
            _ if is_anonymous => {
                let builder = builder.with_skip_signature(true).with_access_key_id("").with_secret_access_key("");
                Ok((builder, "anonymous users".into()))
            }
            _ => Err(invalid(
                "no credentials for S3 were given\n\
                 help: export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or SET fs.s3a.access.key and \
                 fs.s3a.secret.key\n\
                 help: for this machine's role, SET fs.s3a.aws.credentials.provider=IAMInstanceCredentialsProvider"
                    .into(),
            )),
        }
    }

    fn role(&self, provider: &str, mut builder: AmazonS3Builder) -> io::Result<AmazonS3Builder> {
        use AmazonS3ConfigKey as Key;
        let options = [
            ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
            ("AWS_ROLE_ARN", Key::RoleArn),
            ("AWS_ROLE_SESSION_NAME", Key::RoleSessionName),
            ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Key::ContainerCredentialsRelativeUri),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Key::ContainerCredentialsFullUri),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Key::ContainerAuthorizationTokenFile),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", Key::MetadataEndpoint),
        ];
        let variable = |name| self.settings.variable(&[name]).map(|given| given.value);
        let is_disabled = variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let has_source = ROLE_SOURCES.iter().any(|names| names.iter().all(|&name| variable(name).is_some()));
        if !has_source && !provider.contains("Instance") {
            let sources = ROLE_SOURCES.map(|names| names.join(" and ")).join(", or ");
            return Err(invalid(format!(
                "no variables say where to ask for this machine's role\nhelp: export {sources}"
            )));
        }
        if !has_source && is_disabled {
            return Err(invalid("AWS_EC2_METADATA_DISABLED forbids asking for this machine's role".into()));
        }
        for (name, key) in options {
            builder =
                variable(name).into_iter().fold(builder, |it, value| it.with_config(key, value.trim_end_matches('/')));
        }
        Ok(builder)
    }

    /// To pass over these keys would store data less safely than a script says.
    fn encryption(&self, builder: AmazonS3Builder) -> io::Result<AmazonS3Builder> {
        let Some(Given { name, value }) =
            self.key("encryption.algorithm").or(self.key("server-side-encryption-algorithm"))
        else {
            return Ok(builder);
        };
        let option = "aws_server_side_encryption".parse().map_err(failed)?;
        match (value, self.key("encryption.key").or(self.key("server-side-encryption.key"))) {
            ("AES256", _) => Ok(builder.with_config(option, value)),
            ("SSE-KMS", None) => Ok(builder.with_config(option, "aws:kms")),
            ("SSE-KMS", Some(key)) => Ok(builder.with_sse_kms_encryption(key.value)),
            _ => Err(invalid(format!("{name} must be AES256 or SSE-KMS"))),
        }
    }
}

/// The region in an endpoint such as `s3.eu-west-1.amazonaws.com`, which is how older scripts give it.
fn region_in(endpoint: &str) -> Option<&str> {
    let region = endpoint.split_once(".amazonaws.com")?.0.rsplit(['.', '/']).next()?;
    let is_region = |name: &&str| name.contains('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    Some(region.strip_prefix("s3-").unwrap_or(region)).filter(is_region)
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message)
}
