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

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
    let allocator = tree_sitter::Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: there is one thread, and tree-sitter has allocated nothing yet. A parse is mostly allocation.
    unsafe { tree_sitter::set_allocator(Some(allocator)) };
    cli::main()
}
