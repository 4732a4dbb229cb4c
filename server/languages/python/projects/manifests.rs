//! What packaging manifests say about where a package's modules are. They stand in for the interpreter's `sys.path`.

use toml::Value;

use super::{Package, resolve};
use crate::languages::python::pytest::settings::Ini;
use crate::model::FilePath;

/// Keys of `pyproject.toml` that name folders which hold packages.
const ROOT_KEYS: &[&str] = &[
    "tool.setuptools.packages.find.where",
    "tool.poetry.packages.from",
    "tool.hatch.build.sources",
    "tool.hatch.build.dev-mode-dirs",
    "tool.hatch.build.targets.wheel.sources",
    "tool.maturin.python-source",
    "tool.pdm.build.package-dir",
    "tool.uv.build-backend.module-root",
];

/// Keys that name the packages themselves.
const PACKAGE_KEYS: &[&str] =
    &["tool.hatch.build.packages", "tool.hatch.build.targets.wheel.packages", "tool.scikit-build.wheel.packages"];

const PLUGIN_KEYS: &[&str] = &["project.entry-points.pytest11", "tool.poetry.plugins.pytest11"];

#[derive(Default)]
struct Declared {
    roots: Vec<String>,
    plugins: Vec<String>,
}

/// Nothing if the folder has no packaging manifest. In an importable folder, `setup.py` is just a module.
pub fn package(folder: &FilePath, is_importable: bool, content: &dyn Fn(&str) -> Option<Vec<u8>>) -> Option<Package> {
    let text = |name| content(name).map(|it| String::from_utf8_lossy(&it).into_owned());
    let (pyproject, cfg, script) =
        (text("pyproject.toml"), text("setup.cfg"), text("setup.py").filter(|_| !is_importable));
    pyproject.as_ref().or(cfg.as_ref()).or(script.as_ref())?;

    let mut declared = Declared::default();
    if let Some(table) = pyproject.and_then(|it| it.parse().ok()) {
        declared.pyproject(&Value::Table(table));
    }
    if let Some(ini) = cfg.and_then(|it| Ini::parse(&it)) {
        declared.setup_cfg(&ini);
    }
    if let Some(script) = script {
        declared.setup_script(&script);
    }
    let mut roots = Vec::new();
    for root in declared.roots.iter().map(String::as_str).chain(["src", "."]).filter_map(|it| resolve(folder, it)) {
        if !roots.contains(&root) {
            roots.push(root);
        }
    }
    Some(Package { folder: folder.clone(), roots, plugins: declared.plugins, is_auxiliary: false })
}

impl Declared {
    fn pyproject(&mut self, document: &Value) {
        let strings = |keys: &'static [&str]| keys.iter().flat_map(|it| values(document, it)).filter_map(Value::as_str);
        let entries = |key| values(document, key).into_iter().filter_map(Value::as_table).flatten();
        self.roots.extend(strings(ROOT_KEYS).map(str::to_owned));
        self.roots.extend(strings(PACKAGE_KEYS).map(|it| format!("{it}/..")));
        for (package, folder) in entries("tool.setuptools.package-dir") {
            self.package_dir(package, folder.as_str().unwrap_or_default());
        }
        for target in PLUGIN_KEYS.iter().flat_map(|it| entries(it)).filter_map(|(_, it)| it.as_str()) {
            self.plugin(target);
        }
    }

    fn setup_cfg(&mut self, ini: &Ini) {
        let lines = |section, key: &'static str| {
            let entries = ini.section(section).unwrap_or_default().iter();
            entries.filter(move |(name, _)| name == key).flat_map(|(_, value)| value.lines())
        };
        for (package, folder) in lines("options", "package_dir").filter_map(|it| it.split_once('=')) {
            self.package_dir(package.trim(), folder.trim());
        }
        self.roots.extend(lines("options.packages.find", "where").map(str::to_owned));
        for (_, target) in lines("options.entry_points", "pytest11").filter_map(|it| it.split_once('=')) {
            self.plugin(target);
        }
    }

    /// The script is never run, so this sees only `package_dir={"": "lib"}` written out.
    fn setup_script(&mut self, script: &str) {
        let mapping = script.split_once("package_dir").and_then(|(_, rest)| rest.split_once('{')?.1.split_once('}'));
        for (package, folder) in mapping.into_iter().flat_map(|it| it.0.split(',')).filter_map(|it| it.split_once(':'))
        {
            let quotes = [' ', '\t', '\r', '\n', '"', '\''];
            self.package_dir(package.trim_matches(quotes), folder.trim_matches(quotes));
        }
    }

    /// A package whose folder has another name than its own has no root.
    fn package_dir(&mut self, package: &str, folder: &str) {
        self.roots.extend(folder.trim_end_matches('/').strip_suffix(&package.replace('.', "/")).map(str::to_owned));
    }

    fn plugin(&mut self, target: &str) {
        self.plugins.extend(target.split(':').next().map(|it| it.trim().to_owned()));
    }
}

/// The values under a dotted key, looking into every array on the way.
fn values<'a>(document: &'a Value, key: &str) -> Vec<&'a Value> {
    key.split('.').fold(vec![document], |found, part| {
        let members = found.into_iter().filter_map(|it| it.get(part));
        members.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice)).collect()
    })
}
