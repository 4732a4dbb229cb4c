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
    'cmake',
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
      '.pytest.ini',
      'pytest.toml',
      '.pytest.toml',
      'tox.ini',
      'Cargo.toml',
      'go.mod',
      'go.work',
      'package.json',
      'CMakeLists.txt',
      'pom.xml',
      'settings.gradle',
      'settings.gradle.kts',
      'Directory.Build.props',
    },
  },
  -- With no marker it is the working folder, unless that is too large to index or the file lies elsewhere.
  root_dir = function(buffer, start_in)
    local folder = vim.fn.getcwd()
    local is_project = folder ~= '/' and folder ~= vim.uv.fs_realpath(vim.fs.normalize('~'))
    local fallback = is_project and vim.fs.relpath(folder, vim.api.nvim_buf_get_name(buffer)) and folder
    local root = vim.fs.root(buffer, vim.lsp.config.tctx.root_markers or {}) or fallback
    if root then
      start_in(root)
    end
  end,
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
