-- `:checkhealth tctx`.

local server = require('tctx.server')

local M = {}

--- The doctor starts each of a project's tools.
local TIMEOUT_MS = 30000

local function check_installation()
  vim.health.start('Installation')
  local binary, problem = server.binary(), server.missing_binary()
  if problem then
    vim.health.error(problem)
  elseif binary then
    local done = vim.system({ binary, '--version' }, { text = true }):wait(TIMEOUT_MS)
    local report = done.code == 0 and vim.health.ok or vim.health.error
    report(('%s: %s'):format(vim.fn.exepath(binary), vim.trim(done.stdout .. done.stderr)))
  end
  if vim.lsp.is_enabled('tctx') then
    vim.health.ok('the server is enabled')
  else
    vim.health.error('the server is not enabled', "Add require('tctx').setup() to init.lua")
  end
end

---@param client vim.lsp.Client
local function check_project(client)
  vim.health.start('Project ' .. (client.root_dir or vim.fn.getcwd()))
  local reply, problem = client:request_sync('workspace/executeCommand', { command = 'tctx.doctor' }, TIMEOUT_MS)
  local failure = reply and (reply.err or reply.result.error)
  if failure or not reply then
    return vim.health.error(failure and failure.message or ('no answer: %s'):format(problem), 'Try :lsp restart tctx')
  end
  for _, check in ipairs(reply.result.checks) do
    ---@param name string
    ---@return string?
    local function field(name)
      return type(check[name]) == 'string' and check[name] or nil
    end
    local unit, found, advice = field('unit'), field('found'), field('advice')
    local text = check.name .. (unit and unit ~= '.' and ' in ' .. unit or '') .. (found and ': ' .. found or '')
    if not check.ok then
      vim.health.error(text, advice)
    elseif advice then
      vim.health.warn(text, advice)
    else
      vim.health.ok(text)
    end
  end
end

function M.check()
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.health.error('the plugin needs Neovim 0.12 or later')
  end
  check_installation()
  local clients = vim.lsp.get_clients({ name = 'tctx' })
  if #clients == 0 then
    vim.health.info('No server is running. Open a source file to have its project checked.')
  end
  vim.iter(clients):each(check_project)
end

return M
