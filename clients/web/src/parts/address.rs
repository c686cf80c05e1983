//! The address of a page. All that a reader has chosen is in it, so it can be reloaded and passed on.

use std::{collections::BTreeMap, fmt};

use axum::{
    http::Uri,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::form_urlencoded;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// It can only name a page of this server.
#[derive(Clone, PartialEq)]
pub struct Address {
    path: String,
    query: BTreeMap<String, String>,
}

impl Address {
    /// One of the pages at the top, such as `/clusters`.
    pub fn top(path: &'static str) -> Self {
        Self { path: path.into(), query: BTreeMap::new() }
    }

    pub fn of(uri: &Uri) -> Self {
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned();
        let path = format!("/{}", uri.path().trim_start_matches(['/', '\\']));
        Self { path, query: query.filter(|(_, value)| !value.is_empty()).collect() }
    }

    /// The page of a set, from `NAMESPACE/NAME`.
    pub fn set(name: &str) -> Self {
        Self::top("/sets").of_object(name)
    }

    /// The page of a cluster, from `NAMESPACE/NAME`.
    pub fn cluster(name: &str) -> Self {
        Self::top("/clusters").of_object(name)
    }

    fn of_object(self, name: &str) -> Self {
        let (namespace, name) = name.split_once('/').unwrap_or(("", name));
        self.below(namespace).below(name)
    }

    pub fn below(&self, segment: &str) -> Self {
        Self { path: format!("{}/{}", self.path, utf8_percent_encode(segment, SEGMENT)), query: self.query.clone() }
    }

    /// The value of a parameter, or nothing.
    pub fn get(&self, key: &str) -> &str {
        self.query.get(key).map_or("", String::as_str)
    }

    /// The value of a parameter as a number, or 0.
    pub fn number<T: std::str::FromStr + Default>(&self, key: &str) -> T {
        self.get(key).parse().unwrap_or_default()
    }

    /// With a parameter set, or without it if the value is empty.
    pub fn with(&self, key: &str, value: impl ToString) -> Self {
        let mut next = self.clone();
        next.query.insert(key.into(), value.to_string());
        next.query.retain(|_, value| !value.is_empty());
        next
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// What a form must carry along to keep these parameters.
    pub fn hidden(&self, keys: &[&str]) -> Markup {
        html! { @for key in keys { @if let Some(value) = self.query.get(*key) { input type="hidden" name=(key) value=(value); } } }
    }

    pub fn redirect(&self) -> Response {
        Redirect::to(&self.to_string()).into_response()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

impl Render for Address {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_its_place() {
        let address = Address::set("a?b/c/../#d").with("q", "x&y=\"z\"").with("page", "");
        assert_eq!(address.to_string(), "/sets/a%3Fb/c%2F..%2F%23d?q=x%26y%3D%22z%22");
        assert_eq!(Address::of(&"//other.example/a".parse().unwrap()).path(), "/other.example/a");
    }
}
