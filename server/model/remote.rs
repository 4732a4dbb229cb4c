//! Where the remote cache is, and how old a result may be: `tctx.toml`, under the client's variables.

use std::time::Duration;

use serde::Deserialize;

use super::{Config, Context};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps sums of times far from overflowing.
const LONGEST_SPAN: Duration = Duration::from_secs(1_000_000_000);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RemoteConfig {
    /// `s3://BUCKET/PREFIX`, or a folder: absolute, from the root, or from `~/`.
    url: Option<String>,
    /// An S3 server other than Amazon's.
    endpoint: Option<String>,
    /// The bucket's region.
    region: Option<String>,
    /// Whether results are also written there.
    write: bool,
    /// For all the reading of a run. Without it, 10 seconds.
    timeout: Option<Span>,
}

/// A length of time, as a number of seconds or with a unit.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Span(Duration);

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Span, Self::Error> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let span = seconds.or_else(|| humantime::parse_duration(&text).ok());
        span.filter(|span| !span.is_zero() && *span <= LONGEST_SPAN)
            .map(Span)
            .ok_or("expected a length of time above zero, such as \"30s\", \"12h\" or \"7d\"")
    }
}

pub struct RemoteSettings {
    pub url: String,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub write: bool,
    pub timeout: Duration,
}

impl Context {
    /// Empty counts as unset, which is how CI passes on a secret that a job may not have.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.get(name).map(str::trim).filter(|value| !value.is_empty())
    }

    fn span(&self, name: &str) -> Result<Option<Span>, String> {
        let span = self.setting(name).map(|text| Span::try_from(toml::Value::from(text)));
        span.transpose().map_err(|problem| format!("{name}: {problem}"))
    }
}

impl Config {
    /// The error names a variable that has a mistake.
    pub fn remote(&self, context: &Context) -> Result<Option<RemoteSettings>, String> {
        let RemoteConfig { url, endpoint, region, write, timeout } = &self.remote;
        let text = |name, own: &Option<String>, usual: &[&str]| {
            let usual = || usual.iter().find_map(|name| context.setting(name));
            context.setting(name).or(own.as_deref()).or_else(usual).map(str::to_owned)
        };
        let Some(url) = text("TCTX_REMOTE", url, &[]).filter(|url| !matches!(url.as_str(), "" | "off")) else {
            return Ok(None);
        };
        let write = match context.setting("TCTX_REMOTE_WRITE") {
            None => *write,
            Some("1" | "true") => true,
            Some("0" | "false") => false,
            Some(_) => return Err("TCTX_REMOTE_WRITE: expected true, false, 1 or 0".into()),
        };
        Ok(Some(RemoteSettings {
            url,
            endpoint: text("TCTX_REMOTE_ENDPOINT", endpoint, &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]),
            region: text("TCTX_REMOTE_REGION", region, &["AWS_REGION", "AWS_DEFAULT_REGION"]),
            write,
            timeout: context.span("TCTX_REMOTE_TIMEOUT")?.or(*timeout).map_or(DEFAULT_TIMEOUT, |span| span.0),
        }))
    }

    /// The error says what is wrong with the variable.
    pub fn max_age(&self, context: &Context) -> Result<Option<Duration>, String> {
        Ok(context.span("TCTX_MAX_AGE")?.or(self.max_age).map(|span| span.0))
    }
}
