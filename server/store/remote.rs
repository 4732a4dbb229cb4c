//! The objects of a remote cache, in a folder or an S3 bucket. Everything about the client comes from its context.

use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::client::{HttpClient, HttpConnector};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};

use crate::model::{Context, RemoteSettings, Root, name_from_text, read_file};

/// The names under one prefix that count. A bucket gives this many in one answer, and a folder is kept to it.
const WINDOW: usize = 256;
const RETRIES: usize = 2;

/// Completes "the remote cache …".
pub type Fault = String;

pub struct Remote {
    objects: Box<dyn ObjectStore>,
    prefix: Path,
    folder: Option<PathBuf>,
}

impl Remote {
    /// Contacts nothing.
    pub fn open(settings: &RemoteSettings, root: &Root, context: &Context) -> Result<Remote, Fault> {
        let unusable = |cause: &dyn std::fmt::Display| format!("cannot be used: {cause}");
        let folder = match settings.url.split_once("://") {
            Some(("s3", rest)) => {
                let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let objects = bucket(name, settings, context).map_err(|cause| unusable(&cause))?;
                return Ok(Remote { objects, prefix: Path::parse(prefix).map_err(|it| unusable(&it))?, folder: None });
            }
            Some(_) => lsp_types::Url::parse(&settings.url)
                .ok()
                .filter(|url| url.scheme() == "file")
                .and_then(|url| url.to_file_path().ok()),
            None => match settings.url.strip_prefix("~/") {
                Some(rest) => context.path("HOME").map(|home| home.join(name_from_text(rest))),
                None => Some(name_from_text(&settings.url).into()),
            },
        };
        let folder = folder.ok_or_else(|| unusable(&"expected a folder, or s3://BUCKET/PREFIX"))?;
        let folder = root.absolute(&root.key(folder));
        let prefix = Path::from_absolute_path(&folder).map_err(|it| unusable(&it))?;
        Ok(Remote { objects: Box::new(LocalFileSystem::new()), prefix, folder: Some(folder) })
    }

    /// A share that is not mounted would look like an empty cache.
    pub async fn require_folder(&self) -> Result<(), Fault> {
        let Some(folder) = self.folder.clone() else { return Ok(()) };
        let is_there = tokio::task::spawn_blocking(move || folder.is_dir()).await.unwrap_or(false);
        is_there.then_some(()).ok_or_else(|| "is not there".into())
    }

    /// The first names below a prefix, in order.
    pub async fn list(&self, prefix: &str) -> Result<Vec<String>, Fault> {
        let mut names = self.names(prefix).await?;
        names.truncate(WINDOW);
        Ok(names)
    }

    /// A folder can only be listed whole, so what no reader would look at is removed.
    pub async fn prune(&self, prefix: &str) {
        let names = if self.folder.is_some() { self.names(prefix).await.unwrap_or_default() } else { Vec::new() };
        for name in names.iter().skip(WINDOW) {
            // Another writer may have been quicker.
            let _ = self.objects.delete(&self.path(&format!("{prefix}/{name}"))).await;
        }
    }

    /// Nothing if it has been removed.
    pub async fn get(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>, Fault> {
        match self.objects.get(&self.path(name)).await {
            Ok(found) if found.meta.size > limit => Ok(Some(Vec::new())),
            Ok(found) => Ok(Some(found.bytes().await.map_err(fault)?.into())),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(fault(error)),
        }
    }

    /// Nobody sees an object half written. Writers of one name write the same bytes, so their order does not matter.
    pub async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Fault> {
        self.objects.put(&self.path(name), bytes.into()).await.map(drop).map_err(fault)
    }

    async fn names(&self, prefix: &str) -> Result<Vec<String>, Fault> {
        let found = self.objects.list(Some(&self.path(prefix)));
        let found = found.take(if self.folder.is_some() { usize::MAX } else { WINDOW });
        let names = found.map_ok(|object| object.location.filename().unwrap_or_default().to_owned());
        let mut names: Vec<String> = names.try_collect().await.map_err(fault)?;
        names.sort();
        Ok(names)
    }

    fn path(&self, name: &str) -> Path {
        name.split('/').fold(self.prefix.clone(), Path::join)
    }
}

/// The innermost cause is the telling one. A server's own words can be a whole page.
fn fault(error: object_store::Error) -> Fault {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    format!("failed: {:.300}", cause.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn bucket(name: &str, settings: &RemoteSettings, context: &Context) -> Result<Box<dyn ObjectStore>, String> {
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
    let region = settings.region.as_deref().unwrap_or("us-east-1");
    if !is_word(name) || !is_word(region) {
        return Err("the name of the bucket or of the region has a mistake".into());
    }
    let retry = RetryConfig { max_retries: RETRIES, retry_timeout: settings.timeout, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_bucket_name(name).with_region(region).with_retry(retry);
    let mut is_secure = true;
    if let Some(endpoint) = &settings.endpoint {
        let is_plain =
            |url: &reqwest::Url| matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none();
        let url = reqwest::Url::parse(endpoint).ok().filter(is_plain);
        let url =
            url.filter(|url| url.as_str().chars().all(|it| it.is_ascii_alphanumeric() || "-._~:/[]%".contains(it)));
        let url = url.ok_or("expected an endpoint such as https://s3.example.com")?;
        is_secure = url.scheme() == "https";
        builder = builder.with_endpoint(url.as_str());
    }

    // One family's token does not go with the other's key.
    let keys = ["TCTX_REMOTE", "AWS"].into_iter().find_map(|family| {
        let get = |name| context.setting(&format!("{family}_{name}"));
        Some((get("ACCESS_KEY_ID")?, get("SECRET_ACCESS_KEY")?, get("SESSION_TOKEN")))
    });
    builder = match keys {
        Some((id, _, token))
            if !id.chars().chain(token.unwrap_or_default().chars()).all(|it| it.is_ascii_graphic()) =>
        {
            return Err("the access key or the session token has a character that none can have".into());
        }
        Some((id, secret, token)) => token
            .into_iter()
            .fold(builder.with_access_key_id(id).with_secret_access_key(secret), |it, token| it.with_token(token)),
        // Left to itself, object_store asks the machine's metadata service for keys.
        None if context.setting("TCTX_REMOTE_CREDENTIALS") == Some("instance") => builder,
        None => builder.with_access_key_id("").with_secret_access_key("").with_skip_signature(true),
    };
    let client = client(is_secure, settings.timeout, context)?;
    let bucket = builder.with_allow_http(!is_secure).with_http_connector(Connector(client)).build();
    Ok(Box::new(bucket.map_err(|error| error.to_string())?))
}

/// reqwest would take its proxy from the daemon's variables.
fn client(is_secure: bool, timeout: Duration, context: &Context) -> Result<reqwest::Client, String> {
    // It fails only if one has been installed.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but the other provider takes minutes to compile"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let either = |name: &str| context.setting(&name.to_lowercase()).or(context.setting(name));
    let mut builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder = builder.connect_timeout(timeout);
    if !is_secure {
        builder = builder.tls_certs_only([]);
    } else if let Some(file) = context.path("AWS_CA_BUNDLE").or(context.path("SSL_CERT_FILE")) {
        let certificates = read_file(&file).and_then(|pem| reqwest::Certificate::from_pem_bundle(&pem).ok());
        builder = builder.tls_certs_merge(certificates.ok_or(format!("{} holds no certificates", file.display()))?);
    }
    if let Some(proxy) = either("HTTPS_PROXY") {
        let proxy = reqwest::Proxy::https(proxy).map_err(|_| "HTTPS_PROXY is not the address of a proxy")?;
        builder = builder.proxy(proxy.no_proxy(either("NO_PROXY").and_then(reqwest::NoProxy::from_string)));
    }
    builder.build().map_err(|error| error.to_string())
}

#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_folder_is_kept_to_the_names_that_a_reader_looks_at() {
        let folder = tempfile::tempdir().unwrap();
        let settings =
            RemoteSettings { url: "cache".into(), endpoint: None, region: None, write: true, timeout: Duration::MAX };
        let remote = Remote::open(&settings, &Root::new(folder.path()), &Context::default()).unwrap();
        let names: Vec<String> = (0..WINDOW + 3).map(|number| format!("{number:04}")).collect();
        for name in names.iter().rev() {
            remote.put(&format!("place/{name}"), Vec::new()).await.unwrap();
        }
        remote.prune("place").await;
        assert_eq!(remote.list("place").await.unwrap(), names[..WINDOW]);
        assert_eq!(folder.path().join("cache/place").read_dir().unwrap().count(), WINDOW);
    }
}
