//! Biome. Its JSON report changes between releases, and its report for GitHub Actions does not.
//!
//! It reports nothing on text from stdin, and no report holds its fixes. For both, it is run on a copy of the file in a
//! scratch folder, with the settings around it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{JsLinter, end_of};
use crate::languages::{Edit, Finding, Fix, Position};
use crate::model::{Error, FilePath, Result, Root};

type Found = Vec<(FilePath, Finding)>;

impl JsLinter {
    pub(super) async fn biome_files(&self, home: &FilePath, files: &[FilePath], fix: bool) -> Result<Found> {
        let root = &self.unit.shared.host.root;
        let mut found = self.biome(root, home, files, fix).await?;
        let texts: BTreeMap<FilePath, String> = found.iter().map(|(file, _)| (file.clone(), root.text(file))).collect();
        if !fix && !texts.is_empty() {
            let (_folder, copy) = self.copy(&texts)?;
            self.add_fixes(&copy, home, &texts, &mut found).await?;
        }
        Ok(found)
    }

    pub(super) async fn biome_text(&self, home: &FilePath, file: &FilePath, text: &str) -> Result<Vec<Finding>> {
        let texts = BTreeMap::from([(file.clone(), text.to_owned())]);
        let (_folder, copy) = self.copy(&texts)?;
        let mut found = self.biome(&copy, home, std::slice::from_ref(file), false).await?;
        if !found.is_empty() {
            self.add_fixes(&copy, home, &texts, &mut found).await?;
        }
        Ok(found.into_iter().map(|(_, finding)| finding).collect())
    }

    /// A finding of a kind that the safe fixes make rarer gets all of them, as one edit.
    async fn add_fixes(
        &self,
        copy: &Root,
        home: &FilePath,
        texts: &BTreeMap<FilePath, String>,
        found: &mut Found,
    ) -> Result<()> {
        let left = self.biome(copy, home, &texts.keys().cloned().collect::<Vec<_>>(), true).await?;
        let mut fixed: BTreeMap<(FilePath, String), isize> = BTreeMap::new();
        for (all, step) in [(&*found, 1), (&left, -1)] {
            all.iter().for_each(|(file, it)| *fixed.entry((file.clone(), it.code.clone())).or_default() += step);
        }
        let edits: BTreeMap<&FilePath, Edit> =
            texts.iter().filter_map(|(it, text)| Some((it, edit(text, &copy.text(it))?))).collect();
        for (file, finding) in found.iter_mut().filter(|(file, it)| fixed[&(file.clone(), it.code.clone())] > 0) {
            let fix = |edit: &Edit| Fix {
                title: "Apply the safe fixes to this file".into(),
                is_safe: true,
                edits: vec![edit.clone()],
            };
            finding.fix = edits.get(file).map(fix);
        }
        Ok(())
    }

    fn copy(&self, texts: &BTreeMap<FilePath, String>) -> Result<(tempfile::TempDir, Root)> {
        let host = &self.unit.shared.host;
        let folder =
            tempfile::tempdir_in(host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let copy = Root::new(&folder.path().canonicalize().map_err(Error::cannot("make a scratch folder"))?);
        let write = |path: &FilePath, bytes: &[u8]| {
            std::fs::create_dir_all(copy.absolute(&path.parent().unwrap_or_default()))?;
            std::fs::write(copy.absolute(path), bytes)
        };
        let fill = || -> std::io::Result<()> {
            for (file, text) in texts {
                for path in
                    self.setting_files(&file.parent().unwrap_or_default()).iter().filter(|it| !texts.contains_key(*it))
                {
                    host.root.read(path).map_or(Ok(()), |bytes| write(path, &bytes))?;
                }
                write(file, text.as_bytes())?;
                for modules in file.ancestors().map(|folder| folder.join("node_modules")) {
                    let (real, link) = (host.root.absolute(&modules), copy.absolute(&modules));
                    if real.is_dir() && !link.exists() {
                        std::os::unix::fs::symlink(real, link)?;
                    }
                }
            }
            Ok(())
        };
        fill().map_err(Error::cannot("copy the files for Biome"))?;
        Ok((folder, copy))
    }

    async fn biome(&self, root: &Root, home: &FilePath, files: &[FilePath], fix: bool) -> Result<Found> {
        let flags = ["lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off"];
        let folder = root.absolute(home);
        let command = self.command(&folder).args(flags).args(fix.then_some("--write"));
        let output = command.args(files.iter().map(|file| root.absolute(file))).output(&[]).await?;
        let text = String::from_utf8_lossy(&output.stdout);
        let found: Found =
            text.lines().filter_map(finding).map(|(path, it)| (root.key(folder.join(path)), it)).collect();
        let is_of_files = |(file, finding): &(FilePath, Finding)| files.contains(file) && finding.is_error;
        if !output.status.success() && !found.iter().any(is_of_files) {
            return Err(self.failure(home, &output));
        }
        Ok(found.into_iter().filter(|(file, _)| files.contains(file)).collect())
    }
}

/// Reads `::error title=RULE,file=PATH,line=1,endLine=1,col=1,endColumn=4::MESSAGE`.
fn finding(line: &str) -> Option<(PathBuf, Finding)> {
    let (severity, rest) = line.strip_prefix("::")?.split_once(" title=")?;
    let (code, rest) = rest.split_once(",file=")?;
    let (path, rest) = rest.split_once(",line=")?;
    let (numbers, message) = rest.split_once("::")?;
    let numbers: Vec<u32> = numbers.split(',').filter_map(|it| it.rsplit('=').next()?.parse().ok()).collect();
    let [row, end_row, column, end_column] = numbers.try_into().ok()?;
    let plain = |text: &str| {
        [("%0D", "\r"), ("%0A", "\n"), ("%3A", ":"), ("%2C", ","), ("%25", "%")]
            .iter()
            .fold(text.to_owned(), |text, (code, it)| text.replace(code, it))
    };
    let (start, end) = (Position { row, column }, Position { row: end_row, column: end_column });
    let finding = Finding {
        code: plain(code),
        message: plain(message),
        is_error: severity == "error",
        start,
        end,
        url: None,
        fix: None,
    };
    Some((Path::new(&plain(path)).into(), finding))
}

/// Replaces the lines from the first that differs to the last.
fn edit(old: &str, new: &str) -> Option<Edit> {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}'));
    let same = |(old, new): &(&str, &str)| old == new;
    let lines = |text| str::split_inclusive(text, '\n');
    let start: usize = lines(old).zip(lines(new)).take_while(same).map(|(line, _)| line.len()).sum();
    let end: usize =
        lines(&old[start..]).rev().zip(lines(&new[start..]).rev()).take_while(same).map(|(it, _)| it.len()).sum();
    let text = new[start..new.len() - end].into();
    (old != new).then(|| Edit { start: end_of(&old[..start]), end: end_of(&old[..old.len() - end]), text })
}
