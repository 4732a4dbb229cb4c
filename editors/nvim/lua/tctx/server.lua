-- Finds the server, and sends it commands.

local M = {}

--- The client that is attached to a buffer. For a buffer such as the quickfix list, the one whose root is around it.
---@param buffer integer
---@return vim.lsp.Client?
function M.client(buffer)
  local attached = vim.lsp.get_clients({ name = 'tctx', bufnr = buffer })[1]
  if attached then
    return attached
  end
  local name = vim.api.nvim_buf_get_name(buffer)
  local path = vim.bo[buffer].buftype == '' and name ~= '' and name or vim.fn.getcwd()
  return vim.iter(vim.lsp.get_clients({ name = 'tctx' })):find(function(client)
    return client.root_dir ~= nil and vim.fs.relpath(client.root_dir, path) ~= nil
  end)
end

--- Nothing if the user starts the server with a function.
---@return string?
function M.binary()
  local cmd = vim.lsp.config.tctx.cmd
  return type(cmd) == 'table' and cmd[1] or nil
end

---@return string? problem
function M.missing_binary()
  local binary = M.binary()
  if binary and vim.fn.executable(binary) == 0 then
    return ('cannot find `%s`. See :help tctx-install'):format(binary)
  end
end

---@param message string
function M.complain(message)
  vim.notify('tctx: ' .. message, vim.log.levels.ERROR)
end

--- Shows an error itself, and then does not call `on_answer`.
---@param command string
---@param arguments any[]
---@param on_answer? fun(answer: table)
function M.execute(command, arguments, on_answer)
  local client = M.client(0)
  if not client then
    return M.complain(M.missing_binary() or 'no server runs here. Open a source file, or see :checkhealth tctx')
  end
  client:request('workspace/executeCommand', { command = command, arguments = arguments }, function(failure, answer)
    failure = failure or answer.error
    if failure then
      M.complain(failure.message)
    elseif on_answer then
      on_answer(answer)
    end
  end, 0)
end

return M
