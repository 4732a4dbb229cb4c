//! Ruff: the project's own, with the project's settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;

use crate::languages::{Edit, Finding, Fix, Linter, Position};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result, Root, Signature, read_file};
use crate::process::{Command, find_program};

const CONFIG_FILES: [&str; 3] = [".ruff.toml", "ruff.toml", "pyproject.toml"];
/// Keeps a command line far below the system's limit.
const FILES_PER_CALL: usize = 500;
/// Ends a cycle of `extend` settings.
const MAX_EXTENDS: usize = 16;

pub struct Ruff {
    pub program: PathBuf,
    root: Root,
    folder: PathBuf,
    context: Arc<Context>,
}

impl Ruff {
    /// One in the project's environment is the project's. One on `PATH` is only if the project asks for Ruff.
    pub fn find(
        root: &Root,
        folder: &Path,
        python: Option<&Path>,
        wanted: bool,
        context: &Arc<Context>,
    ) -> Option<Ruff> {
        let is_isolated =
            |python: &&Path| ["../pyvenv.cfg", "../conda-meta"].iter().any(|name| python.with_file_name(name).exists());
        let installed =
            python.filter(is_isolated).map(|python| python.with_file_name("ruff")).filter(|ruff| ruff.is_file());
        let program = installed
            .or_else(|| (wanted || Ruff::is_configured(root, folder)).then(|| find_program("ruff", context))?)?;
        Some(Ruff { program, root: root.clone(), folder: folder.to_owned(), context: context.clone() })
    }

    pub fn is_configured(root: &Root, folder: &Path) -> bool {
        let configures = |path: PathBuf| {
            let is_own = !path.ends_with("pyproject.toml");
            read_file(&path).is_some_and(|bytes| is_own || memchr::memmem::find(&bytes, b"tool.ruff").is_some())
        };
        let mut folders = folder.ancestors().take_while(|above| above.starts_with(root.path()));
        folders.any(|above| CONFIG_FILES.iter().any(|name| configures(above.join(name))))
    }

    async fn call(&self, fix: bool, arguments: Vec<PathBuf>, input: &[u8]) -> Result<Vec<Message>> {
        // The project's settings may turn fixing on, and only the user's own request may do that.
        let fixing: &[&str] = if fix { &["--fix", "--no-unsafe-fixes"] } else { &["--no-fix"] };
        let command = Command::new(&self.program, &self.folder, &self.context).env_remove("RUFF_OUTPUT_FILE");
        let command = command.args(["check", "--output-format=json", "--no-cache", "--force-exclude", "--no-fix-only"]);
        let output = command.args(fixing).args(arguments).output(input).await?;
        match (output.status.code(), serde_json::from_slice(&output.stdout)) {
            (Some(0 | 1), Ok(messages)) => Ok(messages),
            // It prints nothing at all when every file is excluded.
            (Some(0), Err(_)) if output.stdout.trim_ascii().is_empty() => Ok(Vec::new()),
            _ => {
                let message = format!(
                    "Ruff failed. Run `ruff check` in {} to see why.\n{}",
                    self.folder.display(),
                    output.stderr
                );
                Err(Error::new(ErrorCode::RunnerFailed, message))
            }
        }
    }
}

#[async_trait]
impl Linter for Ruff {
    fn name(&self) -> &'static str {
        "ruff"
    }

    fn takes(&self, path: &FilePath) -> bool {
        path.ends_with(".py") || path.ends_with(".pyi")
    }

    fn settings(&self, folder: &FilePath) -> Digest {
        let user = self.context.path("XDG_CONFIG_HOME").or_else(|| Some(self.context.path("HOME")?.join(".config")));
        let (folder, user) = (self.root.absolute(folder), user.map(|config| config.join("ruff")));
        let mut contents = Vec::new();
        for above in folder.ancestors().chain(user.as_deref()) {
            for name in CONFIG_FILES {
                let mut path = above.join(name);
                for _ in 0..MAX_EXTENDS {
                    let bytes = read_file(&path);
                    contents.push(bytes.as_ref().map(Digest::of));
                    let Some(extended) = bytes.and_then(|bytes| extended_by(&bytes)) else { break };
                    let in_home =
                        extended.strip_prefix("~/").and_then(|rest| Some(self.context.path("HOME")?.join(rest)));
                    path = in_home.unwrap_or_else(|| path.with_file_name(extended));
                }
            }
        }
        Digest::of_value(&(Signature::of(&self.program), contents))
    }

    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Vec<(FilePath, Finding)>> {
        let mut findings = Vec::new();
        for batch in files.chunks(FILES_PER_CALL) {
            let messages = self.call(fix, batch.iter().map(|file| self.root.absolute(file)).collect(), &[]).await?;
            findings.extend(messages.into_iter().map(|message| (self.root.key(&message.filename), message.into())));
        }
        Ok(findings)
    }

    async fn check_text(&self, file: &FilePath, text: &str) -> Result<Vec<Finding>> {
        let arguments = vec!["--stdin-filename".into(), self.root.absolute(file), "-".into()];
        Ok(self.call(false, arguments, text.as_bytes()).await?.into_iter().map(Finding::from).collect())
    }
}

fn extended_by(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?;
    // Parsing is the slow part, and few files extend another.
    text.match_indices("extend")
        .find(|(at, _)| text[at + 6..].trim_start_matches([' ', '"', '\'']).starts_with('='))?;
    let table: toml::Table = text.parse().ok()?;
    let extend = table.get("extend").or_else(|| table.get("tool")?.get("ruff")?.get("extend"));
    extend?.as_str().map(str::to_owned)
}

#[derive(Deserialize)]
struct Message {
    filename: PathBuf,
    code: Option<String>,
    message: String,
    location: Position,
    end_location: Position,
    url: Option<String>,
    fix: Option<MessageFix>,
}

#[derive(Deserialize)]
struct MessageFix {
    message: Option<String>,
    applicability: String,
    edits: Vec<MessageEdit>,
}

#[derive(Deserialize)]
struct MessageEdit {
    content: String,
    location: Position,
    end_location: Position,
}

impl From<Message> for Finding {
    fn from(message: Message) -> Finding {
        let code = message.code.unwrap_or_else(|| "invalid-syntax".into());
        let edit = |edit: MessageEdit| Edit { start: edit.location, end: edit.end_location, text: edit.content };
        let fix = message.fix.filter(|fix| matches!(&*fix.applicability, "safe" | "unsafe")).map(|fix| Fix {
            title: fix.message.unwrap_or_else(|| format!("Fix {code}")),
            is_safe: fix.applicability == "safe",
            edits: fix.edits.into_iter().map(edit).collect(),
        });
        Finding {
            is_error: matches!(&*code, "invalid-syntax" | "E999" | "E902" | "F821"),
            code,
            message: message.message,
            start: message.location,
            end: message.end_location,
            url: message.url,
            fix,
        }
    }
}
