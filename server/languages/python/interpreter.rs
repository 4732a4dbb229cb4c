//! Finds the interpreter that a project's own commands would use.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::{Context, Digest, Error, ErrorCode, PythonConfig, Result, Root, Stamped, read_file};
use crate::platform::USER_CACHE;
use crate::process::{Command, find_program};

/// Completes "this work tree …".
pub const TIED: &str = "has no Python environment, and that of the main work tree would import the main tree's code. \
                        Make one here, as with `uv sync`";

#[derive(Clone, Debug)]
pub struct Interpreter {
    pub path: PathBuf,
    /// Completes "found through …".
    pub origin: &'static str,
    /// The root in the main work tree, if the environment is that one's.
    pub lender: Option<Root>,
}

/// What the answer rests on, and the interpreter if there is one.
type PoetryAnswer = (Stamped<()>, Option<PathBuf>);

#[derive(Default)]
pub struct Locator {
    /// Poetry takes about a second to answer.
    poetry: Mutex<FxHashMap<Digest, PoetryAnswer>>,
}

impl Locator {
    /// Without `may_run` it only looks at files, and so skips Poetry.
    pub async fn locate(
        &self,
        root: &Root,
        folder: &Path,
        config: &PythonConfig,
        context: &Context,
        may_run: bool,
    ) -> Result<Interpreter> {
        let found = |origin, path: Option<PathBuf>| path.map(|path| Interpreter { path, origin, lender: None });
        let borrowed = |find: &dyn Fn(&Root) -> Option<PathBuf>| {
            let main = root.in_main_tree()?;
            Some(Interpreter { path: find(&main)?, origin: "the main work tree", lender: Some(main) })
        };
        if let Some(name) = &config.interpreter {
            let named = |root: &Root| {
                let path = if name.contains('/') { Some(root.path().join(name)) } else { find_program(name, context) };
                path.filter(|path| path.is_file())
            };
            return found("tctx.toml", named(root)).or_else(|| borrowed(&named)).ok_or_else(|| {
                missing(format!("tctx.toml names the interpreter `{name}`, which is not there. Correct or remove it"))
            });
        }

        let project = root.key(folder);
        let local = |root: &Root| {
            let mut folders = std::iter::once(project.clone()).chain(project.ancestors());
            folders.find_map(|above| {
                [".venv", "venv"].iter().find_map(|name| python_in(&root.absolute(&above.join(name))))
            })
        };
        let active = |variable| python_in(&context.path(variable)?);
        // Conda's `base` is active in many shells that have nothing to do with the project.
        let conda_is_base = context.get("CONDA_DEFAULT_ENV") == Some("base");

        let chosen = found("the project's virtual environment", local(root))
            .or_else(|| found("the active virtual environment", active("VIRTUAL_ENV")))
            .or_else(|| found("the active conda environment", active("CONDA_PREFIX").filter(|_| !conda_is_base)))
            .or_else(|| found("uv", uv_environment(folder, context)));
        if let Some(chosen) = chosen {
            return Ok(chosen);
        }
        let poetry = if may_run { self.ask_poetry(folder, context).await } else { None };
        found("Poetry", poetry)
            .or_else(|| found("the active conda environment", active("CONDA_PREFIX")))
            .or_else(|| borrowed(&local))
            .or_else(|| found("PATH", find_program("python3", context).or_else(|| find_program("python", context))))
            .ok_or_else(|| missing("there is no Python on PATH. Install one, then run `python3 -m venv .venv`".into()))
    }

    async fn ask_poetry(&self, folder: &Path, context: &Context) -> Option<PathBuf> {
        let is_poetry = |above: &&Path| {
            let manifest = || read_file(&above.join("pyproject.toml")).unwrap_or_default();
            above.join("poetry.lock").exists() || memchr::memmem::find(&manifest(), b"[tool.poetry").is_some()
        };
        let folder = folder.ancestors().find(is_poetry)?;
        let poetry = find_program("poetry", context)?;
        let steering =
            |name: &&String| name.starts_with("POETRY_") || ["PATH", "HOME", "XDG_CACHE_HOME"].contains(&&***name);
        let variables: Vec<_> = context.variables.iter().filter(|(name, _)| steering(name)).collect();
        let key = Digest::of_value(&(folder.as_os_str(), variables));
        if let Some((stamp, answer)) = self.poetry.lock().get(&key)
            && stamp.holds()
            && answer.as_deref().is_none_or(Path::is_file)
        {
            return answer.clone();
        }

        let stamp = Stamped::derive(|watch| {
            let environments = poetry_environments(context).unwrap_or_default();
            [environments.join("envs.toml"), environments, folder.join("pyproject.toml"), folder.join("poetry.toml")]
                .iter()
                .for_each(|path| watch(path));
        });
        let output = Command::new(poetry, folder, context).args(["env", "info", "--path"]).output(&[]).await.ok()?;
        let answer = str::from_utf8(&output.stdout).ok().filter(|_| output.status.success());
        let answer = answer.and_then(|text| python_in(Path::new(text.trim().lines().last()?)));
        self.poetry.lock().insert(key, (stamp, answer.clone()));
        answer
    }
}

fn python_in(environment: &Path) -> Option<PathBuf> {
    // A link whose target has gone still counts: to fall back on another interpreter would hide that.
    Some(environment.join("bin/python")).filter(|python| python.symlink_metadata().is_ok())
}

/// uv keeps one environment beside the lock file, which for a member of its workspace can be above our root.
fn uv_environment(folder: &Path, context: &Context) -> Option<PathBuf> {
    let name = context.path("UV_PROJECT_ENVIRONMENT");
    let locked = folder.ancestors().find(|above| above.join("uv.lock").exists());
    let base = locked.or(name.is_some().then_some(folder))?;
    python_in(&base.join(name.unwrap_or(".venv".into())))
}

fn poetry_environments(context: &Context) -> Option<PathBuf> {
    let user_cache = || {
        Some(context.path("XDG_CACHE_HOME").or_else(|| Some(context.path("HOME")?.join(USER_CACHE)))?.join("pypoetry"))
    };
    let cache = || Some(context.path("POETRY_CACHE_DIR").or_else(user_cache)?.join("virtualenvs"));
    context.path("POETRY_VIRTUALENVS_PATH").or_else(cache)
}

pub fn missing(message: String) -> Error {
    Error::new(ErrorCode::MissingRunner, message)
}
