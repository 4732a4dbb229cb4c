-- Shows the server's answers: output in a window, and places in the quickfix list.

local M = {}

local MAX_HEIGHT = 20

---@type integer?
local output_buffer

---@return integer
local function new_output_buffer()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, 'tctx://output')
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modeline = false
  vim.keymap.set('n', 'q', '<C-w>q', { buffer = buffer, nowait = true, desc = 'Close the output' })
  vim.bo[buffer].filetype = 'tctx-output'
  return buffer
end

---@param answer { text: string }
function M.output(answer)
  if not (output_buffer and vim.api.nvim_buf_is_valid(output_buffer)) then
    output_buffer = new_output_buffer()
  end
  local lines = vim.split(answer.text, '\n', { trimempty = true })
  vim.bo[output_buffer].modifiable = true
  vim.api.nvim_buf_set_lines(output_buffer, 0, -1, true, lines)
  vim.bo[output_buffer].modifiable = false

  local window = vim.fn.bufwinid(output_buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(output_buffer, false, { split = 'below', win = -1, style = 'minimal' })
  end
  vim.api.nvim_win_set_height(window, math.min(#lines + 1, MAX_HEIGHT, math.floor(vim.o.lines / 2)))
  vim.api.nvim_win_set_cursor(window, { 1, 0 })
  vim.api.nvim_set_current_win(window)
end

--- Replaces the current list if it has this title, and otherwise adds one, so that `:colder` still has the user's.
---@param title string
---@param answer { summary: string, places: { uri: string, line: integer, text: string }[] }
---@param kind? string
function M.quickfix(title, answer, kind)
  local items = vim.tbl_map(function(place)
    return { filename = vim.uri_to_fname(place.uri), lnum = place.line, text = place.text, type = kind }
  end, answer.places)
  local is_current = vim.fn.getqflist({ title = 0 }).title == title
  if is_current or #items > 0 then
    vim.fn.setqflist({}, is_current and 'r' or ' ', { title = title, items = items })
    vim.cmd(#items > 0 and 'botright copen' or 'cclose')
  end
  if #items == 0 then
    vim.notify('tctx: ' .. answer.summary)
  end
end

return M
