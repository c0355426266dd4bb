/* Runs its argument as Lua; with a second one, under the hook that makes every call a zone. */
#include <lua.hpp>

#include <tracy/TracyLua.hpp>

int main(int argc, char **argv) {
    lua_State *state = luaL_newstate();
#ifdef TRACY_ENABLE
    tracy::LuaRegister(state);
#endif
    if (argc > 1)
        tracy::LuaRemove(argv[1]);
    if (argc > 2)
        lua_sethook(state, tracy::LuaHook, LUA_MASKCALL | LUA_MASKRET, 0);
    bool failed = argc < 2 || luaL_dostring(state, argv[1]);
    lua_close(state);
    return failed;
}
