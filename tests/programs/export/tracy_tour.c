/* One of each event that Tracy's C header has. It builds with Tracy's own client, and with ours. */
#include <tracy/TracyC.h>

#include <string.h>

static void step(uint64_t number) {
    TracyCZoneN(zone, "step", 1);
    TracyCZoneValue(zone, number);
    TracyCZoneN(inner, "inner", 1);
    TracyCZoneEnd(inner);
    TracyCZoneEnd(zone);
}

int main(void) {
    static char block[100], essay[1001];
    TracyCSetThreadName("Main thread");
    TracyCZoneNC(tour, "tour", 0x102030, 1);
    TracyCZoneText(tour, "first", 5);
    TracyCZoneText(tour, "second", 6);
    TracyCZoneColor(tour, 0xaabbcc);
    for (uint64_t number = 0; number < 10000; number++)
        step(number);
    TracyCMessageC("hello", 5, 0xff8000);
    TracyCMessage(memset(essay, 'e', 1000), 1000);
    TracyCPlot("heat", 0.5);
    TracyCPlotI("count", -7);
    TracyCFrameMark;
    TracyCFrameMarkNamed("physics");
    TracyCFrameMarkStart("audio");
    TracyCFrameMarkEnd("audio");
    TracyCAllocN(block, sizeof(block), "meshes");
    TracyCFreeN(block, "meshes");
    TracyCLockCtx lock;
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "door", 4);
    TracyCLockBeforeLock(lock);
    TracyCLockAfterLock(lock);
    TracyCLockAfterUnlock(lock);
    TracyCLockTerminate(lock);
    TracyCZoneEnd(tour);
}
