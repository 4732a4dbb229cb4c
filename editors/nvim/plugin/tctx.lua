-- Turns lenses on in the buffers that tctx attaches to. An `on_attach` in lsp/tctx.lua would replace the one that
-- the user gave to every server with `vim.lsp.config('*', …)`.

vim.api.nvim_create_autocmd('LspAttach', {
  group = vim.api.nvim_create_augroup('tctx', {}),
  desc = 'Show the status of each test as a code lens',
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'tctx' then
      vim.lsp.codelens.enable(true, { bufnr = event.buf })
    end
  end,
})
