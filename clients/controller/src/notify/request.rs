//! News as each kind of destination takes it.

use capstan_spec::{DestinationType, Occasion};
use jiff::Timestamp;
use reqwest::{Client, RequestBuilder, Response, header};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::{
    endpoint::Endpoint,
    letter::{Content, Letter},
    news::{CommitStatus, Message, State},
};
use crate::signing;

const REDIRECTS: usize = 3;
const GITHUB_DESCRIPTION: usize = 140;
/// Of a context at GitHub, and of a name or a description at GitLab.
const FORGE_TEXT: usize = 255;
/// Slack cuts a text at 40,000 characters, and advises 4,000. Escaping can make this five times as long.
const SLACK_TEXT: usize = 4000;

/// Sends it. GitHub asks that a redirect be followed with the same request, which the library would turn into a GET.
pub async fn send(client: &Client, endpoint: &Endpoint, letter: &Letter, cluster: &str) -> reqwest::Result<Response> {
    let mut left = if letter.destination().r#type == DestinationType::GitHub { REDIRECTS } else { 0 };
    let mut url = endpoint.url.clone();
    if let (Content::Commit(status), Ok(mut path)) = (&letter.content, url.path_segments_mut()) {
        path.push(&status.commit);
    }
    loop {
        let response = request(client.post(url), endpoint, letter, cluster).send().await?;
        match moved_to(&response) {
            Some(next) if left > 0 => (url, left) = (next, left - 1),
            _ => return Ok(response),
        }
    }
}

/// Where a redirect leads, if the token may go there.
fn moved_to(response: &Response) -> Option<Url> {
    let next = response.url().join(response.headers().get(header::LOCATION)?.to_str().ok()?).ok()?;
    let is_redirect = matches!(response.status().as_u16(), 301 | 302 | 307 | 308);
    (is_redirect && next.origin() == response.url().origin()).then_some(next)
}

fn request(post: RequestBuilder, endpoint: &Endpoint, letter: &Letter, cluster: &str) -> RequestBuilder {
    let (to, token) = (letter.destination(), endpoint.token.as_ref().map_or("", ExposeSecret::expose_secret));
    let request = post.header(header::CONTENT_TYPE, "application/json; charset=utf-8");
    let (request, body) = match (&letter.content, to.r#type) {
        (Content::Commit(status), DestinationType::GitHub) => {
            let request = request.header(header::ACCEPT, "application/vnd.github+json");
            (request.header("x-github-api-version", "2022-11-28").bearer_auth(token), github(letter, status, cluster))
        }
        (Content::Commit(status), _) => (request.bearer_auth(token), gitlab(letter, status, cluster)),
        (Content::Message(message), DestinationType::Slack) => {
            let request = if token.is_empty() { request } else { request.bearer_auth(token) };
            (request, slack(letter, message, cluster))
        }
        (Content::Message(message), _) => {
            let (body, now) = (webhook(letter, message, cluster), Timestamp::now().as_second().to_string());
            let mut signature = signing::begin(token, &letter.id, &now);
            signature.update(body.to_string().as_bytes());
            let request = request.header(signing::ID, &letter.id).header(signing::TIMESTAMP, now);
            (request.header(signing::SIGNATURE, signing::write(signature.sign())), body)
        }
    };
    request.body(body.to_string())
}

fn github(letter: &Letter, status: &CommitStatus, cluster: &str) -> Value {
    let state = match status.state {
        State::Applying | State::Waiting => "pending",
        State::Success => "success",
        State::Failure => "failure",
    };
    json!({"state": state, "context": context(letter, cluster), "description": cut(&status.text, GITHUB_DESCRIPTION)})
}

fn gitlab(letter: &Letter, status: &CommitStatus, cluster: &str) -> Value {
    let state = match status.state {
        State::Applying => "running",
        State::Waiting => "pending",
        State::Success => "success",
        State::Failure => "failed",
    };
    let mut body =
        json!({"state": state, "name": context(letter, cluster), "description": cut(&status.text, FORGE_TEXT)});
    // Without it, GitLab takes the pipeline of any branch that has the commit, and refuses one that only a tag has.
    if let Some(reference) = &status.reference {
        body["ref"] = json!(reference);
    }
    body
}

/// What tells this set's status from the others of a commit.
fn context(letter: &Letter, cluster: &str) -> String {
    let cluster = if cluster.is_empty() { String::new() } else { format!("{cluster}/") };
    cut(&format!("capstan/{cluster}{}", letter.set()), FORGE_TEXT)
}

fn slack(letter: &Letter, message: &Message, cluster: &str) -> Value {
    let (set, place) = (letter.set(), if cluster.is_empty() { String::new() } else { format!(" in {cluster}") });
    let mut lines = match message.occasion {
        Occasion::Failure => vec![format!("{set}{place} has failed: {}", message.reason), message.text.clone()],
        Occasion::Recovery => vec![format!("{set}{place} has recovered"), message.text.clone()],
        Occasion::AwaitingApproval => {
            vec![format!("A plan of {set}{place} awaits approval"), format!("capstan approve --set {set}")]
        }
    };
    if !lines[1].contains(&message.revision) {
        lines.insert(1, format!("Revision: {}", message.revision));
    }
    // With these three escaped and no markup, a source's text can neither mention a channel nor disguise a link.
    let text = cut(&lines.join("\n"), SLACK_TEXT).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut body = json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    if !letter.destination().channel.is_empty() {
        body["channel"] = json!(letter.destination().channel);
    }
    body
}

fn webhook(letter: &Letter, Message { occasion, reason, text, revision, plan }: &Message, cluster: &str) -> Value {
    let kind = match occasion {
        Occasion::Failure => "manifestset.failed",
        Occasion::Recovery => "manifestset.recovered",
        Occasion::AwaitingApproval => "manifestset.awaiting_approval",
    };
    let set = &letter.audience.metadata;
    let data = json!({"cluster": cluster, "namespace": set.namespace, "name": set.name, "reason": reason,
        "message": text, "revision": revision, "plan": plan.as_deref().unwrap_or_default()});
    json!({"type": kind, "timestamp": format!("{:.3}", letter.time), "data": data})
}

fn cut(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}
