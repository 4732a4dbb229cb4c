local DEADLINE_MS = 30000

--- Waits until `read` returns `expected`.
return function(what, expected, read)
  local held = vim.wait(DEADLINE_MS, function()
    return vim.deep_equal(read(), expected)
  end, 10)
  assert(held, ('%s: expected %s, found %s'):format(what, vim.inspect(expected), vim.inspect(read())))
end
