/* Runs a script in Lua's C++ build, where each error() is a C++ exception. */
#include <lua5.4/lua.hpp>

#include <cstdio>

static const char script[] = R"lua(
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function check(word) if #word % 3 == 0 then error('bad word ' .. word) end return #word end
local total = 0
for round = 1, 250 do
  local words = {}
  for i = 1, 5000 do words[i] = string.format('%x', i * i * round % 1000003) end
  table.sort(words)
  for word in table.concat(words, ' '):gmatch('%a%a+') do
    total = total + (pcall(check, word) and 1 or 0)
  end
  total = total + fibonacci(24) + #tree(13)
end
print(total)
)lua";

int main() {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    bool failed = luaL_dostring(state, script);
    if (failed)
        std::fprintf(stderr, "%s\n", lua_tostring(state, -1));
    lua_close(state);
    return failed;
}
