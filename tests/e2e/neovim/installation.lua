-- What needs no server: loading the plugin after start-up as a manager does, the help, and a missing binary.

local await = dofile(vim.env.E2E_LUA .. '/await.lua')

local messages = {}
rawset(vim, 'notify', function(message)
  table.insert(messages, message)
end)

vim.cmd.edit('tests/test_price.py')
vim.opt.runtimepath:append({ vim.env.E2E_PLUGIN })
local tctx = require('tctx')
for wanted, options in pairs({
  ['there is no option `sings`'] = { sings = false },
  ['cmd: expected string'] = { cmd = { 'tctx' } },
  ['`signs.passed` must'] = { signs = { passed = 'long' } },
}) do
  local _, problem = pcall(tctx.setup, options)
  assert(tostring(problem):find(wanted, 1, true), problem)
end

tctx.setup()
local missing = 'cannot find `tctx`. See :help tctx-install'
await('the message', { 'tctx: ' .. missing }, function()
  return messages
end)
vim.cmd.edit('tests/test_cart.py')
vim.cmd('Tctx all')
vim.cmd('Tctx everything')
await('one message for each command, and none for the second file', 3, function()
  return #messages
end)
assert(messages[2] == messages[1], messages[2])
assert(vim.startswith(messages[3], 'tctx: there is no `:Tctx everything`. Use affected, all, '), messages[3])

vim.cmd.checkhealth('tctx')
await('the health report', true, function()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true)):find('ERROR cannot find `tctx`', 1, true) ~= nil
end)

local function root_of(folder, file)
  local root
  vim.fn.chdir(folder)
  vim.lsp.config.tctx.root_dir(vim.fn.bufadd(file), function(found)
    root = found
  end)
  return root
end
local loose, maven = vim.fn.tempname(), vim.fn.tempname()
vim.fn.mkdir(loose)
vim.fn.mkdir(maven)
vim.fn.writefile({}, maven .. '/pom.xml')
assert(root_of(loose, maven .. '/src/ATest.java') == maven)
assert(root_of(loose, loose .. '/test_a.py') == loose)
assert(root_of(maven, loose .. '/test_a.py') == nil)
assert(root_of(vim.env.HOME, vim.env.HOME .. '/script.py') == nil)

local topics = vim.tbl_map(function(name)
  return ':Tctx-' .. name
end, vim.fn.getcompletion('Tctx ', 'cmdline'))
for _, topic in ipairs(vim.list_extend({ 'tctx', 'tctx-install', 'tctx.setup()', 'tctx.status()' }, topics)) do
  vim.cmd.help(topic)
  assert(vim.fn.expand('%:t') == 'tctx.txt' and vim.fn.getline('.'):find('*' .. topic .. '*', 1, true), topic)
end

-- Nothing makes the tags of a plain entry of the runtime path, so they are committed.
local copy = vim.fn.tempname()
vim.fn.mkdir(copy)
vim.fn.filecopy(vim.env.E2E_PLUGIN .. '/doc/tctx.txt', copy .. '/tctx.txt')
vim.cmd.helptags(copy)
local tags = vim.fn.readfile(vim.env.E2E_PLUGIN .. '/doc/tags')
assert(vim.deep_equal(tags, vim.fn.readfile(copy .. '/tags')), 'run :helptags editors/nvim/doc')

io.stdout:write('every step held\n')
