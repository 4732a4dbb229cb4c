//! Runs the command that `tctx.toml` gives for a crate.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Loader, Product};
use crate::languages::Host;
use crate::languages::diagnostics::without_chatter;
use crate::model::{BuildConfig, Context, Failure, Stamped, name_from_text};

pub struct Attempt {
    pub failure: Option<Arc<Failure>>,
    /// A source changed meanwhile.
    pub is_spoiled: bool,
}

pub async fn attempt(
    loader: &dyn Loader,
    (product, build): (&Product, &BuildConfig),
    is_background: bool,
    cancel: &CancellationToken,
) -> Attempt {
    let (host, words) = (loader.host(), build.argv.words());
    // The build itself may write the lock file.
    let inputs = product.sources.iter().chain(product.data.iter().filter(|it| it.name() != "Cargo.lock"));
    let inputs = Stamped::derive(|watch| inputs.for_each(|path| watch(&host.root.absolute(path))));
    let folder = host.root.absolute(build.folder.as_ref().map_or(product.folder(), |it| &it.0));
    let program =
        if words[0].contains('/') { folder.join(name_from_text(&words[0])) } else { words[0].as_str().into() };
    let command = loader.command(&program, &folder).args(&words[1..]).in_background(is_background);
    let ended = async { command.keeping_servers().spawn()?.finish(cancel).await };
    let failure = match ended.await {
        Ok((status, _)) if status.success() => None,
        Ok((status, output)) => Some((format!("`{}` failed ({status})", words.join(" ")), without_chatter(&output))),
        Err(error) => Some((error.message.replace("See `tctx doctor`", "Check [[build]] in tctx.toml"), String::new())),
    };
    let failure = failure.map(|(message, output)| Arc::new(Failure { message, output, frames: Vec::new() }));
    Attempt { failure, is_spoiled: !inputs.is_untouched() }
}

/// Makes cargo build the product's libraries again, whatever the times of their files.
pub fn forget_fingerprints(host: &Host, context: &Context, product: &Product) {
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let workspace = host.root.absolute(&product.origin.own().workspace);
    let target = workspace.join(context.path("CARGO_TARGET_DIR").unwrap_or("target".into()));
    // A profile's folder is in the target folder, or in that of a platform.
    let profiles = inside(target).flat_map(|it| inside(it.clone()).chain([it]));
    let is_own = |folder: &PathBuf| {
        let package = folder.file_name().and_then(|name| name.to_str()?.rsplit_once('-'));
        package.is_some_and(|(package, _)| product.origin.libraries.iter().any(|it| it.package == package))
    };
    for file in profiles.flat_map(|it| inside(it.join(".fingerprint"))).filter(is_own).flat_map(inside) {
        let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if ["lib-", "build-script-", "run-build-script-"].iter().any(|start| name.starts_with(start)) {
            let _ = std::fs::remove_file(file);
        }
    }
}
