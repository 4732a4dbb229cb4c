//! The ways in which people write routes, requests and imports of generated code. Nothing here runs a test.

use crate::harness::Project;
use crate::polyglot::{check, reached};

const VITEST: (&str, &str) = ("web/package.json", r#"{"scripts": {"test": "vitest"}}"#);

/// A file of web tests gets one test, which is named after it.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (file, text) in files.iter().chain([&VITEST]) {
        let name = file.strip_suffix(".test.ts").and_then(|it| it.rsplit('/').next());
        project.write(
            file,
            format!("{text}\n{}", name.map(|it| format!("test('{it}', () => {{}});")).unwrap_or_default()),
        );
    }
    project
}

#[test]
fn prefixes_methods_and_parameters_tell_routes_apart() {
    let router = |method: &str, path: &str| {
        format!(
            "from fastapi import APIRouter\nrouter = APIRouter()\n@router.{method}(\n  '{path}', tags=[])\ndef answer(): pass"
        )
    };
    let project = project(&[
        (
            "app/main.py",
            "import fastapi\nfrom app.v1 import api\nfrom app.settings import settings\napp = fastapi.FastAPI()\napp.include_router(api, prefix=settings.PREFIX)",
        ),
        ("app/settings.py", "settings = None"),
        (
            "app/v1/__init__.py",
            "from fastapi import APIRouter\nfrom .items import router as items\nfrom . import new, teams\nITEMS = '/items'\napi = APIRouter()\napi.include_router(items, prefix=ITEMS)\napi.include_router(new.router, prefix=f'{ITEMS}')\napi.include_router(teams.router, prefix='/teams')",
        ),
        ("app/v1/items.py", &router("get", "/{id}")),
        ("app/v1/new.py", &router("post", "/")),
        ("app/v1/teams.py", &router("get", "/{id}")),
        (
            "site/make.py",
            "from flask import Flask\ndef make():\n    app = Flask(__name__)\n    from site_pages import pages\n    app.register_blueprint(pages, url_prefix='/site')\n    @app.get('/health')\n    def health(): pass\n    return app",
        ),
        (
            "site/site_pages.py",
            "import flask\npages = flask.Blueprint('p', __name__, url_prefix='/pages')\n@pages.route('/<path:rest>', methods=['GET', 'PUT'])\ndef page(rest): pass",
        ),
        ("web/item.test.ts", "await fetch(`${process.env.API}/items/${7}`);"),
        ("web/new.test.ts", "window.fetch('/api/v1/items', { method: 'POST' });"),
        ("web/list.test.ts", "fetch('/api/v1/items');"),
        ("web/team.test.ts", "import http from 'axios'; await http.get<Team>('/api/v1/teams/' + id);"),
        ("web/page.test.ts", "import axios from 'axios'; axios({ url: '/site/a/b', method: 'put' });"),
        ("web/health.test.ts", "fetch('/health');"),
        ("go.mod", "module example.com/m"),
        (
            "main.go",
            "package main\nimport \"example.com/m/films\"\nfunc main() { mux := http.NewServeMux(); films.Register(mux) }",
        ),
        (
            "films/films.go",
            "package films\nfunc Register(mux *http.ServeMux) { mux.HandleFunc(\"/films/\", func() {}) }",
        ),
        (
            "web/film.test.ts",
            "const ask = (verb, p) => fetch(`${HOST}${p}`, { method: verb }); ask('GET', '/films/7');",
        ),
        ("web/other.test.ts", "fetch('https://example.com/items/1'); new Map().get('/items/1'); // fetch('/items/1')"),
    ]);
    check(&project, &[("app/v1/items.py", "~item"), ("app/v1/new.py", "~new"), ("app/v1/teams.py", "~team")]);
    check(&project, &[("app/main.py", "~item ~new ~team"), ("site/site_pages.py", "~page")]);

    check(&project, &[("site/make.py", "~health ~page"), ("main.go", "~film"), ("films/films.go", "~film")]);

    project.replace("app/v1/__init__.py", "'/teams'", "'/groups'");
    check(&project, &[("app/v1/teams.py", "")]);
}

#[test]
fn a_request_is_followed_through_clients_and_barrels() {
    let route = |path: &str| {
        format!(
            "import {{ Router }} from 'express';\nconst router = Router();\nrouter.route('{path}').get(list).post(list);\nexport default router;"
        )
    };
    let project = project(&[
        (
            "server/app.ts",
            "import express from 'express'; import a from './a'; import b from './b'; import { make } from './c';\nconst app = express(); app.use(express.json()); app.use('/v1/a', guard, a); app.use('/v1/b', b); app.use('/v1', make());",
        ),
        ("server/a.ts", &route("/:id")),
        ("server/b.ts", &route("/")),
        (
            "server/c.ts",
            "import { show } from './show'; import { drop } from './drop';\nexport function make() { const r = express.Router(); r.get('/c', show); r.delete('/c', drop); return r; }",
        ),
        ("server/show.ts", "export function show() {}"),
        ("server/drop.ts", "export function drop() {}"),
        ("web/client.ts", "import axios from 'axios';\nexport default axios.create({ baseURL: `${origin}/v1` });"),
        (
            "web/rest.ts",
            "class Rest { send(path) { return fetch('/v1' + path); } c() { return this.send('/c'); } }\nexport const rest = new Rest();",
        ),
        (
            "web/calls.ts",
            "import client from './client';\nconst one = (id) => client.get(`/a/${id}`);\nexport const a = () => one(1);\nexport async function b() { return client.post('b'); }\nexport const c = () => client.delete('/c');",
        ),
        (
            "web/places.ts",
            "const V1 = `${origin}/v1`;\nexport const A = `${V1}/a`;\nexport const URLS = { b: '/v1/b' };",
        ),
        ("web/named.test.ts", "import { A } from './places'; fetch(`${A}/${id}`);"),
        ("web/table.test.ts", "import { URLS } from './places'; fetch(URLS.b);"),
        ("web/index.ts", "export * from './calls';"),
        ("web/a.test.ts", "import { a } from './index';"),
        ("web/b.test.ts", "import { b as other } from './calls';"),
        ("web/all.test.ts", "import * as calls from './index';"),
        ("web/rest.test.ts", "import { rest } from './rest';"),
        ("web/View.vue", "<script setup>\nfetch('/v1/a/1')\n</script>"),
        ("web/view.test.ts", "import View from './View.vue';"),
    ]);
    check(&project, &[("server/a.ts", "~a ~all ~named ~view"), ("server/b.ts", "~all ~b ~table")]);
    check(&project, &[("server/drop.ts", "~all ~rest"), ("server/show.ts", "~rest")]);
}

#[test]
fn generated_code_that_is_not_kept_leads_to_its_schema_all_the_same() {
    let schema = |version: &str| {
        format!(
            "syntax = 'proto3';\npackage com.acme.{version};\nimport 'base.proto';\noption go_package = \"example.com/m/gen/{version};pb\";\nmessage User {{}}"
        )
    };
    let project = project(&[
        ("protos/acme/v1/user-info.proto", &schema("v1")),
        ("protos/acme/v2/user-info.proto", &schema("v2")),
        ("include/base.proto", "message Base {}"),
        ("pytest.ini", ""),
        ("test_one.py", "from acme.v1 import user_info_pb2\ndef test_one(): pass"),
        ("test_two.py", "from acme.v2.user_info_pb2_grpc import Stub\ndef test_two(): pass"),
        ("go.mod", "module example.com/m"),
        ("m_test.go", "package m\nimport pb \"example.com/m/gen/v2\"\nfunc TestGo(t *testing.T) {}"),
        ("web/buf.test.ts", "import { User } from './gen/acme/v1/user-info_pb.js';"),
        ("web/plain.test.ts", "import { User } from './gen/acme/v2/user-info';"),
        ("pom.xml", "<project><artifactId>a</artifactId></project>"),
        ("src/test/java/UserTest.java", "import com.acme.v1.UserInfo.User; class UserTest { @Test void reads() {} }"),
        ("src/test/java/OtherTest.java", "import com.acme.v1.*; class OtherTest { @Test void waits() {} }"),
        (
            "Net/Net.Tests.csproj",
            "<Project><PropertyGroup><IsTestProject>true</IsTestProject></PropertyGroup></Project>",
        ),
        ("Net/UserTests.cs", "using Com.Acme.V2; class UserTests { [Fact] void Reads() { new User(); } }"),
        ("user_test.cc", "#include \"acme/v2/user-info.pb.h\"\nTEST(Users, Read) {}"),
        ("web/base.ts", ""),
        ("web/own.test.ts", "import './base';"),
    ]);
    check(&project, &[("protos/acme/v1/user-info.proto", "~UserTest.reads ~buf ~test_one")]);
    check(&project, &[("protos/acme/v2/user-info.proto", "~TestGo ~UserTests.Reads ~Users.Read ~plain ~test_two")]);
    check(
        &project,
        &[(
            "include/base.proto",
            "~TestGo ~UserTest.reads ~UserTests.Reads ~Users.Read ~buf ~plain ~test_one ~test_two",
        )],
    );
}

#[test]
fn a_crate_is_known_by_each_name_that_it_is_imported_under() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\n[lib]\ncrate-type = ['cdylib']");
    let project = project(&[
        ("fast/Cargo.toml", &format!("{}\n[dependencies]\nmaths = {{ path = '../maths' }}", manifest("fast-rs"))),
        (
            "fast/src/lib.rs",
            "const TABLE: &str = include_str!(\"table.txt\");\n#[pymodule]\n#[pyo3(name = \"speedy\")]\nfn start() {}",
        ),
        ("fast/src/table.txt", ""),
        ("fast/build.rs", "fn main() { std::fs::read_dir(Path::new(\"tables\")); }"),
        ("fast/tables/a.csv", ""),
        ("fast/src/spare.rs", ""),
        ("fast/tests/own.rs", ""),
        ("maths/Cargo.toml", "[package]\nname = 'maths'"),
        ("maths/src/lib.rs", ""),
        ("shapes/Cargo.toml", &manifest("shapes-wasm")),
        ("shapes/src/lib.rs", "#[wasm_bindgen(js_name = area)]\npub fn area() {}"),
        ("pytest.ini", ""),
        ("test_fast.py", "def test_fast():\n    from speedy.inner import f\ndef test_slow():\n    import numpy.speedy"),
        ("web/scoped.test.ts", "import init from '@acme/shapes-wasm';"),
        ("web/folder.test.ts", "await import('../shapes/pkg');"),
        ("web/out.test.ts", "import url from './wasm/shapes_wasm_bg.wasm?url';"),
        ("web/alias.test.ts", "import 'shapes';"),
        ("web/lib/shapes_wasm.ts", ""),
        ("web/own.test.ts", "import './lib/shapes_wasm';"),
    ]);
    project.replace("web/package.json", "}}", r#"}, "dependencies": {"shapes": "file:../shapes/pkg"}}"#);
    for file in ["fast/src/lib.rs", "fast/src/table.txt", "fast/tables/a.csv", "maths/src/lib.rs"] {
        assert_eq!(reached(&project, file), "~test_fast", "for {file}");
    }
    check(&project, &[("fast/tests/own.rs", ""), ("shapes/src/lib.rs", "~alias ~folder ~out ~scoped")]);
    project.delete("fast/src/spare.rs");
    check(&project, &[("fast/src/spare.rs", "~test_fast")]);
}

#[test]
fn a_document_reaches_the_code_that_loads_it() {
    let project = project(&[
        ("web/src/part.gql", "fragment Part on Item { id }"),
        ("web/src/item.graphql", "\u{feff}#import '@/part.gql'\r\nquery { ...Part }"),
        ("web/src/schema.graphqls", "# import Item from \"./item.graphql\"\ntype Query { item: Item }"),
        ("web/imported.test.ts", "import item from './src/item.graphql';"),
        ("web/macro.test.ts", "import { loader } from 'graphql.macro'; loader('./src/item.graphql');"),
        ("web/tools.test.ts", "loadSchemaSync('./src/**/*.graphqls');"),
        ("web/none.test.ts", ""),
        ("pytest.ini", ""),
        (
            "test_schema.py",
            "from ariadne import load_schema_from_path\ndef test_schema():\n    load_schema_from_path('web/src/schema.graphqls')",
        ),
    ]);
    check(
        &project,
        &[
            ("web/src/part.gql", "imported ~macro ~test_schema ~tools"),
            ("web/src/schema.graphqls", "test_schema tools"),
        ],
    );
}
