/* Built twice into one program, with different TRACY_* flags, and once with -DWITH_MAIN. */
#include <tracy/Tracy.hpp>
#include <tracy/TracyC.h>

#include <mutex>

struct handover {
    TracyLockableN(std::mutex, lock, "handed over");
    TracyCZoneCtx zone;
    int last = 0;
};

void finish(handover &state);

#ifdef WITH_MAIN
int main() {
    handover state;
    TracyCZoneN(zone, "handed over", 1);
    state.zone = zone;
    state.lock.lock();
    finish(state);
    return state.last != sizeof(state);
}
#else
void finish(handover &state) {
    { ZoneScopedN("inner"); }
    TracyMessageL("with a stack");
    TracyAlloc(&state, 1);
    TracyFree(&state);
    state.lock.unlock();
    state.lock.lock();
    state.lock.unlock();
    TracyCZoneEnd(state.zone);
    state.last = sizeof(state);
}
#endif
