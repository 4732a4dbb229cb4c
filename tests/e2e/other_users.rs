//! Another user of the machine reaches neither the socket nor the store.
//!
//! Only root can start a process as another user. Anybody else checks the modes.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Project, assert_contains, execute, walk};

const NOBODY: u32 = 65534;
const SECRET: &str = "tok-81d0c4e6b7a9";

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn as_nobody(program: &str) -> Command {
    let mut command = Command::new(program);
    command.uid(NOBODY).gid(NOBODY).current_dir("/");
    command
}

fn file_in(project: &Project, folder: &str, ending: &str) -> PathBuf {
    walk(&project.outside(folder)).into_iter().find(|it| it.extension().is_some_and(|it| it == ending)).unwrap()
}

/// What the daemon says to a request, until it hangs up. The child connects once it is `user`.
fn answer_to(user: u32, socket: &Path) -> std::io::Result<String> {
    let (socket, body) =
        (socket.to_owned(), r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}"#);
    let request = format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let mut command = as_nobody("head");
    // SAFETY: these only make system calls.
    unsafe {
        command.args(["-c", "14"]).uid(user).pre_exec(move || {
            let stream = UnixStream::connect(&socket)?;
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            let _ = (&stream).write_all(request.as_bytes());
            libc::dup2(stream.as_raw_fd(), 0);
            Ok(())
        })
    };
    command.output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn the_state_is_private_whatever_the_umask_and_the_modes_that_were_there() {
    let (mut project, folders) = (shop!(), ["stores", "sockets", "daemons", "probes", "trusted"]);
    let state = project.outside("state");
    for folder in folders.map(|name| state.join(name)) {
        fs::create_dir(&folder).unwrap();
        set_mode(&folder, 0o755);
    }
    set_mode(&state, 0o777);
    set_mode(&project.outside(""), 0o755);
    project.set_variable("TOKEN", SECRET);
    project.write("tests/test_token.py", "import os\n\ndef test_token():\n    assert os.environ['TOKEN']\n");
    project.provide_tctx();
    execute(project.command("sh").args(["-c", "umask 0; tctx run"])).exits(0);

    assert_eq!(state.metadata().unwrap().mode() & 0o777, 0o755);
    for entry in state.read_dir().unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().mode() & 0o170777, 0o40700, "{}", entry.path().display());
    }
    assert_eq!(walk(&project.outside("tmp")), [] as [PathBuf; 0]);
    for bytes in walk(&state).iter().filter(|path| path.is_file()).filter_map(|path| fs::read(path).ok()) {
        assert!(memchr::memmem::find(&bytes, SECRET.as_bytes()).is_none());
    }
    if is_root() {
        execute(as_nobody("ls").arg(&state)).exits(0);
        execute(as_nobody("cat").arg(file_in(&project, "state/stores", "sqlite"))).exits(1);
        let refusal = answer_to(NOBODY, &file_in(&project, "state/sockets", "sock")).unwrap_err();
        assert_eq!(refusal.kind(), std::io::ErrorKind::PermissionDenied);
    }
}

#[test]
fn a_folder_that_others_could_write_is_not_believed() {
    let project = Project::new("shop");
    project.tctx(&["register"]).exits(0);
    set_mode(&project.outside("state/trusted"), 0o777);
    assert_eq!(project.json(&["status"])["trusted"], false);
    assert_contains(&project.error(&["register"], "internal"), "can be written by other users");

    if is_root() {
        std::os::unix::fs::chown(project.outside("state"), Some(NOBODY), None).unwrap();
        // As a volume in a container. It is refused only where that user could have made it.
        set_mode(&project.outside(""), 0o755);
        project.tctx(&["status"]).exits(0);
        set_mode(&project.outside(""), 0o1777);
        let outcome = project.tctx(&["status"]);
        std::os::unix::fs::chown(project.outside("state"), Some(0), None).unwrap();
        assert_contains(&outcome.exits(2).stderr, "belongs to another user");
    }
}

#[test]
fn each_end_of_the_socket_refuses_another_user() {
    if !is_root() {
        return std::io::stderr().write_all(b"\nSKIPPED: only root can act as another user at a socket\n").unwrap();
    }
    let project = Project::new("shop");
    project.tctx(&["status"]).exits(0);
    let socket = file_in(&project, "state/sockets", "sock");
    socket.ancestors().take(4).for_each(|path| set_mode(path, if path == socket { 0o777 } else { 0o755 }));
    assert_eq!(answer_to(0, &socket).unwrap(), "Content-Length");
    assert_eq!(answer_to(NOBODY, &socket).unwrap(), "");

    project.tctx(&["daemon", "stop"]).exits(0);
    let listener = UnixListener::bind(&socket).unwrap();
    let descriptor = listener.as_raw_fd();
    let mut impostor = as_nobody("true");
    // SAFETY: this only makes a system call. A client is told of whoever made it last.
    unsafe {
        impostor.pre_exec(
            move || if libc::listen(descriptor, 1) == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) },
        )
    };
    execute(&mut impostor).exits(0);
    let overheard = std::thread::spawn(move || listener.accept().unwrap().0.read(&mut [0; 100]).unwrap());
    assert_contains(&project.error(&["status"], "internal"), "another user listens");
    assert_eq!(overheard.join().unwrap(), 0);
}
