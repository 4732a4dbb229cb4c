-- The set-up that docs/neovim.md gives, beside Ruff's language server.

vim.opt.runtimepath:append({ vim.env.E2E_PLUGIN })
require('tctx').setup()
vim.diagnostic.config({ virtual_text = true })
vim.o.statusline = "%f %m%=%{v:lua.require'tctx'.status()} |"

vim.lsp.config('ruff', { cmd = { vim.env.E2E_RUFF, 'server' }, filetypes = { 'python' }, root_markers = { '.git' } })
vim.lsp.enable('ruff')
dofile(vim.env.E2E_LUA .. '/neighbour.lua')
