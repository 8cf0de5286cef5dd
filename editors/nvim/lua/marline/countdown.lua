-- Waiting for several callbacks.
local M = {}

---Return a function whose `count`th call runs `done`. With a count of 0, `done` runs at once.
---@param count integer
---@param done fun()
---@return fun()
function M.start(count, done)
  if count == 0 then
    done()
  end
  return function()
    count = count - 1
    if count == 0 then
      done()
    end
  end
end

return M
