-- The set-up without `setup()`.

vim.opt.runtimepath:append({ vim.env.E2E_PLUGIN })
vim.lsp.enable('tctx')

dofile(vim.env.E2E_LUA .. '/neighbour.lua')
