//! The go command that a client's variables lead to, with its settings for one module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::flags::BuildFlags;
use super::manifest::release;
use super::module::Module;
use super::platform::Platform;
use super::published::Published;
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result, Root, Stamped};
use crate::process::{Command, find_program, program_hash};

/// Beside those that begin with `GO` or `CGO_`, the variables that can change what `go env` says.
const STEERING: [&str; 10] =
    ["PATH", "HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CC", "CXX", "AR", "FC", "GCCGO", "PKG_CONFIG"];
/// In the module's folder or above it. Version managers read the last four.
const CHOOSING: [&str; 6] = ["go.mod", "go.work", ".go-version", ".tool-versions", "mise.toml", ".mise.toml"];
/// The settings that only say where things are kept or fetched from.
const INCIDENTAL: &str = "GOAUTH GOBIN GOCACHE GOCACHEPROG GOENV GOGCCFLAGS GOINSECURE GOMOD GOMODCACHE GONOPROXY \
                          GONOSUMDB GOPATH GOPRIVATE GOPROXY GOROOT GOSUMDB GOTELEMETRY GOTELEMETRYDIR GOTMPDIR \
                          GOTOOLCHAIN GOTOOLDIR GOVCS GOWORK";
/// The directives that count only for the packages which use the modules that they name.
const PER_MODULE: [&str; 7] = ["require", "replace", "exclude", "retract", "tool", "use", "ignore"];
const MAX_KEPT: usize = 256;

pub const ALL_MODULES: &str = "a required module";
pub const C_COMPILER: &str = "the C compiler";

pub struct Toolchain {
    pub program: PathBuf,
    pub folder: PathBuf,
    settings: BTreeMap<String, String>,
    pub module: Arc<Module>,
    pub platform: Platform,
    pub flags: BuildFlags,
    pub tools: Vec<(String, Digest)>,
    pub facets: Vec<(String, Digest)>,
    /// Covers the tools and the bytes of every manifest.
    pub identity: Digest,
    pub published: Published,
    /// Taken before and after the go command was asked.
    stamps: [Stamped<()>; 2],
}

#[derive(Default)]
pub struct Toolchains(Mutex<FxHashMap<Digest, Arc<Toolchain>>>);

pub fn locate(context: &Context) -> Result<PathBuf> {
    let message = "`go` is not on PATH. Install Go from https://go.dev/dl, or add its bin folder to PATH";
    find_program("go", context).ok_or_else(|| Error::new(ErrorCode::MissingRunner, message))
}

impl Toolchains {
    pub async fn get(
        &self,
        root: &Root,
        folder: &FilePath,
        arguments: &[String],
        context: &Context,
    ) -> Result<Arc<Toolchain>> {
        let program = locate(context)?;
        let steers = |name: &str| name.starts_with("GO") || name.starts_with("CGO_") || STEERING.contains(&name);
        let variables: Vec<_> = context.variables.iter().filter(|(name, _)| steers(name)).collect();
        let key = Digest::of_value(&(program.as_os_str(), folder, arguments, variables));
        if let Some(known) = self.0.lock().get(&key).filter(|known| known.stamps.iter().all(Stamped::holds)) {
            return Ok(known.clone());
        }
        let toolchain = Arc::new(Toolchain::ask(program, root, folder, arguments, context).await?);
        let mut kept = self.0.lock();
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        kept.insert(key, toolchain.clone());
        Ok(toolchain)
    }
}

impl Toolchain {
    async fn ask(
        program: PathBuf,
        root: &Root,
        own: &FilePath,
        arguments: &[String],
        context: &Context,
    ) -> Result<Toolchain> {
        let folder = root.absolute(own);
        let before = Stamped::derive(|stamp| {
            stamp(&program);
            folder.ancestors().for_each(|above| CHOOSING.iter().for_each(|name| stamp(&above.join(name))));
        });
        let output = Command::new(&program, &folder, context).args(["env", "-json"]).output(&[]).await?;
        let Ok(settings) = serde_json::from_slice::<BTreeMap<String, String>>(&output.stdout) else {
            let message = format!("`go env` failed in {own}. Run it there to see why.\n{}", output.stderr);
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        };
        let setting = |name: &str| settings.get(name).map_or("", String::as_str);

        let from_settings = shlex::split(setting("GOFLAGS")).unwrap_or_default();
        let flags = BuildFlags::among(from_settings.iter().chain(arguments));
        let platform = flags.apply(Platform {
            system: setting("GOOS").into(),
            processor: setting("GOARCH").into(),
            has_cgo: Some(setting("CGO_ENABLED") == "1"),
            release: release(setting("GOVERSION")),
            tool_tags: tool_tags(Path::new(setting("GOROOT")), &folder, context).await,
            ..Platform::default()
        });
        let work = Some(setting("GOWORK")).filter(|path| !matches!(*path, "" | "off")).map(|path| root.key(path));
        let compiler = setting("CC").split_whitespace().next().and_then(|name| find_program(name, context));

        let mut module = Module::read(root, own, work.as_ref());
        let (mut contents, mut compiler_identity) = (Vec::new(), None);
        let after = Stamped::derive(|stamp| {
            let installation = Path::new(setting("GOROOT"));
            ["VERSION", "go.env"].iter().for_each(|name| stamp(&installation.join(name)));
            stamp(Path::new(setting("GOENV")));
            compiler.iter().for_each(|path| stamp(path));
            compiler_identity = compiler.as_deref().and_then(program_hash);
            module.files.iter().for_each(|path| stamp(&root.absolute(path)));
            // The first reading only told which files to stamp.
            module = Module::read(root, own, work.as_ref());
            contents.extend(module.files.iter().map(|path| root.read(path).map(Digest::of)));
        });

        let kept = settings.iter().filter(|(name, _)| !INCIDENTAL.split_whitespace().any(|it| it == *name));
        let kept: Vec<_> = kept.map(|(name, value)| (name, context.abstracted(root, value))).collect();
        let manifests = module.workspace.first().into_iter().chain([&module.manifest]);
        let general = manifests.flat_map(|it| &it.directives).filter(|words| !PER_MODULE.contains(&&*words[0]));
        let tools = vec![
            ("Go or its settings".into(), Digest::of_value(&(kept, arguments))),
            ("go.mod or go.work".into(), Digest::of_value(&general.collect::<Vec<_>>())),
        ];
        let mut facets = module_facets(root, &module, &flags);
        facets.push((C_COMPILER.into(), Digest::of_value(&compiler_identity)));
        let identity = Digest::of_value(&(&tools, &facets, contents));
        let (module, published, stamps) = (Arc::new(module), Published::default(), [before, after]);
        Ok(Toolchain { program, folder, settings, module, platform, flags, tools, facets, identity, published, stamps })
    }

    pub fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    pub fn is_untouched(&self) -> bool {
        self.stamps.iter().all(Stamped::is_untouched)
    }

    pub fn command(&self, verb: &str, context: &Context) -> Command {
        Command::new(&self.program, &self.folder, context).arg(verb)
    }

    /// The facet that stands for the version of a module.
    pub fn facet_of(&self, module: &str) -> String {
        let own = facet_name(module);
        if self.facets.iter().any(|(name, _)| *name == own) { own } else { ALL_MODULES.into() }
    }

    /// A flag makes the go command read other files than those which tctx does.
    pub fn is_redirected(&self) -> bool {
        ["modfile", "overlay"].iter().any(|flag| self.flags.get(flag).is_some())
    }
}

/// Asked of the toolchain that `go env` chose, and outside any module, so that nothing is downloaded.
async fn tool_tags(installation: &Path, folder: &Path, context: &Context) -> Option<BTreeSet<String>> {
    let command = Command::new(installation.join("bin/go"), folder, context).env("GO111MODULE", "off");
    let command = command.env("GOFLAGS", "-tags=").args(["list", "-f", r#"{{join context.ToolTags " "}}"#, "unsafe"]);
    let output = command.output(&[]).await.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).split_whitespace().map(str::to_owned).collect())
}

fn facet_name(module: &str) -> String {
    format!("the version of {module}")
}

/// A module has a facet of its own only where its line in `go.mod` is sure to be the version that is built.
fn module_facets(root: &Root, module: &Module, flags: &BuildFlags) -> Vec<(String, Digest)> {
    let manifests = module.files.iter().filter(|path| matches!(path.name(), "go.mod" | "go.work"));
    let all = Digest::of_value(&manifests.map(|path| root.read(path)).collect::<Vec<_>>());
    let is_exact =
        module.workspace.is_empty() && module.manifest.lists_every_module() && flags.get("mod") != Some("mod");
    let each = module.required.iter().filter(|_| is_exact).map(|(path, it)| (facet_name(path), Digest::of_value(it)));
    each.chain([(ALL_MODULES.into(), all)]).collect()
}
