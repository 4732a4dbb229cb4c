-- The plugin's interface. See `:help tctx`.

local M = {}

---@class tctx.Options
---@field cmd? string The binary, if it is not `tctx` on PATH.
---@field lenses? boolean
---@field function_lenses? boolean
---@field signs? boolean|table<tctx.Status, string> Whether to draw signs, or other texts for some of them.

local TYPES = { cmd = 'string', lenses = 'boolean', function_lenses = 'boolean', signs = { 'boolean', 'table' } }

---@type tctx.Options
M.options = {}

---@param options? tctx.Options
function M.setup(options)
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.notify('tctx: the plugin needs Neovim 0.12 or later', vim.log.levels.ERROR)
  end
  vim.validate('options', options, 'table', true)
  options = options or {}
  for name, value in pairs(options) do
    if not TYPES[name] then
      error(('tctx: there is no option `%s`. See :help tctx.setup()'):format(name), 2)
    end
    vim.validate(name, value, TYPES[name])
  end
  for status, text in
    pairs(type(options.signs) == 'table' and options.signs or {} --[[@as table]])
  do
    if not require('tctx.overview').MARKS[status] or type(text) ~= 'string' or vim.fn.strdisplaywidth(text) > 2 then
      error(
        ('tctx: `signs.%s` must name a status, and be one or two cells wide. See :help tctx-signs'):format(status),
        2
      )
    end
  end
  M.options = options

  vim.lsp.config('tctx', {
    cmd = options.cmd and { vim.fs.normalize(options.cmd, { expand_env = false }), 'lsp' },
    init_options = options.function_lenses == false and { functionLenses = false } or nil,
  })
  -- A plugin manager may have put us on the runtime path too late for plugin/tctx.lua.
  local hooks = require('tctx.hooks')
  hooks.install()
  vim.lsp.enable('tctx')
  hooks.check_binary(vim.api.nvim_get_current_buf())
end

--- How many tests of a buffer's project stand each way. Nothing if tctx does not know.
---@param buffer? integer
---@return tctx.Counts?
function M.counts(buffer)
  local overview = require('tctx.overview').get(buffer or 0)
  return type(overview) == 'table' and vim.deepcopy(overview.counts) or nil
end

--- The same for a status line, such as `✗ 1 ✓ 6`.
---@param buffer? integer
---@return string
function M.status(buffer)
  return require('tctx.overview').describe(buffer or 0)
end

return M
