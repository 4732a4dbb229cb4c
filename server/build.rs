//! Compiles the small library that tells the tracer which variables a test reads.

use std::path::PathBuf;

const SOURCE: &str = "server/process/trace/getenv.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("getenv.so");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let mut compiler = cc::Build::new().debug(false).opt_level(2).get_compiler().to_command();
        let status = compiler.args(["-shared", "-fPIC", "-nostdlib", SOURCE, "-o"]).arg(library).status();
        assert!(status.is_ok_and(|status| status.success()), "the C compiler could not build {SOURCE}");
    }
}
