//! tctx, a test sidecar that speaks LSP. `docs/architecture.md` maps the layers.

mod cli;
mod daemon;
#[cfg(test)]
mod dice;
mod graph;
mod languages;
mod lsp;
mod mcp;
mod model;
mod platform;
mod process;
mod protocol;
mod reports;
mod store;
mod syntax;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
