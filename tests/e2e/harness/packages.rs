//! A virtual environment of the project's own, whose packages a test may change.

use std::fs;
use std::path::PathBuf;

use super::{Project, Tool, execute};

/// The environment's `site-packages`.
pub struct Packages(PathBuf);

impl Packages {
    /// Makes `.venv`, with pytest in it. Returns `None` if a tool is missing.
    pub fn create(project: &Project) -> Option<Packages> {
        let (uv, base, wheels) = (Tool::Uv.find()?.join("bin/uv"), Tool::Bare.find()?, Tool::Wheels.find()?);
        let python = project.path(".venv/bin/python");
        execute(project.command(base.join("bin/python")).args(["-m", "venv", "--without-pip", ".venv"])).exits(0);
        let mut install = project.command(uv);
        install.args(["pip", "install", "pytest", "--offline", "--no-index", "--find-links"]).arg(wheels);
        execute(install.arg("--python").arg(&python)).exits(0);
        let question = "import sysconfig; print(sysconfig.get_path('purelib'))";
        Some(Packages(execute(project.command(python).args(["-c", question])).exits(0).last_line().into()))
    }

    /// Installs a package of one module, in place of any other release of it.
    pub fn install(&self, name: &str, version: u32, source: &str) {
        for entry in fs::read_dir(&self.0).unwrap().map(Result::unwrap) {
            if entry.file_name().to_str().unwrap().split('-').next() == Some(name) {
                fs::remove_dir_all(entry.path()).unwrap();
            }
        }
        let (module, info) = (format!("{name}/__init__.py"), format!("{name}-{version}.dist-info"));
        let files = [
            (format!("{info}/METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")),
            (format!("{info}/RECORD"), format!("{module},,\n{info}/METADATA,,\n{info}/RECORD,,\n")),
            (module, source.to_owned()),
        ];
        for (file, contents) in files {
            fs::create_dir_all(self.0.join(&file).parent().unwrap()).unwrap();
            fs::write(self.0.join(file), contents).unwrap();
        }
    }
}
