-- Keeps what each server last said of its tests, and draws it as signs and for the status line.

local M = {}

---@alias tctx.Status 'running'|'failed'|'stale'|'passed'|'skipped'
---@alias tctx.Counts table<tctx.Status|'errors', integer>

---@class tctx.Overview
---@field trusted boolean
---@field counts tctx.Counts
---@field files { uri: string, marks: { line: integer, status: tctx.Status }[] }[]

---@type table<tctx.Status, string>
M.MARKS = { running = '↻', failed = '✗', stale = '○', passed = '✓', skipped = '–' }
local ORDER = { 'running', 'failed', 'stale', 'passed', 'skipped' }
--- Below a diagnostic's sign.
local PRIORITY = 9

local namespace = vim.api.nvim_create_namespace('tctx.signs')

---@type table<integer, tctx.Overview|'stopped'>
local by_client = {}

---@param buffer integer
---@param marks { line: integer, status: tctx.Status }[]
local function draw(buffer, marks)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local signs = require('tctx').options.signs
  local texts = type(signs) == 'table' and signs or {}
  for _, mark in ipairs(signs == false and {} or marks) do
    -- The buffer may have shrunk meanwhile, and then another overview is on its way.
    if mark.line <= vim.api.nvim_buf_line_count(buffer) then
      vim.api.nvim_buf_set_extmark(buffer, namespace, mark.line - 1, 0, {
        sign_text = texts[mark.status] or M.MARKS[mark.status],
        sign_hl_group = 'Tctx' .. mark.status:gsub('^.', string.upper),
        priority = PRIORITY,
        invalidate = true,
      })
    end
  end
end

local function announce()
  vim.api.nvim_exec_autocmds('User', { pattern = 'TctxUpdate', modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---@param client_id integer
---@param overview tctx.Overview|'stopped'
function M.set(client_id, overview)
  local client = vim.lsp.get_client_by_id(client_id)
  if not client then
    return
  end
  by_client[client_id] = overview
  local marks = {}
  for _, file in ipairs(type(overview) == 'table' and overview.files or {}) do
    marks[vim.uri_to_fname(file.uri)] = file.marks
  end
  for buffer in pairs(client.attached_buffers) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      draw(buffer, marks[vim.api.nvim_buf_get_name(buffer)] or {})
    end
  end
  announce()
end

---@param buffer integer
function M.clear(buffer)
  draw(buffer, {})
  vim.schedule(announce)
end

---@param buffer integer
---@return tctx.Overview|'stopped'|nil
function M.get(buffer)
  local client = require('tctx.server').client(buffer)
  return client and by_client[client.id]
end

---@param buffer integer
---@return string
function M.describe(buffer)
  local overview = M.get(buffer)
  if type(overview) ~= 'table' then
    return overview and 'tctx stopped' or ''
  end
  local counts = overview.counts
  local parts = counts.errors > 0 and { '! ' .. counts.errors } or {}
  for _, status in ipairs(ORDER) do
    if counts[status] > 0 then
      table.insert(parts, M.MARKS[status] .. ' ' .. counts[status])
    end
  end
  if #parts > 0 and not overview.trusted then
    table.insert(parts, '(not trusted)')
  end
  return table.concat(parts, ' ')
end

return M
