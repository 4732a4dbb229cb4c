-- The server's settings, which `vim.lsp.enable('tctx')` finds on the runtime path.

---@type vim.lsp.Config
return {
  cmd = { 'tctx', 'lsp' },
  filetypes = {
    'python',
    'rust',
    'go',
    'c',
    'cpp',
    'java',
    'kotlin',
    'cs',
    'proto',
    'graphql',
    'javascript',
    'javascriptreact',
    'typescript',
    'typescriptreact',
    'vue',
    'svelte',
    'css',
    'scss',
  },
  -- The command line's order, so that the editor and the terminal meet in one daemon.
  root_markers = {
    '.git',
    {
      'tctx.toml',
      'pyproject.toml',
      'setup.py',
      'setup.cfg',
      'pytest.ini',
      'tox.ini',
      'Cargo.toml',
      'go.mod',
      'go.work',
      'package.json',
    },
  },
  init_options = { overview = true, reconnect = true },
  handlers = {
    ['workspace/codeLens/refresh'] = function(...)
      return require('tctx.lenses').on_refresh(...)
    end,
    ['tctx/overview'] = function(_, overview, context)
      require('tctx.overview').set(context.client_id, overview)
    end,
    ['tctx/disconnected'] = function(_, _, context)
      require('tctx.overview').set(context.client_id, 'stopped')
    end,
    -- Each message names tctx already.
    ['window/showMessage'] = function(_, params)
      local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
      vim.notify(params.message, levels[params.type] or vim.log.levels.INFO)
    end,
  },
}
