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
    /// A virtual environment without pytest.
    Bare,
    /// A conda environment with pytest.
    Conda,
    /// With golangci-lint.
    Go,
    Neovim,
    /// pytest 8 with xdist, pytest-cov and Jinja.
    Plugins,
    Poetry,
    Postgres,
    /// On the oldest Python that tctx supports.
    Pytest7,
    Pytest8,
    /// On the newest Python.
    Pytest9,
    /// Ruff with pytest 8.
    Ruff,
    Uv,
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
            Tool::Bare => "bare",
            Tool::Conda => "python3.14",
            Tool::Go => "go",
            Tool::Neovim => "nvim",
            Tool::Plugins => "plugins",
            Tool::Poetry => "poetry",
            Tool::Postgres => "postgresql",
            Tool::Pytest7 => "pytest7",
            Tool::Pytest8 => "pytest8",
            Tool::Pytest9 => "pytest9",
            Tool::Ruff => "ruff",
            Tool::Uv => "uv",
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
}
