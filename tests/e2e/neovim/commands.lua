-- Each subcommand of `:Tctx` in tests/projects/shop, with background runs off.

local await = dofile(vim.env.E2E_LUA .. '/await.lua')
local tctx = require('tctx')

local messages = {}
rawset(vim, 'notify', function(message)
  table.insert(messages, message)
end)
rawset(vim.ui, 'select', function(choices, _, choose)
  choose(choices[2], 2) -- "Not now"
end)

local function same(expected, found)
  assert(vim.deep_equal(expected, found), ('expected %s, found %s'):format(vim.inspect(expected), vim.inspect(found)))
end

local function says(command, message)
  messages = {}
  vim.cmd(command)
  await(command, { 'tctx: ' .. message }, function()
    return messages
  end)
end

local function go_to(file, line)
  vim.cmd.edit(vim.fn.fnameescape(file))
  vim.fn.cursor(line, 1)
end

local function await_status(status)
  await('the status line', status, tctx.status)
end

local function await_signs(expected)
  await('the signs', expected, function()
    local marks =
      vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('tctx.signs'), 0, -1, { details = true })
    return vim.tbl_map(function(mark)
      return ('%d %s %s'):format(mark[2] + 1, vim.trim(mark[4].sign_text), mark[4].sign_hl_group)
    end, marks)
  end)
end

--- The text of the window that `:Tctx output` opens, which is then closed with its key.
local function output()
  vim.cmd('Tctx output')
  await('the output window', 'tctx-output', function()
    return vim.bo.filetype
  end)
  local text = table.concat(vim.fn.getline(1, '$') --[[@as string[] ]], '\n')
  vim.cmd.normal('q')
  same(1, vim.fn.winnr('$'))
  return text
end

local function contains(text, wanted)
  assert(text:find(wanted, 1, true), ('expected %q in:\n%s'):format(wanted, text))
end

local function await_list(subcommand, expected)
  vim.cmd.Tctx(subcommand)
  await(subcommand, expected, function()
    return vim.tbl_map(function(item)
      return ('%s:%d %s'):format(vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), ':.'), item.lnum, item.text)
    end, vim.fn.getqflist())
  end)
end

local updates = 0
vim.api.nvim_create_autocmd('User', {
  pattern = 'TctxUpdate',
  callback = function()
    updates = updates + 1
  end,
})

same({ 'last', 'list-affected', 'list-failures' }, vim.fn.getcompletion('Tctx l', 'cmdline'))
same('', tctx.status())
says('Tctx all', 'no server runs here. Open a source file, or see :checkhealth tctx')
says('Tctx nearest', 'this buffer is not a file. Go to a test or a source file')

go_to('tests/test_price.py', 6)
await_status('○ 7 (not trusted)')
await_signs({ '4 ○ TctxStale', '8 ○ TctxStale' })
await("Ruff's server", 1, function()
  return #vim.lsp.get_clients({ name = 'ruff', bufnr = 0 })
end)
says('Tctx last', 'this editor has started no run yet. Run some tests first')
says('Tctx stop', 'this editor has no run under way')
says('Tctx trust', vim.fn.getcwd() .. ' is trusted')

-- Between two tests, the nearest is the one above.
says('Tctx', '✓ 1 passed')
await_signs({ '4 ✓ TctxPassed', '8 ○ TctxStale' })
contains(output(), '✓ tests/test_price.py::test_total passed')
says('Tctx file', '✓ 2 passed, 1 cached')
says('Tctx affected', 'no test is affected')
says('Tctx all', '✓ 7 passed, 1 skipped, 2 cached')
await_status('✓ 7 – 1')
same({ running = 0, failed = 0, stale = 0, passed = 7, skipped = 1, errors = 0 }, tctx.counts())
says('Tctx list-failures', 'No test is known to fail on the code as it is now.')

go_to([[tests/test_"l'été" 100%.py]], 5)
await_signs({ '5 – TctxSkipped' })
says('Tctx nearest', '✓ 0 passed, 1 skipped, 1 cached')
contains(output(), 'needs a printer')

go_to('src/shop/price.py', 2)
vim.fn.setline(2, '    return net * 3')
await_status('○ 4 ✓ 3 – 1')
says('Tctx nearest', '✓ 4 passed, 4 cached (without the edits in 1 unsaved file)')
vim.cmd.write()
says('Tctx last', '✗ 2 passed, 2 failed')
await_status('✗ 2 ✓ 5 – 1')
local of_function = output()
contains(of_function, '✗ tests/test_cart.py::TestCart::test_checkout[2]')
contains(of_function, '✓ tests/test_price.py::test_zero')

await_list('list-affected', {
  'tests/test_cart.py:8 ✓ TestCart::test_checkout[0] (through src/shop/price.py)',
  'tests/test_cart.py:8 ✗ TestCart::test_checkout[2] (through src/shop/price.py)',
  'tests/test_price.py:4 ✗ test_total (through src/shop/price.py)',
  'tests/test_price.py:8 ✓ test_zero (through src/shop/price.py)',
})
-- This one is given from the quickfix window, to which no server is attached.
same('quickfix', vim.bo.buftype)
await_list('list-failures', {
  'tests/test_cart.py:9 TestCart::test_checkout[2] failed: assert 30 == (10 * 2)',
  'tests/test_price.py:5 test_total failed: assert 6 == 4',
})
vim.cmd('clast | cclose')
same({ 'tests/test_price.py', 5 }, { vim.fn.expand('%:.'), vim.fn.line('.') })
await_signs({ '4 ✗ TctxFailed', '8 ✓ TctxPassed' })
local of_test = output()
contains(of_test, 'E       assert 6 == 4')
assert(not of_test:find('test_checkout'), of_test)

go_to('src/shop/price.py', 2)
vim.fn.setline(2, '    return net * (')
vim.cmd.write()
go_to('tests/test_price.py', 5)
says('Tctx file', '✗ 0 passed, 1 error')
contains(tctx.status(), '! 1')
contains(output(), 'SyntaxError')

go_to('src/shop/price.py', 2)
vim.fn.setline(2, '    return net + net')
vim.cmd.write()
says('Tctx affected', '✓ 4 passed')
await_list('list-failures', {})
assert(updates > 0, 'TctxUpdate never fired')

go_to('tests/test_price.py', 1)
local tests = vim.api.nvim_get_current_buf()
vim.cmd.checkhealth('tctx')
await('the health report', 'checkhealth', function()
  return vim.bo.filetype
end)
local health = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
contains(health, 'OK the server is enabled')
contains(health, 'OK pytest: 8.4.2')
assert(not health:find('ERROR'), health)

vim.api.nvim_set_current_buf(tests)
await_signs({ '4 ✓ TctxPassed', '8 ✓ TctxPassed' })
tctx.setup({ signs = { passed = 'ok' } })
vim.fn.append(2, '# A comment.')
await_signs({ '5 ok TctxPassed', '9 ok TctxPassed' })
vim.lsp.enable('tctx', false)
await_signs({})
await_status('')

io.stdout:write('every step held\n')
