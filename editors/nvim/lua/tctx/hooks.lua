-- What the plugin adds to Neovim: `:Tctx`, highlight groups and autocommands. An `on_attach` in lsp/tctx.lua would
-- replace the one that the user gave to every server with `vim.lsp.config('*', …)`.

local M = {}

local LINKS = {
  TctxPassed = 'DiagnosticOk',
  TctxFailed = 'DiagnosticError',
  TctxRunning = 'DiagnosticInfo',
  TctxStale = 'Comment',
  TctxSkipped = 'DiagnosticWarn',
}

--- Neovim only logs that a server's binary is missing.
---@param buffer integer
function M.check_binary(buffer)
  local config = vim.lsp.is_enabled('tctx') and vim.lsp.config.tctx
  if config and vim.list_contains(config.filetypes or {}, vim.bo[buffer].filetype) then
    local problem = require('tctx.server').missing_binary()
    if problem then
      vim.schedule(function()
        vim.notify_once('tctx: ' .. problem, vim.log.levels.WARN)
      end)
    end
  end
end

function M.install()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end

  vim.api.nvim_create_user_command('Tctx', function(call)
    require('tctx.commands').execute(vim.trim(call.args))
  end, {
    desc = 'Run tests, or show how they stand',
    nargs = '?',
    bar = true,
    complete = function(start)
      return require('tctx.commands').complete(start)
    end,
  })

  local group = vim.api.nvim_create_augroup('tctx', {})
  ---@param event vim.api.keyset.events
  ---@param description string
  ---@param act fun(buffer: integer, data: table)
  local function on(event, description, act)
    local function callback(it)
      act(it.buf, it.data)
    end
    vim.api.nvim_create_autocmd(event, { group = group, desc = description, callback = callback })
  end
  ---@param data { client_id: integer }
  local function is_ours(data)
    local client = vim.lsp.get_client_by_id(data.client_id)
    return client and client.name == 'tctx'
  end

  on('FileType', 'Say if the binary is missing', M.check_binary)
  on('LspAttach', 'Show the status of each test as a code lens', function(buffer, data)
    if is_ours(data) and require('tctx').options.lenses ~= false then
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end)
  on('LspDetach', 'Remove the signs', function(buffer, data)
    if is_ours(data) then
      require('tctx.overview').clear(buffer)
    end
  end)
  on('LspRequest', 'Draw the lenses that have arrived', function(buffer, data)
    if data.request.type == 'complete' and data.request.method == 'textDocument/codeLens' then
      require('tctx.lenses').on_answer(buffer)
    end
  end)
end

return M
