-- The subcommands of `:Tctx`.

local server = require('tctx.server')
local views = require('tctx.views')

local M = {}

--- The file and the line, or nothing in a buffer that is no file.
---@return any[]
local function cursor()
  local is_file = vim.bo.buftype == '' and vim.api.nvim_buf_get_name(0) ~= ''
  return is_file and { vim.uri_from_bufnr(0), vim.fn.line('.') } or {}
end

---@param command string
---@param on_answer? fun(answer: table)
---@return fun()
local function plain(command, on_answer)
  return function()
    server.execute(command, {}, on_answer)
  end
end

---@param command string
---@return fun()
local function at_cursor(command)
  return function()
    local arguments = cursor()
    if #arguments == 0 then
      return server.complain('this buffer is not a file. Go to a test or a source file')
    end
    server.execute(command, arguments)
  end
end

---@type table<string, fun()>
local SUBCOMMANDS = {
  nearest = at_cursor('tctx.runNearest'),
  file = at_cursor('tctx.runFile'),
  affected = plain('tctx.runAffected'),
  all = plain('tctx.runAll'),
  last = plain('tctx.runLast'),
  stop = plain('tctx.stopRuns', function(answer)
    if answer.stopped == 0 then
      vim.notify('tctx: this editor has no run under way')
    end
  end),
  output = function()
    server.execute('tctx.showOutput', cursor(), views.output)
  end,
  ['list-failures'] = plain('tctx.showFailures', function(answer)
    views.quickfix('tctx: failures', answer, 'E')
  end),
  ['list-affected'] = plain('tctx.showAffected', function(answer)
    views.quickfix('tctx: affected tests', answer)
  end),
  trust = plain('tctx.register', function(answer)
    vim.notify(('tctx: %s is trusted'):format(answer.root))
  end),
}

---@param start string
---@return string[]
function M.complete(start)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, vim.tbl_keys(SUBCOMMANDS))
  table.sort(names)
  return names
end

---@param name string
function M.execute(name)
  local act = SUBCOMMANDS[name == '' and 'nearest' or name]
  if not act then
    return server.complain(('there is no `:Tctx %s`. Use %s'):format(name, table.concat(M.complete(''), ', ')))
  end
  act()
end

return M
