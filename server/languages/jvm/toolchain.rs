//! The build tool and the JDK that a client's variables lead to. Nothing is run to find them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::layout::{Build, Project, Tool};
use super::maven;
use crate::model::{Context, Digest, Error, ErrorCode, JvmConfig, Result, Root, Signature, Stamped, read_file};
use crate::process::find_program;

/// The variables that the JVM, the build tools or a version manager read.
const VARIABLES: &str = "JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS JAVA_OPTS MAVEN_OPTS MAVEN_ARGS MAVEN_CONFIG \
    GRADLE_OPTS JENV_VERSION ASDF_JAVA_VERSION TZ LANG LC_ALL LC_CTYPE LC_MESSAGES LD_LIBRARY_PATH";
/// Version managers read these, in the build's folder or above it.
const CHOOSING: [&str; 5] = [".java-version", ".sdkmanrc", ".tool-versions", "mise.toml", ".mise.toml"];

pub struct Toolchain {
    /// The program, and what goes before its arguments.
    pub words: Vec<OsString>,
    pub java: PathBuf,
    /// Where the tool keeps the user's settings: `.m2` or `.gradle`.
    pub user_folder: PathBuf,
    pub arguments: Vec<String>,
    pub tools: Vec<(String, Digest)>,
    pub facets: Vec<(String, Digest)>,
    pub variables: BTreeSet<String>,
}

pub fn facet_of(project: &Project) -> String {
    format!("the settings of module {}", project.name)
}

pub fn locate_java(context: &Context) -> Result<PathBuf> {
    let missing = |message: String| Error::new(ErrorCode::MissingRunner, message);
    match context.path("JAVA_HOME").map(|home| home.join("bin/java")) {
        Some(java) if java.is_file() => Ok(java),
        Some(java) => Err(missing(format!("{} is not there. Set JAVA_HOME to the folder of a JDK", java.display()))),
        None => find_program("java", context)
            .ok_or_else(|| missing("`java` is not on PATH. Install a JDK, or set JAVA_HOME to one".into())),
    }
}

/// The project's wrapper, or else the installed tool.
pub fn locate_tool(root: &Root, build: &Build, config: &JvmConfig, context: &Context) -> Result<PathBuf> {
    let (wrapper, program) = build.tool.programs();
    let own = Some(root.absolute(&build.folder).join(wrapper)).filter(|it| config.wrapper.is_on() && it.is_file());
    own.or_else(|| find_program(program, context)).ok_or_else(|| {
        let message = format!("`{program}` is not on PATH. Install {:?}, or add its bin folder to PATH", build.tool);
        Error::new(ErrorCode::MissingRunner, message)
    })
}

impl Toolchain {
    pub fn find(root: &Root, build: &Build, config: &JvmConfig, context: &Context) -> Result<Stamped<Toolchain>> {
        let (program, java) = (locate_tool(root, build, config, context)?, locate_java(context)?);
        Ok(Stamped::derive(|stamp| Toolchain::describe((program, java), root, build, config, context, stamp)))
    }

    fn describe(
        (program, java): (PathBuf, PathBuf),
        root: &Root,
        build: &Build,
        config: &JvmConfig,
        context: &Context,
        stamp: &mut dyn FnMut(&Path),
    ) -> Toolchain {
        let (is_maven, folder) = (build.tool == Tool::Maven, root.absolute(&build.folder));
        let arguments = if is_maven { config.maven_args.clone() } else { config.gradle_args.clone() };
        let user_folder = user_folder(build.tool, context);
        let [jdk, installation] = [&java, &program].map(|path| {
            stamp(path);
            let real = path.canonicalize().unwrap_or_default();
            real.ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
        });
        let mut listed = |folder: PathBuf| {
            stamp(&folder);
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect::<BTreeSet<_>>()
        };
        // The names of its libraries hold its version.
        let libraries = if program.starts_with(&folder) { BTreeSet::new() } else { listed(installation.join("lib")) };
        let mut outside: Vec<PathBuf> = listed(user_folder.join("init.d")).into_iter().collect();
        let own =
            ["settings.xml", "toolchains.xml", "../.mavenrc", "gradle.properties", "init.gradle", "init.gradle.kts"];
        outside.extend(own.map(|name| user_folder.join(name)));
        outside.push(installation.join("conf/settings.xml"));
        let named = arguments.iter().filter_map(|it| it.rsplit('=').next()).map(|it| folder.join(it));
        outside.extend(named.filter(|it| it.is_file()));

        let mut variables: BTreeSet<String> = VARIABLES.split_whitespace().map(Into::into).collect();
        let mut digest = |path: &Path| {
            stamp(path);
            let bytes = read_file(path)?;
            variables.extend(variables_in(&bytes));
            let meaning = path.ends_with(maven::MANIFEST).then(|| maven::meaning(&bytes)).flatten();
            Some(meaning.unwrap_or_else(|| Digest::of(context.abstracted(root, &bytes.escape_ascii().to_string()))))
        };
        let chosen: Vec<_> =
            folder.ancestors().flat_map(|it| CHOOSING.map(|name| it.join(name))).filter_map(|it| digest(&it)).collect();
        let release = digest(&jdk.join("release"));
        let release = release.or_else(|| Some(Digest::of_value(&Signature::of(&java)?.identity())));
        let outside: Vec<_> = outside.iter().map(|path| digest(path)).collect();
        let settings: Vec<_> = build.settings.iter().filter_map(|it| Some((it, digest(&root.absolute(it))?))).collect();
        let facet = |project: &Project| {
            let manifests: Vec<_> = project.manifests.iter().map(|it| digest(&root.absolute(it))).collect();
            (facet_of(project), Digest::of_value(&manifests))
        };
        let facets = build.projects.iter().map(facet).collect();

        let libraries: Vec<_> = libraries.iter().filter_map(|it| it.file_name()).collect();
        let properties =
            context.variables.iter().filter(|(name, _)| !is_maven && name.starts_with("ORG_GRADLE_PROJECT_"));
        let properties: Vec<_> = properties.collect();
        let tools = vec![
            ("the JDK".into(), Digest::of_value(&(release, chosen))),
            (
                format!("{:?} or its settings", build.tool),
                Digest::of_value(&(libraries, outside, &arguments, properties)),
            ),
            ("a build file".into(), Digest::of_value(&settings)),
        ];
        // A wrapper loses its executable bit in an archive or a checkout from Windows.
        let is_executable = program.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
        let words = (!is_executable).then(|| "/bin/sh".into()).into_iter().chain([program.into()]).collect();
        Toolchain { words, java, user_folder, arguments, tools, facets, variables }
    }
}

fn user_folder(tool: Tool, context: &Context) -> PathBuf {
    let options = ["MAVEN_OPTS", "GRADLE_OPTS", "JAVA_TOOL_OPTIONS"].into_iter().filter_map(|name| context.get(name));
    let home = options.flat_map(str::split_whitespace).find_map(|it| it.strip_prefix("-Duser.home="));
    let home = home.map(PathBuf::from).or_else(|| context.path("HOME")).unwrap_or_else(|| "/".into());
    match tool {
        Tool::Maven => home.join(".m2"),
        Tool::Gradle => context.path("GRADLE_USER_HOME").unwrap_or_else(|| home.join(".gradle")),
    }
}

/// The variables that a build file or a filtered resource names.
pub fn variables_in(text: &[u8]) -> impl Iterator<Item = String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(?:\benv[.:]|(?:getenv|environmentVariable|\benv)(?:\(\))?(?:\.get)?\s*[(\[]\s*["'])(\w+)"#)
            .unwrap()
    });
    // Libraries for settings and logs fill these in from the environment.
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\??([A-Z][A-Z0-9_]+)[:}]").unwrap());
    let found = NAMED.captures_iter(text).chain(PLACEHOLDER.captures_iter(text));
    found.map(|it| String::from_utf8_lossy(&it[1]).into_owned())
}
