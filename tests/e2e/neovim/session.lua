-- A user's session in tests/projects/shop. It reads only what Neovim holds, and never asks the server by itself,
-- so an update that Neovim drops fails the test.

local await = dofile(vim.env.E2E_LUA .. '/await.lua')

local function open(file)
  vim.cmd.edit(file)
  return vim.api.nvim_get_current_buf()
end

--- The lenses that Neovim holds from one server, from the top.
local function lenses(buffer, server)
  local client = vim.lsp.get_clients({ name = server, bufnr = buffer })[1]
  local found = client and vim.lsp.codelens.get({ bufnr = buffer, client_id = client.id }) or {}
  table.sort(found, function(a, b)
    return a.lens.range.start.line < b.lens.range.start.line
  end)
  return vim.tbl_map(function(each)
    return each.lens
  end, found)
end

--- Waits for the tests' lenses, given as "LINE MARK", to be as expected.
local function await_marks(what, buffer, expected)
  await(what, expected, function()
    local marks = {}
    for _, lens in ipairs(lenses(buffer, 'tctx')) do
      if lens.range.start.line > 0 then
        table.insert(marks, ('%d %s'):format(lens.range.start.line + 1, vim.fn.strcharpart(lens.command.title, 0, 1)))
      end
    end
    return marks
  end)
end

--- Waits for the diagnostics, given as "LINE:COLUMN SOURCE", to be as expected.
local function await_diagnostics(what, buffer, expected)
  await(what, expected, function()
    return vim.tbl_map(function(each)
      return ('%d:%d %s'):format(each.lnum + 1, each.col + 1, each.source:lower())
    end, vim.diagnostic.get(buffer))
  end)
end

local function set_lines(buffer, first, last, lines)
  vim.api.nvim_set_current_buf(buffer)
  vim.o.undolevels = vim.o.undolevels -- This starts a new undo step.
  vim.api.nvim_buf_set_lines(buffer, first - 1, last, true, lines)
end

local function run_lens(buffer, line)
  vim.api.nvim_set_current_buf(buffer)
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.lsp.codelens.run()
end

-- The user takes the first choice of every menu.
local first_choices = {}
rawset(vim.ui, 'select', function(choices, options, choose)
  table.insert(first_choices, options.format_item(choices[1]))
  choose(choices[1], 1)
end)

local runs_ended = 0
vim.api.nvim_create_autocmd('LspProgress', {
  pattern = 'end',
  callback = function(event)
    runs_ended = runs_ended + (event.data.params.value.title == 'Testing' and 1 or 0)
  end,
})

local tests = open('tests/test_price.py')
await('the offer to trust', { 'Trust' }, function()
  return first_choices
end)
await_marks('before any run', tests, { '4 ○', '8 ○' })

run_lens(tests, 4)
await_marks('after running one lens', tests, { '4 ✓', '8 ○' })
run_lens(tests, 8)
await_marks('after running the other', tests, { '4 ✓', '8 ✓' })

-- A mark turns as its test ends, and a save before the whole run has ended would discard the result.
await('the end of both runs', 2, function()
  return runs_ended
end)

-- From this edit on, Neovim ignores refreshes in this buffer unless the plugin steps in.
set_lines(tests, 3, 2, { '# A comment.' })
await_marks('after a comment in the tests', tests, { '5 ✓', '9 ✓' })
vim.cmd.write()

local price = open('src/shop/price.py')
set_lines(price, 2, 2, { '    return net * 3' })
await_marks('after an unsaved edit', tests, { '5 ○', '9 ○' })
vim.cmd.undo()
await_marks('after undoing it', tests, { '5 ✓', '9 ✓' })
vim.cmd.redo()
vim.cmd.write()
await_marks('after saving the edit', tests, { '5 ○', '9 ○' })

run_lens(tests, 5)
await_marks('after running the broken test', tests, { '5 ✗', '9 ○' })
await_diagnostics('the failure', tests, { '6:5 tctx' })
assert(vim.diagnostic.get(tests)[1].message:find('assert 6 == 4', 1, true), vim.inspect(vim.diagnostic.get(tests)))

set_lines(price, 1, 0, { 'import json' })
await_diagnostics('the lint finding', price, { '1:8 ruff' })
assert(vim.diagnostic.get(price)[1].code == 'F401')
vim.api.nvim_win_set_cursor(0, { 1, 8 })
vim.lsp.buf.code_action({ context = { diagnostics = {}, only = { 'quickfix' } } })
await("Ruff's fix", { 'def total(net):', '    return net * 3' }, function()
  return vim.api.nvim_buf_get_lines(price, 0, -1, true)
end)
await_diagnostics('after the fix', price, {})

set_lines(price, 2, 2, { '    return net * 2' })
vim.cmd.write()
await_marks('after mending the code', tests, { '5 ✓', '9 ✓' })
await_diagnostics('after mending the code', tests, {})
assert(#lenses(tests, 'neighbour') == 1, "the other server's lens is gone")

io.stdout:write('every step held\n')
