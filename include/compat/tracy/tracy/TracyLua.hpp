/* TracyLua.hpp: gives Lua scripts the table `tracy`. Include it after Lua's own headers. */
#ifndef PROFD_TRACY_LUA_HPP
#define PROFD_TRACY_LUA_HPP

#include "Tracy.hpp"

#include <string.h>
#include <vector>

/* Files built with and without TRACY_ENABLE must not share these symbols. */
#define PROFD_TRACY_LUA_ PROFD_TRACY_EITHER_(profd_lua_on, profd_lua_off)

namespace tracy {
inline namespace PROFD_TRACY_LUA_ {

#ifdef PROFD_TRACY_ON_

/* ZoneEnd() names no zone, so the open ones are kept here. */
inline std::vector<profd_zone> &profd_lua_zones() {
    static thread_local std::vector<profd_zone> zones;
    return zones;
}

inline profd_zone profd_lua_innermost() {
    return profd_lua_zones().empty() ? 0 : profd_lua_zones().back();
}

inline void profd_lua_begin(lua_State *state, int level, const char *name, size_t length) {
    lua_Debug caller;
    profd_zone zone = 0;
    if (profd_recording() && lua_getstack(state, level, &caller) &&
        lua_getinfo(state, "Snl", &caller)) {
        const char *function = caller.name ? caller.name : caller.short_src;
        zone = profd_tracy_begin_allocated(___tracy_alloc_srcloc_name(
            caller.currentline > 0 ? static_cast<uint32_t>(caller.currentline) : 0,
            caller.short_src, PROFD_TO_NUL, function, PROFD_TO_NUL, name, length, 0));
    }
    profd_lua_zones().push_back(zone);
}

inline void profd_lua_end() {
    profd_zone_end(profd_lua_innermost());
    if (!profd_lua_zones().empty())
        profd_lua_zones().pop_back();
}

inline void profd_lua_call(lua_State *state, const char *function) {
    size_t length = 0;
    const char *text = lua_tolstring(state, 1, &length);
    if (strncmp(function, "ZoneBegin", strlen("ZoneBegin")) == 0)
        profd_lua_begin(state, 1, strchr(function, 'N') ? text : nullptr, length);
    else if (strcmp(function, "ZoneEnd") == 0)
        profd_lua_end();
    else if (text && strcmp(function, "ZoneText") == 0)
        profd_zone_text(profd_lua_innermost(), text, length);
    else if (length && strcmp(function, "ZoneName") == 0)
        profd_zone_rename(profd_lua_innermost(), text, length);
    else if (text && strcmp(function, "Message") == 0)
        profd_message(nullptr, PROFD_INFO, 0, text, length);
}

/* For lua_sethook(), with LUA_MASKCALL | LUA_MASKRET: every call becomes a zone. */
inline void LuaHook(lua_State *state, lua_Debug *event) {
    if (event->event == LUA_HOOKCALL)
        profd_lua_begin(state, 0, nullptr, 0);
    else if (event->event == LUA_HOOKRET)
        profd_lua_end();
}

inline void LuaRemove(char *) {}

#else

inline void profd_lua_call(lua_State *, const char *) {}
inline void LuaHook(lua_State *, lua_Debug *) {}

/* Blanks the calls out of a script, which then runs without LuaRegister(). Lines stay in place.
 */
inline void LuaRemove(char *script) {
    for (char *call = script; (call = strstr(call, "tracy."));) {
        char *end = call + strlen("tracy.");
        bool ours = strncmp(end, "Zone", strlen("Zone")) == 0 ||
                    strncmp(end, "Message", strlen("Message")) == 0;
        end += strspn(end, "ZoneBeginNSEndTextNameMessage ");
        int depth = ours && *end == '(' ? 1 : -1;
        for (char quote = 0; depth > 0 && *++end;) {
            if (quote && *end == '\\' && end[1])
                end++;
            else if (*end == quote || (!quote && (*end == '"' || *end == '\'')))
                quote = quote ? '\0' : *end;
            else if (!quote)
                depth += (*end == '(') - (*end == ')');
        }
        for (; depth == 0 && call <= end; call++)
            *call = *call == '\n' ? '\n' : ' ';
        call = end;
    }
}

#endif

inline void LuaRegister(lua_State *state) {
    static const char *const functions[] = {"ZoneBegin", "ZoneBeginN", "ZoneBeginS", "ZoneBeginNS",
                                            "ZoneEnd",   "ZoneText",   "ZoneName",   "Message"};
    lua_CFunction call = [](lua_State *caller) {
        profd_lua_call(caller, lua_tostring(caller, lua_upvalueindex(1)));
        return 0;
    };
    lua_newtable(state);
    for (const char *function : functions) {
        lua_pushstring(state, function);
        lua_pushcclosure(state, call, 1);
        lua_setfield(state, -2, function);
    }
    lua_setglobal(state, "tracy");
}

} // namespace PROFD_TRACY_LUA_
} // namespace tracy

#endif
