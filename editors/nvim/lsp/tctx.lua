-- The server's settings, which `vim.lsp.enable('tctx')` finds on the runtime path.

--- Neovim 0.12 ignores a lens refresh while a buffer holds a debounce timer, and keeps the timer after it has fired.
--- From the first edit on, an old "passed" would stay on a failing test. A timer that has yet to fire is left alone:
--- it asks every server for lenses anyway.
local function drop_spent_timers()
  for _, provider in pairs(vim.lsp._capability.all.codelens.active) do
    if provider.timer and provider.timer:is_closing() then
      provider.timer = nil
    end
  end
end

---@type vim.lsp.Config
return {
  cmd = { 'tctx', 'lsp' },
  filetypes = {
    'python', 'rust', 'go', 'c', 'cpp', 'java', 'kotlin', 'cs', 'proto', 'graphql',
    'javascript', 'javascriptreact', 'typescript', 'typescriptreact', 'vue', 'svelte', 'css', 'scss',
  },
  -- The command line's order, so that the editor and the terminal meet in one daemon.
  root_markers = {
    '.git',
    {
      'tctx.toml', 'pyproject.toml', 'setup.py', 'setup.cfg', 'pytest.ini', 'tox.ini',
      'Cargo.toml', 'go.mod', 'go.work', 'package.json',
    },
  },
  handlers = {
    ['workspace/codeLens/refresh'] = function(...)
      pcall(drop_spent_timers) -- It reads private state, which another release may lack.
      return vim.lsp.handlers['workspace/codeLens/refresh'](...)
    end,
  },
}
