//! A PostgreSQL server of the test's own, on the loopback interface and a scratch socket.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Project, Running, execute};

/// PostgreSQL refuses to run as root, so root starts it as this user and group.
const NOBODY: u32 = 65534;
const USER: &str = "tester";

/// Dropping it stops the server.
pub struct Postgres {
    installation: PathBuf,
    folder: TempDir,
    port: u16,
}

impl Postgres {
    pub fn start(installation: &Path) -> Postgres {
        let folder = tempfile::Builder::new().prefix("tctx-postgres-").tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Postgres { installation: installation.to_owned(), folder, port };
        if is_root() {
            std::os::unix::fs::chown(server.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            // The repository may be below a folder that only root can enter.
            if server.command("postgres").arg("--version").output().is_err() {
                server.installation = server.folder.path().join("installation");
                execute(Command::new("cp").arg("-Rp").arg(installation).arg(&server.installation)).exits(0);
            }
        }
        let cluster = ["--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8", "--username", USER];
        execute(server.command("initdb").args(cluster)).exits(0);
        let options = format!("-F -h 127.0.0.1 -p {port} -k '{}'", server.socket_folder().display());
        let started = execute(server.command("pg_ctl").args(["start", "--wait", "--log=log", "-o", &options]));
        let log = std::fs::read_to_string(server.folder.path().join("log")).unwrap_or_default();
        assert!(started.code == Some(0), "{started}\n{log}");
        server
    }

    pub fn socket_folder(&self) -> &Path {
        self.folder.path()
    }

    /// Points the project's clients at the server, through libpq's variables.
    pub fn serve(&self, project: &mut Project) {
        project.set_variable("PGHOST", "127.0.0.1");
        project.set_variable("PGPORT", self.port.to_string());
        project.set_variable("PGUSER", USER);
    }

    /// Executes statements in the database `postgres`.
    #[track_caller]
    pub fn sql(&self, statements: &str) {
        let mut psql = self.command("psql");
        psql.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", USER, "-d", "postgres", "-c", statements]);
        execute(&mut psql).exits(0);
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.installation.join("bin").join(program));
        command.current_dir(self.folder.path()).env_clear().env("PGDATA", self.folder.path().join("data"));
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        Running::start(self.command("pg_ctl").args(["stop", "--wait", "--mode=immediate"])).finish_quietly();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
