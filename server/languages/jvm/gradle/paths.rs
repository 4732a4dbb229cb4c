//! The files that a script may read while Gradle configures the build. No task has them as its inputs.

use std::sync::LazyLock;

use regex::Regex;

const STRING: &str = r#""(?:\$\{[^}\n]*\}|[^"\n])*"|'[^'\n]*'"#;
/// Each stands for the folder of the project, of the script or of the build.
const FOLDER: &str = r"(?:(?:project|rootProject|layout|settings)\.)*(?:rootDir|projectDir|settingsDir|projectDirectory|settingsDirectory)(?:\.(?:path|absolutePath|asFile))?";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(\b(?:files?|File\w*|resolve|Paths\.get|Path\.of)[ (]\s*(?:[\w.]+\s*,\s*)?)?({STRING})"))
});
static OPENER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:file|File|fileTree|Paths\.get|Path\.of)\s*\("));
static SPELLED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^\s*(?:{FOLDER}\s*,\s*)?({STRING})\s*\)")));
static ANCHOR: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^\$\{{?{FOLDER}\}}?/")));
static COMPUTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\$\{[^}]*\}|\$[\w.]+|\*)+"));
static FILE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\w*/.-]*/[\w*.-]+$|^[\w*-]*\.[A-Za-z]\w*$|^\.[\w*.-]+$"));
static READ: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\.(?:text|bytes|getText|read[A-Z]\w*|eachLine|eachFile\w*|listFiles|(?:for|use)\w*Lines?|(?:with|new|buffered)?(?:[iI]nputStream|[rR]eader)|exists|isFile|load|parse)\b|File(?:InputStream|Reader)|fileContents",
    )
});

#[derive(Debug, Default)]
pub struct Paths {
    /// Relative to one of the script's folders, or absolute. `*` stands for a computed part.
    pub spelled: Vec<String>,
    /// It reads files, and makes a path that it does not spell out.
    pub has_unspelled: bool,
}

impl Paths {
    pub fn of(script: &str) -> Paths {
        let mut spelled = Vec::new();
        for found in LITERAL.captures_iter(script) {
            let (text, is_opened) = (unquoted(&found[2]), found.get(1).is_some());
            let is_anchored = ANCHOR.is_match(text);
            let path = COMPUTED.replace_all(&ANCHOR.replace(text, ""), "*").into_owned();
            let is_plain = !path.starts_with(['*', '/']) && !path.contains(':') && !text.contains('*');
            let is_path =
                is_anchored || (is_plain && FILE_NAME.is_match(&path)) || (is_opened && !path.starts_with('*'));
            spelled.extend((is_path && !path.is_empty()).then_some(path));
        }
        let is_unspelled = |line: &str| {
            let is_spelled = |rest: &str| {
                SPELLED.captures(rest).is_some_and(|it| {
                    let text = unquoted(&it[1]);
                    !text.starts_with('$') || ANCHOR.is_match(text)
                })
            };
            let is_output = line.contains("buildDir") || line.contains("url =");
            !is_output && OPENER.find_iter(line).any(|it| !is_spelled(&line[it.end()..]))
        };
        Paths { spelled, has_unspelled: READ.is_match(script) && script.lines().any(is_unspelled) }
    }
}

fn unquoted(literal: &str) -> &str {
    &literal[1..literal.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::Paths;

    #[test]
    fn a_path_is_taken_however_it_is_written() {
        for (script, spelled, has_unspelled) in [
            (r#"version = file("$rootDir/VERSION").text"#, "VERSION", false),
            ("file('.env').readLines()", ".env", false),
            ("systemProperty 'limit', rootProject.file('LIMIT').text", "LIMIT", false),
            (r#"file("${rootProject.projectDir}/conf/${project.name}.properties").text"#, "conf/*.properties", false),
            ("new File(rootDir, 'my notes').text", "my notes", false),
            ("def name = 'local.properties'", "local.properties", false),
            ("api 'a.b:c:1.2'; exclude '**/Manual*'; id 'org.a.b'; url 'https://a.example/b'", "", false),
            ("file(name).text", "", true),
            (r#"file("${System.getProperty("user.home")}/a").readText()"#, "", true),
            ("file('conf' + name).text", "conf", true),
            ("destination = file(name)", "", false),
        ] {
            let paths = Paths::of(script);
            assert_eq!((&*paths.spelled.join(" "), paths.has_unspelled), (spelled, has_unspelled), "{script}");
        }
    }
}
