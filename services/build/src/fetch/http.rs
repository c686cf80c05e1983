//! Downloads, with every redirect checked against the allowed hosts.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Reason, Result, build::v1::Credentials};
use capstan_kube::retry_after;
use percent_encoding::percent_decode_str;
use reqwest::{Certificate, Client, Identity, StatusCode, header, redirect::Policy};
use url::{Origin, Url};

use super::public::Guard;
use crate::{
    faults::invalid,
    session::{Session, limits},
};

const FORM: &str = "application/x-www-form-urlencoded";
const REDIRECTS: usize = 10;
const PAUSES_MS: [u64; 3] = [250, 750, 2000];
const PATIENCE: Duration = Duration::from_secs(30);
/// Ends an answer that trickles in without end.
const LONGEST_ANSWER: Duration = Duration::from_secs(600);

/// The value of an `Authorization` header.
pub(super) fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The `Authorization` header that `credentials` give, if any.
pub(super) fn authorization(credentials: &Credentials) -> Option<String> {
    if !credentials.bearer_token.is_empty() {
        return Some(format!("Bearer {}", credentials.bearer_token));
    }
    let given = !credentials.username.is_empty() || !credentials.password.is_empty();
    given.then(|| basic(&credentials.username, &credentials.password))
}

/// Takes the user and password out of `url`, as an `Authorization` header.
pub(super) fn take_user(url: &mut Url) -> Option<String> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let given = !url.username().is_empty() || url.password().is_some();
    let header = given.then(|| basic(&decode(url.username()), &decode(url.password().unwrap_or_default())));
    url.set_password(None).and_then(|()| url.set_username("")).ok();
    header
}

pub(super) fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|error| invalid(format!("this is not a URL: {error}")))
}

/// Fails unless this is an HTTP URL on an allowed host.
pub(super) fn permit(session: &Session, url: &Url) -> Result<()> {
    match (url.scheme(), url.host_str(), url.port_or_known_default()) {
        ("http" | "https", Some(host), Some(port)) => session.settings.hosts.check(host, port),
        (scheme, ..) => Err(Error::new(Reason::Unsupported, format!("{scheme}: URLs cannot be fetched"))),
    }
}

/// A whole answer.
pub(crate) struct Answer {
    /// Where the redirects led.
    pub url: Url,
    pub status: StatusCode,
    headers: header::HeaderMap,
    body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether the server has something at this URL other than a web page.
    pub fn is_document(&self) -> bool {
        let page =
            self.header("content-type").starts_with("text/html") && self.body.trim_ascii_start().starts_with(b"<");
        !self.status.is_client_error() && !page
    }

    /// The body of a success.
    pub fn body(self) -> Result<Vec<u8>> {
        let reason = match self.status.as_u16() {
            200..300 => return Ok(self.body),
            401 | 403 => Reason::Forbidden,
            404 | 410 => Reason::NotFound,
            429 | 500.. => Reason::Unavailable,
            _ => Reason::InvalidSource,
        };
        Err(Error::new(reason, format!("the server answered {}", self.status)))
    }
}

/// A request. Only the origin of `url` sees its credentials: `authorization`, `form`, or the user and password in it.
struct Ask<'a> {
    url: &'a Url,
    authorization: Option<&'a str>,
    accept: &'a str,
    form: Option<&'a str>,
}

/// An HTTP client for one source.
pub(crate) struct Http<'a> {
    session: &'a Session,
    client: Client,
    /// The one origin that is shown the client certificate, and the client that shows it.
    identified: Option<(Origin, Client)>,
    /// Set while it speaks to an allowed registry: the domain that the registry is in.
    registry_domain: Option<String>,
    guard: Guard,
}

impl<'a> Http<'a> {
    /// It trusts the authorities of `credentials` beside the system's, and shows their certificate to `own`.
    pub fn new(session: &'a Session, credentials: &Credentials, own: Option<Origin>) -> Result<Self> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let Credentials { ca_certificates, client_certificate, client_key, .. } = credentials;
        let authorities = Certificate::from_pem_bundle(ca_certificates.as_bytes())
            .map_err(|_| Error::bad_request("the CA certificates are not PEM"))?;
        let guard = Guard::default();
        let builder = || {
            Client::builder()
                .dns_resolver(guard.clone())
                .tls_certs_merge(authorities.clone())
                .user_agent(concat!("capstan/", env!("CARGO_PKG_VERSION")))
                .redirect(Policy::none())
                .connect_timeout(PATIENCE)
                .read_timeout(PATIENCE)
                .timeout(LONGEST_ANSWER)
        };
        let client = builder().build().map_err(|error| Error::new(Reason::Misconfigured, describe(error)))?;
        let identified = own.filter(|_| !client_certificate.is_empty()).map(|own| {
            let identity = Identity::from_pem(format!("{client_certificate}\n{client_key}\n").as_bytes());
            let client = identity.and_then(|identity| builder().identity(identity).build());
            Ok::<_, Error>((
                own,
                client.map_err(|_| Error::bad_request("the client certificate and its key are not a pair in PEM"))?,
            ))
        });
        Ok(Self { session, client, identified: identified.transpose()?, registry_domain: None, guard })
    }

    /// The client for a registry that is allowed. Registries keep their blobs on hosts that change without notice, and
    /// their token service beside them. So by HTTPS, it follows a redirect to any public host, and reaches the
    /// public hosts of the registry's own domain.
    pub fn for_registry(self, registry: &Url) -> Self {
        let host = registry.domain().unwrap_or_default();
        let parent = host.split_once('.').map(|(_, parent)| parent).filter(|parent| parent.contains('.'));
        Self { registry_domain: Some(parent.unwrap_or(host).into()), ..self }
    }

    fn permit(&self, url: &Url, redirected: bool) -> Result<()> {
        let is_within = |domain: &String| {
            let below =
                url.domain().filter(|_| url.port().is_none()).and_then(|host| host.strip_suffix(domain.as_str()));
            !domain.is_empty() && below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
        };
        let handed_on = url.scheme() == "https"
            && self.registry_domain.as_ref().is_some_and(|domain| redirected || is_within(domain));
        permit(self.session, url).or_else(|refusal| if handed_on { self.guard.admit(url) } else { Err(refusal) })
    }

    /// Gets `url`.
    pub fn get(&self, url: &Url, authorization: Option<&str>, accept: &str) -> Result<Answer> {
        self.persist(&Ask { url, authorization, accept, form: None })
    }

    /// Posts a URL-encoded form for an answer in JSON.
    pub fn post(&self, url: &Url, form: &str) -> Result<Answer> {
        self.persist(&Ask { url, authorization: None, accept: "application/json", form: Some(form) })
    }

    /// Whether anything answers at `url`, at the first try.
    pub fn answers(&self, url: &Url) -> bool {
        self.session.wait(self.send(&Ask { url, authorization: None, accept: "*/*", form: None })).is_ok()
    }

    /// Tries again while the server is failing or cannot be reached, after as long as it asks for.
    fn persist(&self, ask: &Ask<'_>) -> Result<Answer> {
        self.session.fetches.spend(1)?;
        self.session.wait(async {
            let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
            loop {
                let answer = self.send(ask).await;
                let passing = match &answer {
                    Ok(answer) => answer.status.is_server_error() || answer.status == StatusCode::TOO_MANY_REQUESTS,
                    Err(error) => error.reason() == Reason::Unavailable,
                };
                let asked = answer.as_ref().ok().and_then(|answer| retry_after(&answer.headers)).unwrap_or_default();
                match pauses.next() {
                    Some(pause) if passing && asked <= PATIENCE => tokio::time::sleep(pause.max(asked)).await,
                    _ => return answer,
                }
            }
        })
    }

    async fn send(&self, ask: &Ask<'_>) -> Result<Answer> {
        let mut url = ask.url.clone();
        let own = take_user(&mut url);
        let authorization = ask.authorization.or(own.as_deref());
        for redirects in 0..=REDIRECTS {
            self.permit(&url, redirects > 0)?;
            let identified = self.identified.as_ref().filter(|(own, _)| *own == url.origin());
            let client = identified.map_or(&self.client, |(_, client)| client);
            let trusted = url.origin() == ask.url.origin();
            let request = match ask.form.filter(|_| trusted) {
                Some(form) => client.post(url.clone()).header(header::CONTENT_TYPE, FORM).body(form.to_owned()),
                None => client.get(url.clone()),
            };
            let mut request = request.header(header::ACCEPT, ask.accept);
            if let Some(value) = authorization.filter(|_| trusted) {
                let value = header::HeaderValue::from_str(value);
                let mut value =
                    value.map_err(|_| Error::bad_request("the credentials hold a line break or control character"))?;
                value.set_sensitive(true);
                request = request.header(header::AUTHORIZATION, value);
            }
            let mut response = request.send().await.map_err(unreachable)?;
            let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
            let mut answer = Answer { url, status, headers, body: Vec::new() };
            if status.is_redirection() && !answer.header("location").is_empty() {
                url = answer.url.join(answer.header("location")).map_err(|_| invalid("a redirect leads to no URL"))?;
                continue;
            }
            if status.is_success() {
                limits::FILE_BYTES.check(response.content_length().unwrap_or_default())?;
                while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
                    limits::FILE_BYTES.check((answer.body.len() + chunk.len()) as u64)?;
                    answer.body.extend_from_slice(&chunk);
                }
                self.session.admit(answer.body.len() as u64)?;
            }
            return Ok(answer);
        }
        Err(invalid(format!("more than {REDIRECTS} redirects")))
    }
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source())
}

fn unreachable(error: reqwest::Error) -> Error {
    if let Some(refusal) = causes(&error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return refusal.clone();
    }
    Error::new(if error.is_timeout() { Reason::TimedOut } else { Reason::Unavailable }, describe(error))
}

/// The innermost cause, which holds no URL.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    format!("cannot fetch: {}", causes(&error).last().map(ToString::to_string).unwrap_or_default())
}
