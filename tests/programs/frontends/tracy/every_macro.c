/* The C half of every_macro.cpp. Built against Tracy's own header, it calls the C symbols. */
#include <tracy/TracyC.h>

void c_macros(void);

static char blocks[8];

/* Most of these macros need no semicolon. */
// clang-format off
static void zones(void) {
    TracyCZone(a, 1)
    TracyCZoneN(b, "N", 1)
    TracyCZoneC(c, 0x40, 1)
    TracyCZoneNC(inactive, "inactive", 0x41, 0)
    TracyCZoneS(d, 4, 1)
    TracyCZoneNS(e, "NS", 4, 1)
    TracyCZoneCS(f, 0x42, 4, 1)
    TracyCZoneNCS(g, "NCS", 0x43, 4, 1)
    TracyCZoneText(a, "text!", 4)
    TracyCZoneName(c, "renamed!", 7)
    TracyCZoneColor(d, 0x44)
    TracyCZoneValue(b, (uint64_t)(TracyCIsConnected + TracyCIsStarted))
    TracyCZoneValue(g, g.active && !inactive.active)
    TracyCZoneEnd(g) TracyCZoneEnd(f) TracyCZoneEnd(e) TracyCZoneEnd(d)
    TracyCZoneEnd(inactive) TracyCZoneEnd(c) TracyCZoneEnd(b) TracyCZoneEnd(a)
}
// clang-format on

static void series(void) {
    TracyCFrameMark;
    TracyCFrameMarkNamed("tick");
    TracyCFrameMarkStart("job");
    TracyCFrameMarkEnd("job");
    TracyCFrameImage(blocks, 4, 4, 0, 0);
    TracyCPlotConfig("load", TracyPlotFormatPercentage, 0, 1, 0);
    TracyCPlot("load", 12.5);
    TracyCPlotF("float", 0.25F);
    TracyCPlotI("int", -3);
    TracyCAppInfo("info!", 4);
    TracyCMessage("m!", 1);
    TracyCMessageL("L");
    TracyCMessageC("C!", 1, 1);
    TracyCMessageLC("LC", 2);
    TracyCMessageS("S!", 1, 4);
    TracyCMessageLS("LS", 4);
    TracyCMessageCS("CS!", 2, 3, 4);
    TracyCMessageLCS("LCS", 4, 4);
}

static void memory(void) {
    TracyCAlloc(blocks, 1);
    TracyCAllocS(blocks + 1, 2, 4);
    TracyCSecureAlloc(blocks + 2, 4);
    TracyCSecureAllocS(blocks + 3, 8, 4);
    TracyCAllocN(blocks, 16, "pool");
    TracyCAllocNS(blocks + 1, 32, 4, "pool");
    TracyCSecureAllocN(blocks + 2, 64, "pool");
    TracyCSecureAllocNS(blocks + 3, 128, 4, "pool");
    TracyCFree(blocks);
    TracyCFreeS(blocks + 1, 4);
    TracyCSecureFree(blocks + 2);
    TracyCSecureFreeS(blocks + 3, 4);
    TracyCFreeN(blocks, "pool");
    TracyCFreeNS(blocks + 1, 4, "pool");
    TracyCSecureFreeN(blocks + 2, "pool");
    TracyCSecureFreeNS(blocks + 3, 4, "pool");
    TracyCMemoryDiscard("a");
    TracyCMemoryDiscardS("b", 4);
    TracyCSecureMemoryDiscard("c");
    TracyCSecureMemoryDiscardS("d", 4);
}

static void locks(void) {
    TracyCLockCtx lock = NULL;
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "c lock!", 6);
    TracyCLockBeforeLock(lock);
    TracyCLockAfterLock(lock);
    TracyCLockMark(lock);
    TracyCLockAfterTryLock(lock, 0);
    TracyCLockAfterUnlock(lock);
    TracyCLockAfterTryLock(lock, 1);
    TracyCLockAfterUnlock(lock);
    TracyCLockTerminate(lock);
    (void)lock;
}

void c_macros(void) {
    (void)blocks;
    TracyCSetThreadName("c thread");
    zones();
    series();
    memory();
    locks();
#ifdef TRACY_FIBERS
    TracyCFiberEnter("c fiber");
    TracyCZoneN(zone, "in c fiber", 1);
    TracyCZoneEnd(zone);
    TracyCFiberLeave;
#endif
#ifndef WITHOUT_SAMPLING
    if (TracyCBeginSamplingProfiling()) {
        TracyCEndSamplingProfiling();
    }
#endif
}
