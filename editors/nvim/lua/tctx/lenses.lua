-- Works around two faults of Neovim 0.12, either of which leaves an old "passed" above a failing test. Both remedies
-- touch private state, which another release may lack.

local M = {}

---@return table<integer, table> providers by buffer
local function providers()
  return vim.tbl_get(vim.lsp._capability.all, 'codelens', 'active') or {}
end

--- A refresh is ignored while a buffer holds a debounce timer, and the timer is kept after it has fired. One that has
--- yet to fire is left alone: it asks every server for lenses anyway.
---@type lsp.Handler
function M.on_refresh(...)
  pcall(function()
    for _, provider in pairs(providers()) do
      if provider.timer and provider.timer:is_closing() then
        provider.timer = nil
      end
    end
  end)
  return vim.lsp.handlers['workspace/codeLens/refresh'](...)
end

--- After an edit, lenses are drawn when the first server answers, and not again for a slower one.
---@param buffer integer
function M.on_answer(buffer)
  local function redraw()
    if #vim.lsp.get_clients({ name = 'tctx', bufnr = buffer }) > 0 then
      providers()[buffer].row_version = {}
      vim.api.nvim__redraw({ buf = buffer, valid = true, flush = false })
    end
  end
  -- The answer has yet to be stored.
  vim.schedule(function()
    pcall(redraw)
  end)
end

return M
