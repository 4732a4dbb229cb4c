//! Which CMake builds a project, where, and with what settings. It runs nothing.

use std::path::{Path, PathBuf};

use crate::languages::Host;
use crate::languages::cpp::project::{self, CACHE};
use crate::model::{Context, CppConfig, Digest, Error, ErrorCode, FilePath, Result, Stamped};
use crate::process::{find_program, program_hash};

/// The variables that CMake or a compiler goes by.
pub const STEERING: &str = "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
                            CMAKE_BUILD_TYPE CMAKE_GENERATOR CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE PKG_CONFIG_PATH";

pub struct Setup {
    pub cmake: PathBuf,
    pub ctest: PathBuf,
    pub project: PathBuf,
    pub build: PathBuf,
    /// The build folder is tctx's, and not the user's.
    pub is_own: bool,
    pub arguments: Vec<String>,
    /// Of the programs and the arguments.
    pub identity: Digest,
    stamp: Stamped<()>,
}

impl Setup {
    pub fn find(host: &Host, folder: &FilePath, config: &CppConfig, context: &Context) -> Result<Setup> {
        let missing = |name: &str| {
            let message =
                format!("`{name}` is not on PATH. Install CMake 3.21 or later, or add its bin folder to PATH");
            Error::new(ErrorCode::MissingRunner, message)
        };
        let cmake = find_program("cmake", context).ok_or_else(|| missing("cmake"))?;
        let beside = cmake.canonicalize().ok().map(|real| real.with_file_name("ctest")).filter(|it| it.is_file());
        let ctest = beside.or_else(|| find_program("ctest", context)).ok_or_else(|| missing("ctest"))?;

        let project = host.root.absolute(folder);
        let preset = config.preset.iter().map(|name| format!("--preset={name}"));
        let arguments: Vec<String> = preset.chain(config.cmake_args.iter().cloned()).collect();
        // Arguments would stay in the cache of a folder that the user did not offer.
        let may_share = arguments.is_empty() || config.build_folder.is_some();
        let shared = may_share.then(|| project::user_folder(&project, config)).flatten();

        let compilers =
            ["cc", "c++"].iter().filter(|_| shared.is_none()).filter_map(|name| find_program(name, context));
        let programs: Vec<PathBuf> = compilers.chain([cmake.clone()]).collect();
        let stamp = Stamped::derive(|stamp| programs.iter().for_each(|program| stamp(program)));
        let versions: Vec<_> = programs.iter().map(|it| program_hash(it)).collect();
        let identity = Digest::of_value(&(versions, &arguments));

        let is_own = shared.is_none();
        let build = match shared {
            Some(shared) => shared.canonicalize().unwrap_or(shared),
            None => {
                let variables: Vec<_> = STEERING.split_whitespace().map(|name| context.get(name)).collect();
                let name = Digest::of_value(&(project.as_os_str(), identity, variables)).short();
                let builds = host.home.folder("builds")?;
                builds.canonicalize().unwrap_or(builds).join(name)
            }
        };
        Ok(Setup { cmake, ctest, project, build, is_own, arguments, identity, stamp })
    }

    /// What the user has chosen in their own build folder. In tctx's, the cache follows from the project.
    pub fn choices(&self, host: &Host, context: &Context) -> Digest {
        let cache = if self.is_own { Default::default() } else { project::cache(&self.build) };
        let chosen = cache
            .iter()
            .filter(|(name, (kind, _))| *name == "CMAKE_GENERATOR" || !matches!(&**kind, "INTERNAL" | "STATIC"));
        let chosen = chosen.map(|(name, (_, value))| (name, context.abstracted(&host.root, value)));
        Digest::of_value(&chosen.collect::<Vec<_>>())
    }

    pub fn cache_file(&self) -> PathBuf {
        self.build.join(CACHE)
    }

    pub fn is_built_here(&self, path: &Path) -> bool {
        path.starts_with(&self.build) && !self.project.starts_with(&self.build)
    }

    pub fn is_untouched(&self) -> bool {
        self.stamp.is_untouched()
    }
}
