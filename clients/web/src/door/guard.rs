//! Where a request may come from, and what a browser may do with the response.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{
        HeaderValue, Method, StatusCode, Uri,
        header::{CACHE_CONTROL, HOST, ORIGIN},
        uri::Authority,
    },
    middleware::Next,
    response::{IntoResponse, Response},
};

const POLICIES: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
         trusted-types pages",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// Whether `host` can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// Lets a request through if it is for one of `hosts` or for loopback, and no other site has made it.
pub async fn pass(hosts: &[String], request: Request, next: Next) -> Response {
    let mut response = match objection(hosts, &request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in POLICIES {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn objection(hosts: &[String], request: &Request) -> Option<(StatusCode, &'static str)> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let is_named = |authority: &Authority| hosts.iter().any(|host| host.eq_ignore_ascii_case(authority.host()));
    let host = request.uri().authority().cloned().or_else(|| header(HOST.as_str())?.parse().ok());
    // Another site's name can be made to resolve to this address.
    let Some(host) = host.filter(|host| is_loopback(host.host()) || is_named(host)) else {
        return Some((StatusCode::FORBIDDEN, "This server does not answer to that name. Add it with --host.\n"));
    };
    let is_own = match header(ORIGIN.as_str()) {
        None => [Method::GET, Method::HEAD].contains(request.method()),
        Some(origin) => origin.parse::<Uri>().is_ok_and(|origin| match (origin.scheme_str(), origin.authority()) {
            (Some("http"), Some(from)) => is_loopback(from.host()) && *from == host,
            // A proxy may have put the address of this server in place of the host.
            (Some("https"), Some(from)) => *from == host || is_named(from) && from.host() != host.host(),
            _ => false,
        }),
    };
    let is_a_link = request.method() == Method::GET && header("sec-fetch-mode") == Some("navigate");
    let is_foreign = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")) && !is_a_link;
    (!is_own || is_foreign).then_some((StatusCode::FORBIDDEN, "This request has not come from Capstan's own page.\n"))
}

#[cfg(test)]
mod tests {
    use axum::body::Body;

    use super::*;

    #[test]
    fn only_its_own_names_and_its_own_pages_pass() {
        for (method, host, origin, passes) in [
            ("GET", "127.0.0.1:7480", "", true),
            ("GET", "[::1]:7480", "", true),
            ("GET", "ui.example", "", true),
            ("GET", "other.example:7480", "", false),
            ("GET", "localhost.other.example", "", false),
            ("GET", "localhost:7480", "http://localhost:3000", false),
            ("POST", "localhost:7480", "http://localhost:7480", true),
            ("POST", "localhost:7480", "", false),
            ("POST", "localhost:7480", "null", false),
            ("POST", "ui.example", "https://ui.example", true),
            ("POST", "ui.example", "http://ui.example", false),
            ("POST", "ui.example", "https://ui.example:8443", false),
            ("POST", "127.0.0.1:7480", "https://ui.example", true),
        ] {
            let request = Request::builder().method(method).header(HOST, host);
            let request = if origin.is_empty() { request } else { request.header(ORIGIN, origin) };
            let objection = objection(&["ui.example".into()], &request.body(Body::empty()).unwrap());
            assert_eq!(objection.is_none(), passes, "{method} {host} {origin}");
        }
    }
}
