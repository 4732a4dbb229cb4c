use super::*;

#[test]
fn each_kind_of_file_gives_its_settings() {
    for (name, text) in [
        ("pytest.toml", "[pytest]\naddopts = ['-k', 'a #b']\ntestpaths = ['a', 'b']"),
        ("pyproject.toml", "[tool.pytest]\naddopts = ['-k', 'a #b']\ntestpaths = ['a', 'b']"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k \"a #b\"'\ntestpaths = 'a b'"),
        ("pytest.ini", "[pytest] ; here\naddopts = -k 'a #b'\ntestpaths =\n  a\n  # c\n\n  b"),
        ("tox.ini", "[tox]\r\na = b\r\n[pytest]\r\naddopts: -k 'a #b'\r\ntestpaths = a b"),
        ("setup.cfg", "[tool:pytest]\naddopts = -k 'a #b'\ntestpaths = a b"),
    ] {
        let expected =
            Settings { addopts: vec!["-k".into(), "a #b".into()], testpaths: words("a b"), ..Settings::default() };
        assert_eq!(Settings::read(name, text.as_bytes()), Some(expected), "{text}");
    }
}

#[test]
fn options_are_told_from_arguments() {
    let text = "[pytest]\naddopts = -ra one --cov src -p a -pb --ignore=c --ignore-glob d -o python_files=*.py -q two";
    let settings = Settings::read("pytest.ini", text.as_bytes()).unwrap();
    assert_eq!(settings.arguments().collect::<Vec<_>>(), ["one", "two"]);
    assert_eq!(settings.option("-p").collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(settings.option("--ignore").collect::<Vec<_>>(), ["c"]);
    assert_eq!(settings.python_files, ["*.py"]);
}

#[test]
fn only_files_that_pytest_heeds_have_a_fingerprint() {
    for (name, text, expected) in [
        ("pytest.ini", "", true),
        (".pytest.ini", "", true),
        ("pytest.toml", "", true),
        ("pyproject.toml", "[tool.pytest.ini_options]", true),
        ("pyproject.toml", "[project]\nname = 'pytest'\n[tool.pytest]", false),
        ("pyproject.toml", "[project", true),
        ("tox.ini", "[testenv]\ncommands = pytest", false),
        ("tox.ini", "[testenv]\na = 1\na = 2", true),
        ("setup.cfg", "[metadata]\nname = a", false),
        ("setup.cfg", "[pytest]", true),
    ] {
        assert_eq!(fingerprint(name, text.as_bytes()).is_some(), expected, "{name}: {text}");
    }
}

#[test]
fn a_fingerprint_follows_the_section_and_whatever_may_break_the_file() {
    let toml = "[project]\nversion = '1'\nurls = { a = 'b' }\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    let ini = "[tox]\nenvlist = py\n[pytest]\naddopts = -q\n";
    for (name, text, old, new, changes) in [
        ("pyproject.toml", toml, "'1'", "\"\"\"2: {\n\\\\e\"\"\"\" # it's }", false),
        ("pyproject.toml", toml, "'-q'", " \"-q\"  # quiet", false),
        ("pyproject.toml", toml, "'b'", "[\n'b',\n]", false),
        ("pyproject.toml", toml, "-q", "-x", true),
        ("pyproject.toml", toml, "'1'", "", true),
        ("pyproject.toml", toml, "[project]", "\u{FEFF}[project]", true),
        ("pyproject.toml", toml, "'b' }", "'b', }", true),
        ("pyproject.toml", toml, "'b' }", "'b'\n}", true),
        ("pyproject.toml", toml, "'1'", "\"\\e\"", true),
        ("tox.ini", ini, "= py", "= py3\n  lint\n; note", false),
        ("tox.ini", ini, "-q", "-q # note", true),
        ("tox.ini", ini, "-q", "-q\n  -x", true),
        ("tox.ini", ini, "[pytest]", " [pytest]", true),
        ("tox.ini", ini, "envlist = py", "envlist", true),
        ("tox.ini", ini, "= py", "= py\x0Cstray", true),
        ("tox.ini", ini, "[tox]", "[tox]\n[tox]", true),
    ] {
        let edited = text.replace(old, new);
        assert_eq!(fingerprint(name, text.as_bytes()) != fingerprint(name, edited.as_bytes()), changes, "{edited}");
    }
}

#[test]
fn patterns_match_as_in_pytest() {
    for (pattern, path, expected) in [
        ("test_*.py", "a/test_b.py", true),
        ("test_*.py", "test_a/b.py", false),
        ("*_test.py", "a_test_test.py", true),
        ("tests/*.py", "tests/a/b.py", true),
        ("tests/*.py", "a/tests/b.py", true),
        ("tests/*.py", "mytests/b.py", false),
        ("[!_a-c]?.py", "dé.py", true),
        ("[!_a-c]?.py", "bé.py", false),
        ("[]-]x[", "-x[", true),
        ("{arch}", "{arch}", true),
    ] {
        assert_eq!(matches_pattern(pattern, &path.into()), expected, "{pattern} on {path}");
    }
}

#[test]
fn only_a_double_star_crosses_folders_in_a_glob() {
    for (glob, path, expected) in [
        ("a/*/c", "a/b/c", true),
        ("a/*", "a/b/c", false),
        ("a/**", "a/b/c", true),
        ("**/b/*.sql", "b/a.sql", true),
        ("**/b/*.sql", "b/b/b/a.sql", true),
        ("**/b/*.sql", "b/c/a.sql", false),
    ] {
        assert_eq!(matches_glob(glob, path), expected, "{glob} on {path}");
    }
}
