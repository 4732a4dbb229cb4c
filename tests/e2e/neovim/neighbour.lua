-- A second server that also has lenses, and always answers before tctx does.

local place = { line = 1, character = 0 }
local answers = {
  ['initialize'] = { capabilities = { codeLensProvider = {} } },
  ['textDocument/codeLens'] = {
    { range = { start = place, ['end'] = place }, command = { title = 'neighbour', command = 'neighbour.nothing' } },
  },
}

vim.lsp.config('neighbour', {
  filetypes = { 'python' },
  root_markers = { '.git' },
  cmd = function(dispatchers)
    local closing, requests = false, 0
    local function close()
      closing = true
      dispatchers.on_exit(0, 0)
    end
    return {
      request = function(method, _, callback)
        requests = requests + 1
        vim.schedule(function()
          callback(nil, answers[method])
        end)
        return true, requests
      end,
      notify = function(method)
        if method == 'exit' then
          close()
        end
        return true
      end,
      is_closing = function()
        return closing
      end,
      terminate = close,
    }
  end,
})
vim.lsp.enable('neighbour')
