//! The flags of a server.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use jiff::fmt::friendly::SpanParser;

/// Where to listen, how much to take on, and how to stop.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Listening")]
#[group(skip)]
pub struct Options {
    /// unix://PATH or HOST:PORT; may be repeated [default: capstan.sock in $XDG_RUNTIME_DIR, else in ~/.capstan]
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Vec<String>,
    /// The server's certificate chain. TCP needs one, except on loopback
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Take client certificates from this CA, and impersonate the users that they name
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub client_ca: Option<PathBuf>,
    /// Serve /metrics, /healthz and /readyz here, over plain HTTP
    #[arg(long, value_name = "IP:PORT")]
    pub metrics_listen: Option<SocketAddr>,
    /// Refuse a call while this many are running. One caller may run three quarters of them
    #[arg(long, value_name = "COUNT", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_calls: u16,
    /// After SIGTERM, report NOT_SERVING but take calls for this long, so that balancers can turn away
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    pub drain_delay: Duration,
    /// Then wait this long for running calls, before ending them with UNAVAILABLE
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    pub drain_timeout: Duration,
}

/// Reads a flag such as `90s` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    SpanParser::new().parse_unsigned_duration(text).map_err(|_| "write a duration such as 90s, 5m or 1h30m")
}
