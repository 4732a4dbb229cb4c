//! Clippy, with the project's settings. It builds in a folder of its own, so that it never holds up the tests' build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::cargo::messages::{Diagnostic, Span};
use super::cargo::metadata::{Metadata, Package};
use super::cargo::{Build, Cargo, Resolved, View, errors};
use super::unit::RustUnit;
use crate::languages::{Breadth, Edit, Finding, Fix, Linter, Position};
use crate::model::{Digest, Error, ErrorCode, FilePath, Result, read_file};
use crate::process::find_program;

const PROGRAM: &str = "cargo-clippy";
const CONFIG_FILES: [&str; 2] = ["clippy.toml", ".clippy.toml"];
/// Within the target folder.
const OWN_FOLDER: &str = "tctx-clippy";
/// Of two fixes that overlap, the second waits for the next round.
const FIX_ROUNDS: usize = 4;

pub struct Clippy {
    pub program: PathBuf,
    unit: RustUnit,
    cargo: Cargo,
    view: Arc<View>,
}

type Findings = Vec<(FilePath, Finding)>;

impl Clippy {
    pub fn find(unit: &RustUnit, cargo: Cargo, view: Arc<View>) -> Option<Clippy> {
        view.resolved.as_ref().ok().filter(|_| cargo.config.rust.clippy.is_on())?;
        // rustup has a stand-in on PATH, whether or not Clippy is installed.
        let on_path = || find_program(PROGRAM, &cargo.context).filter(|_| !view.toolchain.is_by_rustup);
        let program = view.toolchain.program(PROGRAM).or_else(on_path)?;
        Some(Clippy { program, unit: unit.clone(), cargo, view })
    }

    /// Where Clippy may look for the settings of a folder.
    fn config_files(&self, folder: &Path) -> Vec<PathBuf> {
        let configured = self.view.settings.variables(&self.cargo.context).remove("CLIPPY_CONF_DIR").map(PathBuf::from);
        let named =
            configured.or(self.cargo.context.path("CLIPPY_CONF_DIR")).map(|named| self.cargo.folder.join(named));
        named
            .as_deref()
            .unwrap_or(folder)
            .ancestors()
            .flat_map(|above| CONFIG_FILES.map(|name| above.join(name)))
            .collect()
    }

    async fn call(&self, Resolved { metadata, selection, .. }: &Resolved) -> Result<Findings> {
        super::cargo::make_output_folder(&metadata.target_folder);
        let (cargo, folder) = (&self.cargo, metadata.target_folder.join(OWN_FOLDER));
        // Benchmarks often need a nightly compiler, so they are left out as `cargo test` leaves them out.
        let is_chosen =
            |package: &&Package| package.is_member && (!selection.is_empty() || package.folder() == cargo.folder);
        let has_library =
            metadata.packages.iter().filter(is_chosen).flat_map(|it| &it.targets).any(|it| it.is_library());
        let mut targets = vec!["--bins", "--tests", "--examples"];
        targets.extend(has_library.then_some("--lib"));
        targets.retain(|_| !cargo.arguments.selects_targets());
        // Clippy has cargo watch the settings file that it read, but not the places where it found none. Its arguments count.
        let local = metadata.packages.iter().filter(|package| package.is_local());
        let present = local.flat_map(|package| self.config_files(package.folder())).filter(|path| path.is_file());
        let mark = format!(
            "--cfg=tctx_{}",
            Digest::of_value(&present.map(|it| it.display().to_string()).collect::<Vec<_>>()).short()
        );
        let command = || {
            let command = cargo.command("clippy").args(["--no-deps", "--keep-going", "--message-format=json"]);
            let command =
                command.args(*selection).args(&targets).args(cargo.arguments.for_clippy()).args(["--", &mark]);
            command.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder).in_background(true)
        };
        let (known, never) = ((metadata, &self.unit.shared.ledger), CancellationToken::new());
        let build = Build::run(&command, known, [&folder, &folder], false, &|| (), &never).await?;
        let build = build.unwrap_or_default();

        let mut findings: Findings =
            build.diagnostics.iter().filter_map(|(_, it)| self.finding(metadata, it)).collect();
        findings.sort_by(|(a, x), (b, y)| (a, x.start, &x.code, &x.message).cmp(&(b, y.start, &y.code, &y.message)));
        findings.dedup();
        if !build.succeeded && !findings.iter().any(|(_, finding)| finding.is_error) {
            let first = build.diagnostics.iter().find(|(_, it)| it.is_error()).and_then(|(_, it)| it.rendered.as_ref());
            let (folder, account) = (cargo.folder.display(), first.unwrap_or(&build.printed));
            let message = format!("Clippy failed. Run `cargo clippy` in {folder} to see why.\n{account}");
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        }
        Ok(findings)
    }

    fn finding(&self, metadata: &Metadata, diagnostic: &Diagnostic) -> Option<(FilePath, Finding)> {
        let file_of = |span: &Span| errors::file_of(&self.cargo.host.root, metadata, span);
        let (file, span) = diagnostic.places().find_map(|span| Some((file_of(span)?, span)))?;
        let is_source = file.ends_with(".rs");
        let code = diagnostic.code.as_ref().map_or("syntax", |code| &code.code).to_owned();
        let suggestions = diagnostic.children.iter().filter_map(|child| {
            let spans: Vec<&Span> = child.spans.iter().filter(|it| it.suggested_replacement.is_some()).collect();
            let all_are = |allowed: &[&str]| {
                spans.iter().all(|it| allowed.contains(&it.suggestion_applicability.as_deref().unwrap_or_default()))
            };
            let edit = |span: &&Span| {
                let ((start, end), text) = (range(span), span.suggested_replacement.clone()?);
                (file_of(span)? == file).then_some(Edit { start, end, text })
            };
            let mut edits: Vec<Edit> = spans.iter().map(edit).collect::<Option<_>>()?;
            edits.sort_by_key(|edit| (edit.start, edit.end));
            // Edits of one place are alternatives.
            let is_one = edits.windows(2).all(|it| it[0].end <= it[1].start && it[0].start != it[1].start);
            let fix = Fix { title: child.message.clone(), is_safe: all_are(&["MachineApplicable"]), edits };
            (is_one && !spans.is_empty() && all_are(&["MachineApplicable", "MaybeIncorrect"])).then_some(fix)
        });
        let fix = suggestions.min_by_key(|fix| !fix.is_safe);
        let url = diagnostic.children.iter().find_map(|it| it.message.strip_prefix("for further information visit "));
        let ((start, end), message, is_error) = (range(span), diagnostic.message.clone(), diagnostic.is_error());
        is_source.then(|| (file, Finding { code, message, is_error, start, end, url: url.map(str::to_owned), fix }))
    }

    /// Returns the files that it changed, each with what it held before.
    fn fix(&self, findings: &Findings, texts: &mut BTreeMap<FilePath, String>) -> Result<Vec<(FilePath, String)>> {
        let (root, mut changed) = (&self.cargo.host.root, Vec::new());
        for own in findings.chunk_by(|(a, _), (b, _)| a == b) {
            let file = &own[0].0;
            // An edit since Clippy began may have moved every place.
            let Some(text) = texts.get_mut(file).filter(|text| root.text(file) == **text) else { continue };
            let fixed = apply(text, own.iter().filter_map(|(_, it)| it.fix.as_ref()).filter(|fix| fix.is_safe));
            if fixed != *text {
                std::fs::write(root.absolute(file), &fixed).map_err(Error::cannot(format!("write {file}")))?;
                changed.push((file.clone(), std::mem::replace(text, fixed)));
            }
        }
        Ok(changed)
    }
}

fn range(span: &Span) -> (Position, Position) {
    (
        Position { row: span.line_start, column: span.column_start },
        Position { row: span.line_end, column: span.column_end },
    )
}

/// Leaves out a fix that touches an earlier one.
fn apply<'a>(text: &str, fixes: impl Iterator<Item = &'a Fix>) -> String {
    let first = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let starts: Vec<usize> = [first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset = |Position { row, column }| {
        let start = *starts.get((row as usize).checked_sub(1)?)?;
        let offsets = text[start..].char_indices().map(|(at, _)| start + at);
        offsets.chain([text.len()]).nth((column as usize).checked_sub(1)?)
    };
    let mut taken: Vec<(usize, usize, &str)> = Vec::new();
    for fix in fixes {
        let edits = fix.edits.iter().map(|edit| Some((offset(edit.start)?, offset(edit.end)?, edit.text.as_str())));
        let is_free = |&(start, end, _): &(usize, usize, &str)| taken.iter().all(|it| end < it.0 || it.1 < start);
        let edits = edits.collect::<Option<Vec<_>>>().filter(|edits| edits.iter().all(is_free));
        taken.extend(edits.into_iter().flatten());
    }
    taken.sort();
    let (mut fixed, line_end) = (text.to_owned(), if text.contains("\r\n") { "\r\n" } else { "\n" });
    for (start, end, new) in taken.into_iter().rev() {
        fixed.replace_range(start..end.max(start), &new.replace("\r\n", "\n").replace('\n', line_end));
    }
    fixed
}

fn is_compile_error((_, finding): &(FilePath, Finding)) -> bool {
    finding.is_error && (finding.code == "syntax" || finding.code.starts_with('E'))
}

#[async_trait]
impl Linter for Clippy {
    fn name(&self) -> &'static str {
        "clippy"
    }

    fn takes(&self, path: &FilePath) -> bool {
        path.ends_with(".rs")
    }

    fn breadth(&self) -> Breadth {
        Breadth::Build
    }

    fn settings(&self, folder: &FilePath) -> Digest {
        let files = self.config_files(&self.cargo.host.root.absolute(folder));
        let contents: Vec<_> = files.iter().filter_map(|path| read_file(path)).collect();
        let facets = self.view.resolved.as_ref().ok().map(|resolved| &resolved.facets);
        Digest::of_value(&(&self.view.tools, facets, contents))
    }

    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Findings> {
        let Ok(resolved) = &self.view.resolved else { return Ok(Vec::new()) };
        let root = &self.cargo.host.root;
        let text = |file: &FilePath| Some((file.clone(), String::from_utf8(root.read(file)?).ok()?));
        let mut texts = files.iter().filter(|_| fix).filter_map(text).collect();
        let mut findings = self.call(resolved).await?;
        for _ in 0..FIX_ROUNDS {
            let is_broken = findings.iter().any(is_compile_error);
            let changed = if is_broken { Vec::new() } else { self.fix(&findings, &mut texts)? };
            if changed.is_empty() {
                break;
            }
            match self.call(resolved).await {
                Ok(after) if !after.iter().any(is_compile_error) => findings = after,
                // A fix that is right for the tests' build can be wrong for the library's.
                _ => {
                    for (file, before) in changed.iter().filter(|(file, _)| root.text(file) == texts[file]) {
                        std::fs::write(root.absolute(file), before)
                            .map_err(Error::cannot(format!("restore {file}")))?;
                    }
                    break;
                }
            }
        }
        Ok(findings)
    }
}
