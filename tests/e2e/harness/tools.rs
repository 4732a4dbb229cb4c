//! The tools in `target/tools`, and the macros that skip a test whose tool is missing.

use std::io::Write;
use std::path::PathBuf;

use super::{Project, repository};

/// Evaluates to the folder of a [`Tool`], or skips the rest of the test.
macro_rules! require {
    ($tool:expr) => {
        match $tool.find() {
            Some(folder) => folder,
            None => return,
        }
    };
}

/// A copy of `tests/projects/shop`, whose `.venv` is the given [`Tool`], or pytest 8.
macro_rules! shop {
    () => {
        shop!($crate::harness::Tool::Pytest8)
    };
    ($tool:expr) => {
        $crate::harness::Project::new("shop").with_venv(&require!($tool))
    };
}

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Axios,
    /// A virtual environment without pytest.
    Bare,
    Biome,
    /// SeaweedFS and actionlint.
    Ci,
    /// A link to the system's.
    Chromium,
    /// With Ninja and GoogleTest.
    Cmake,
    CodeServer,
    /// A conda environment with pytest.
    Conda,
    Dotnet,
    Eslint,
    /// The packages of the VS Code extension, and npm's cache of them.
    Extension,
    /// With golangci-lint.
    Go,
    /// With a JDK of its own.
    Gradle,
    Helix,
    /// With Babel's presets.
    Jest29,
    /// With ts-jest.
    Jest30,
    /// A local repository with what `tests/projects/maven-tools` uses.
    Maven,
    Maturin,
    /// The official client SDK, for Node.
    Mcp,
    Mvn,
    Neovim,
    /// A later Node than the oldest that tctx supports.
    NewNode,
    Playwright,
    /// pytest 8 with xdist, pytest-cov and Jinja.
    Plugins,
    Pnpm,
    Poetry,
    Postgres,
    /// The sources of PyO3 and of what it needs.
    Pyo3,
    /// On the oldest Python that tctx supports.
    Pytest7,
    Pytest8,
    /// On the newest Python.
    Pytest9,
    /// Ruff with pytest 8.
    Ruff,
    /// A package that holds it.
    SarifSchema,
    Tmux,
    Uv,
    /// Python's, for JSON and XML schemas.
    Validators,
    /// With jsdom, React, Sass, Svelte and Vue.
    Vitest3,
    Vitest4,
    /// pytest 8 with Django, FastAPI, SQLAlchemy and both PostgreSQL drivers.
    Web,
    /// Packages to install without the network.
    Wheels,
}

impl Tool {
    /// The tool's folder. If it is not installed, this says that the test is skipped; in CI it fails the test.
    pub fn find(self) -> Option<PathBuf> {
        if self.stamp().is_some() {
            return Some(self.folder().canonicalize().unwrap());
        }
        let problem = format!("{} is missing; scripts/install-test-tools installs it", self.folder().display());
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{problem}");
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        // Unlike `eprintln!`, this is not captured when the test passes.
        std::io::stderr().write_all(format!("\nSKIPPED {test}: {problem}\n").as_bytes()).unwrap();
        None
    }

    /// Whether the tool was installed with a pin such as `pytest==8.4.2`.
    pub fn has_pin(self, pin: &str) -> bool {
        self.stamp().is_some_and(|stamp| stamp.lines().any(|line| line == pin))
    }

    fn stamp(self) -> Option<String> {
        std::fs::read_to_string(self.folder().join("installed.txt")).ok()
    }

    fn folder(self) -> PathBuf {
        repository("target/tools").join(match self {
            Tool::Axios => "axios",
            Tool::Maturin => "maturin",
            Tool::Pyo3 => "pyo3",
            Tool::Bare => "bare",
            Tool::Biome => "biome",
            Tool::Ci => "ci",
            Tool::Chromium => "chromium",
            Tool::CodeServer => "code-server",
            Tool::Extension => "extension",
            Tool::Playwright => "playwright",
            Tool::Mcp => "mcp",
            Tool::Cmake => "cmake",
            Tool::Dotnet => "dotnet",
            Tool::Eslint => "eslint",
            Tool::Jest29 => "jest29",
            Tool::Jest30 => "jest30",
            Tool::NewNode => "node24",
            Tool::Pnpm => "pnpm",
            Tool::Vitest3 => "vitest3",
            Tool::Vitest4 => "vitest4",
            Tool::Conda => "python3.14",
            Tool::Go => "go",
            Tool::Gradle => "gradle",
            Tool::Helix => "helix",
            Tool::Maven => "maven",
            Tool::Mvn => "mvn",
            Tool::Neovim => "nvim",
            Tool::Plugins => "plugins",
            Tool::Poetry => "poetry",
            Tool::Postgres => "postgresql",
            Tool::Pytest7 => "pytest7",
            Tool::Pytest8 => "pytest8",
            Tool::Pytest9 => "pytest9",
            Tool::Ruff => "ruff",
            Tool::SarifSchema => "sarif",
            Tool::Tmux => "tmux",
            Tool::Uv => "uv",
            Tool::Validators => "validators",
            Tool::Web => "web",
            Tool::Wheels => "wheels",
        })
    }
}

impl Project {
    /// Puts Go on `PATH`, with no network. All tests share one build cache, so the standard library is compiled once.
    pub fn with_go(mut self) -> Option<Project> {
        self.prepend_to_path(&Tool::Go.find()?.join("bin"));
        self.set_variable("GOCACHE", repository("target/go-cache"));
        self.write("../home/.config/go/env", "GOPROXY=off\nGOTOOLCHAIN=local\n");
        Some(self)
    }

    /// Puts Maven and Java on `PATH`, offline. A pom may use what `tests/projects/maven-tools/pom.xml` does.
    pub fn with_maven(mut self) -> Option<Project> {
        let repository = Tool::Maven.find()?.join("repository");
        self.provide(&Tool::Mvn.find()?.join("bin/mvn"));
        self.provide(&which::which("java").expect("the tests need a JDK"));
        let settings = format!("<localRepository>{}</localRepository><offline>true</offline>", repository.display());
        self.write("../home/.m2/settings.xml", format!("<settings>{settings}</settings>"));
        // Java takes no notice of `HOME`.
        self.set_variable("MAVEN_OPTS", format!("-Duser.home={}", self.outside("home").display()));
        self.set_variable("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        Some(self)
    }

    /// Puts CMake, CTest and Ninja on `PATH`, and lets `find_package` find GoogleTest. The compiler is the system's.
    pub fn with_cmake(mut self) -> Option<Project> {
        let folder = Tool::Cmake.find()?;
        ["cmake", "ctest", "ninja"].iter().for_each(|name| self.provide(&folder.join("bin").join(name)));
        self.set_variable("CMAKE_PREFIX_PATH", folder);
        Some(self)
    }

    /// Puts Node on `PATH`, and links the tools' packages into the root's `node_modules`.
    pub fn with_node(self, tools: &[Tool]) -> Option<Project> {
        self.provide(&which::which("node").expect("the tests need Node"));
        self.append(".gitignore", "node_modules\n");
        tools.iter().try_for_each(|&tool| self.install("", tool))?;
        Some(self)
    }

    pub fn install(&self, folder: &str, tool: Tool) -> Option<()> {
        let (from, to) = (tool.find()?.join("node_modules"), self.path(folder).join("node_modules"));
        std::fs::create_dir_all(to.join(".bin")).unwrap();
        for inner in ["", ".bin"] {
            for entry in std::fs::read_dir(from.join(inner)).into_iter().flatten().map(Result::unwrap) {
                // Two tools may bring the same package, and each finds its own through the link's real path.
                let _ = std::os::unix::fs::symlink(entry.path(), to.join(inner).join(entry.file_name()));
            }
        }
        let _ = std::fs::remove_file(to.join(".package-lock.json"));
        Some(())
    }
}
