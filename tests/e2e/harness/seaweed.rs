//! A SeaweedFS of the test's own, as an S3 server on the loopback interface. It reports to nobody.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use super::{Project, Running, await_that};

const BUCKET: &str = "results";
const SERVICES: [&str; 4] = ["s3", "filer", "master", "volume"];
const WRITER: [&str; 2] = ["writer", "the-writers-secret"];

/// Anybody may read its one bucket, and a writer needs keys. Dropping it stops the server.
pub struct Seaweed {
    _server: Running,
    folder: TempDir,
    /// Two for each of `SERVICES`: HTTP, then gRPC.
    ports: [u16; 8],
}

impl Seaweed {
    /// Returns at once: the server takes a while, which the test can spend otherwise.
    pub fn start(installation: &Path) -> Seaweed {
        let folder = tempfile::Builder::new().prefix("tctx-seaweed-").tempdir().unwrap();
        let identities = json!({ "identities": [
            { "name": "anonymous", "actions": ["Read", "List"] },
            { "name": "writer", "actions": ["Read", "List", "Write"],
              "credentials": [{ "accessKey": WRITER[0], "secretKey": WRITER[1] }] },
        ]});
        std::fs::write(folder.path().join("s3.json"), identities.to_string()).unwrap();

        let mut command = Command::new(installation.join("bin/weed"));
        command.current_dir(folder.path()).env_clear().env("HOME", folder.path()).env("TMPDIR", folder.path());
        command.args(["server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=."]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]);
        command.args(["-filer.localSocket=filer.sock", "-master.peers=none", "-master.volumeSizeLimitMB=16"]);
        command.args(["-volume.max=32", "-volume.minFreeSpace=0"]);
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        for (service, ports) in SERVICES.iter().zip(ports.chunks(2)) {
            command.args([format!("-{service}.port={}", ports[0]), format!("-{service}.port.grpc={}", ports[1])]);
        }
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        let server = Running::start_with_streams(command.stdout(log.try_clone().unwrap()).stderr(log));
        Seaweed { _server: server, folder, ports }
    }

    /// Makes the bucket, and returns when it can be written and read.
    pub fn await_bucket(&self) {
        let awaited = format!("SeaweedFS answers (see the log in {})", self.folder.path().display());
        // After its first write, a new master holds back all others until it has been up for 15 seconds.
        for _ in 0..2 {
            await_that(&awaited, || succeeds(self.ports[2], &format!("PUT /buckets/{BUCKET}/ready"), "yes"));
        }
        await_that(&awaited, || succeeds(self.ports[0], &format!("GET /{BUCKET}/ready"), ""));
    }

    /// Makes it the project's remote cache, with no keys.
    pub fn serve(&self, project: &mut Project) {
        project.set_variable("TCTX_REMOTE", format!("s3://{BUCKET}/shop"));
        project.set_variable("TCTX_REMOTE_TIMEOUT", "60s");
        project.set_variable("TCTX_REMOTE_ENDPOINT", format!("http://127.0.0.1:{}", self.ports[0]));
    }

    pub fn give_keys(&self, project: &mut Project) {
        project.set_variable("AWS_ACCESS_KEY_ID", WRITER[0]);
        project.set_variable("AWS_SECRET_ACCESS_KEY", WRITER[1]);
    }
}

impl Drop for Seaweed {
    /// No flag moves these, and a server that is killed leaves them.
    fn drop(&mut self) {
        for (service, ports) in SERVICES.iter().zip(self.ports.chunks(2)) {
            let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{service}-grpc-{}.sock", ports[1]));
        }
    }
}

fn succeeds(port: u16, request: &str, body: &str) -> bool {
    let status = || -> std::io::Result<String> {
        let (mut stream, mut line) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
        write!(stream, "{request} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
        BufReader::new(stream).read_line(&mut line)?;
        Ok(line)
    };
    // A refused connection does not block, and the server needs the processor.
    let status = status().inspect_err(|_| std::thread::sleep(Duration::from_millis(50)));
    status.is_ok_and(|line| line.split(' ').nth(1).is_some_and(|code| code.starts_with('2')))
}
