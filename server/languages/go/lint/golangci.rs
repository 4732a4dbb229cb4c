//! golangci-lint, with the project's own settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Text, Vet};
use crate::languages::{Breadth, Finding, Fix, Linter};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result, Root, Signature, read_file};
use crate::process::{Command, find_program};

const SETTINGS_FILES: [&str; 4] = [".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];
/// Without these, it shows only some of the findings, and refuses to run beside the user's own.
const FLAGS: [&str; 4] =
    ["--issues-exit-code=0", "--max-issues-per-linter=0", "--max-same-issues=0", "--allow-parallel-runners"];

pub struct Golangci {
    program: PathBuf,
    settings_file: PathBuf,
    vet: Vet,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    issues: Option<Vec<Issue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    text: String,
    pos: Place,
    suggested_fixes: Option<Vec<SuggestedFix>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Place {
    filename: PathBuf,
    line: u32,
    column: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SuggestedFix {
    message: String,
    text_edits: Option<Vec<TextEdit>>,
}

/// In bytes from the start of the file.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TextEdit {
    pos: usize,
    end: usize,
    /// In base64.
    new_text: Option<String>,
}

impl Golangci {
    pub fn settings_file(root: &Root, module: &FilePath) -> Option<PathBuf> {
        let folders = std::iter::once(module.clone()).chain(module.ancestors());
        folders.flat_map(|it| SETTINGS_FILES.map(|name| root.absolute(&it.join(name)))).find(|path| path.is_file())
    }

    pub fn program(context: &Context) -> Option<PathBuf> {
        find_program("golangci-lint", context)
    }

    pub fn instead_of(vet: &Vet) -> Option<Golangci> {
        let settings_file = Golangci::settings_file(&vet.root, vet.toolchain.module.folder())?;
        Some(Golangci { program: Golangci::program(&vet.context)?, settings_file, vet: vet.clone() })
    }

    async fn call(&self, flags: &[&str], files: &[FilePath]) -> Result<(Option<Report>, String)> {
        let (toolchain, packages) = (&self.vet.toolchain, self.vet.packages(files));
        if packages.is_empty() {
            return Ok((Some(Report { issues: None }), String::new()));
        }
        let tags = toolchain.flags.get("tags").map(|tags| format!("--build-tags={tags}"));
        let command = Command::new(&self.program, &toolchain.folder, &self.vet.context).arg("run").args(FLAGS);
        let mut report = None;
        // The settings may have it print in other formats as well.
        let mut on_line = |line: &[u8]| report = report.take().or_else(|| serde_json::from_slice(line).ok());
        let command = command.args(flags).args(tags).args(packages);
        let (status, errors) = command.lines(false, &CancellationToken::new(), &mut on_line).await?;
        Ok((report.filter(|_| status.success()), errors))
    }

    fn finding(&self, issue: Issue, text: &Text) -> Finding {
        let start = text.at(issue.pos.line, Some(issue.pos.column));
        let edit = |edit: TextEdit| {
            let new = BASE64_STANDARD.decode(edit.new_text.unwrap_or_default()).ok()?;
            Some(text.edit(edit.pos..edit.end, String::from_utf8(new).ok()?))
        };
        let fix = issue.suggested_fixes.into_iter().flatten().next().and_then(|fix| {
            let title = if fix.message.is_empty() { format!("Fix {}", issue.from_linter) } else { fix.message };
            Some(Fix { title, is_safe: true, edits: fix.text_edits?.into_iter().map(edit).collect::<Option<_>>()? })
        });
        let is_error = issue.from_linter == "typecheck";
        Finding { code: issue.from_linter, message: issue.text, is_error, start, end: start, url: None, fix }
    }
}

#[async_trait]
impl Linter for Golangci {
    fn name(&self) -> &'static str {
        "golangci-lint"
    }

    fn takes(&self, path: &FilePath) -> bool {
        self.vet.takes(path)
    }

    fn settings(&self, folder: &FilePath) -> Digest {
        Digest::of_value(&(self.vet.settings(folder), Signature::of(&self.program), read_file(&self.settings_file)))
    }

    fn breadth(&self) -> Breadth {
        Breadth::Build
    }

    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Vec<(FilePath, Finding)>> {
        // The project's settings may turn fixing on, and only the user's own request may do that.
        let flags = |fix| [fix, "--output.json.path=stdout", "--path-mode=abs", "--show-stats=false"];
        if fix {
            self.call(&flags("--fix"), files).await?;
        }
        let (report, errors) = self.call(&flags("--fix=false"), files).await?;
        let Some(report) = report else {
            let module = self.vet.toolchain.module.folder();
            let message = format!(
                "golangci-lint failed, and tctx needs version 2.1 or later. Run `golangci-lint run` in {module} to see \
                 why.\n{errors}"
            );
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        };
        let (root, folder): (_, &Path) = (&self.vet.root, &self.vet.toolchain.folder);
        let mut texts = BTreeMap::new();
        let finding = |issue: Issue| {
            let file = root.key(folder.join(&issue.pos.filename));
            let text = texts.entry(file.clone()).or_insert_with(|| Text::new(root.read(&file).unwrap_or_default()));
            (file, self.finding(issue, text))
        };
        Ok(report.issues.into_iter().flatten().map(finding).collect())
    }
}
