//! The lines of `--message-format=json`.

use std::path::PathBuf;

use serde::Deserialize;

use super::metadata::Target;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Message {
    CompilerArtifact(Artifact),
    BuildScriptExecuted(ScriptRun),
    #[serde(rename = "compiler-message")]
    Complaint {
        target: Target,
        message: Diagnostic,
    },
}

#[derive(Deserialize)]
pub struct Artifact {
    pub package_id: String,
    pub target: Target,
    pub profile: Profile,
    pub filenames: Vec<PathBuf>,
    pub executable: Option<PathBuf>,
    /// Cargo did not build it this time.
    pub fresh: bool,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

#[derive(Deserialize)]
pub struct ScriptRun {
    pub package_id: String,
    pub linked_libs: Vec<String>,
    pub linked_paths: Vec<String>,
    pub cfgs: Vec<String>,
    pub env: Vec<(String, String)>,
    pub out_dir: PathBuf,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub code: Option<Code>,
    pub level: String,
    pub spans: Vec<Span>,
    pub children: Vec<Diagnostic>,
    pub rendered: Option<String>,
}

#[derive(Deserialize)]
pub struct Code {
    pub code: String,
}

/// Lines and columns count from 1, and columns count characters.
#[derive(Deserialize)]
pub struct Span {
    /// Absolute, or relative to the workspace.
    pub file_name: PathBuf,
    pub line_start: u32,
    pub line_end: u32,
    pub column_start: u32,
    pub column_end: u32,
    pub is_primary: bool,
    pub label: Option<String>,
    pub text: Vec<SpanLine>,
    pub suggested_replacement: Option<String>,
    pub suggestion_applicability: Option<String>,
    pub expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
pub struct SpanLine {
    pub text: String,
}

#[derive(Deserialize)]
pub struct Expansion {
    pub span: Span,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.level.starts_with("error")
    }

    /// The place that it names, and then the macro calls that led there.
    pub fn places(&self) -> impl Iterator<Item = &Span> {
        let primary = self.spans.iter().find(|span| span.is_primary);
        std::iter::successors(primary, |span| span.expansion.as_ref().map(|expansion| &expansion.span))
    }
}
