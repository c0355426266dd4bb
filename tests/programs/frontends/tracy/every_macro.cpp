/* With every_macro.c, a program that uses every macro of Tracy 0.13, and compiles against Tracy's
 * own headers too. It prints how many arguments were evaluated, then whether it is connected. */
#include <tracy/Tracy.hpp>

#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

extern "C" void c_macros(void);

static int evaluated;
static char blocks[8];

static void scoped() {
    ZoneScoped;
    {
        ZoneScopedN("N");
        ZoneText("text!", 4);
        ZoneTextF("%d", ++evaluated);
        ZoneValue(42);
        ZoneColor(0x10);
    }
    {
        ZoneScopedC(tracy::Color::Navy);
        ZoneName("renamed!", 7);
    }
    {
        ZoneScopedNC("NC", 0x11);
        ZoneValue(ZoneIsActive);
    }
    {
        ZoneScopedS(4);
        ZoneNameF("S%d", 1);
    }
    { ZoneScopedNS("NS", 4); }
    { ZoneScopedCS(0x12, 4); }
    { ZoneScopedNCS("NCS", 0x13, 4); }
}

static void named() {
    ZoneNamed(a, true);
    ZoneNamedN(b, "N", true);
    ZoneNamedC(c, 0x20, true);
    ZoneNamedNC(inactive, "inactive", 0x21, false);
    ZoneNamedS(d, 4, true);
    ZoneNamedNS(e, "NS", 4, true);
    ZoneNamedCS(f, 0x22, 4, true);
    ZoneNamedNCS(g, "NCS", 0x23, 4, true);
    ZoneTextV(a, "outer", 5);
    ZoneTextV(inactive, "unseen", 6);
    ZoneTextVF(b, "%s", "formatted");
    ZoneNameV(c, "V", 1);
    ZoneNameVF(d, "VF%d", 2);
    ZoneColorV(e, 0x24);
    ZoneValueV(f, ZoneIsActiveV(inactive));
}

static void transient() {
    char name[] = "T0";
    ZoneTransient(a, true);
    ZoneTransientS(b, 4, true);
    for (; name[1] < '2'; name[1]++) {
        ZoneTransientN(c, name, true);
    }
    ZoneTransientNS(d, name, 4, true);
#ifdef TRACY_ENABLE
    ZoneTransientNC(e, "TNC", 0x30, true);
    static constexpr tracy::SourceLocationData location{"by hand", "f", "f.cpp", 7, 0x31};
    tracy::ScopedZone by_hand(&location, 0, true);
    tracy::ScopedZone copied(8, "g.cpp!", 5, "g!", 1, "copied!", 6, 0x32U, 0, true);
#endif
}

static void series() {
    FrameMark;
    FrameMarkNamed("tick");
    FrameMarkStart("job");
    FrameMarkEnd("job");
    TracyPlotConfig("heap size", tracy::PlotFormatType::Memory, true, false, 0);
    TracyPlot("heap size", INT64_C(9007199254740993));
    TracyPlot("float", 0.5F);
    char name[] = "P0";
    for (; name[1] < '2'; name[1]++) {
        TracyPlot(name, 1.5);
    }
    TracyAppInfo("info!", 4);
    TracyMessage("m!", 1);
    TracyMessageL("L");
    TracyMessageC("C!", 1, 1);
    TracyMessageLC("LC", 2);
    TracyMessageS("S!", 1, 4);
    TracyMessageLS("LS", 4);
    TracyMessageCS("CS!", 2, 3, 4);
    TracyMessageLCS("LCS", 4, 4);
}

static void memory() {
    TracyAlloc(blocks, 1);
    TracyAllocS(blocks + 1, 2, 4);
    TracySecureAlloc(blocks + 2, 4);
    TracySecureAllocS(blocks + 3, 8, 4);
    TracyAllocN(blocks, 16, "pool");
    TracyAllocNS(blocks + 1, 32, 4, "pool");
    TracySecureAllocN(blocks + 2, 64, "pool");
    TracySecureAllocNS(blocks + 3, 128, 4, "pool");
    TracyFree(blocks);
    TracyFreeS(blocks + 1, 4);
    TracySecureFree(blocks + 2);
    TracySecureFreeS(blocks + 3, 4);
    TracyFreeN(blocks, "pool");
    TracyFreeNS(blocks + 1, 4, "pool");
    TracySecureFreeN(blocks + 2, "pool");
    TracySecureFreeNS(blocks + 3, 4, "pool");
    TracyMemoryDiscard("a");
    TracyMemoryDiscardS("b", 4);
    TracySecureMemoryDiscard("c");
    TracySecureMemoryDiscardS("d", 4);
}

static TracyLockable(std::mutex, plain);

struct guarded {
    TracyLockableN(std::mutex, described, "described");
    TracySharedLockable(std::shared_timed_mutex, table);
    TracySharedLockableN(std::shared_timed_mutex, custom, "replaced");
};

static void locks() {
    guarded members;
    std::lock_guard<LockableBase(std::mutex)> holding(plain);
    LockMark(plain);
    if (members.described.try_lock())
        members.described.unlock();
    std::shared_lock<SharedLockableBase(std::shared_timed_mutex)> reading(members.table);
    LockableName(members.custom, "custom!", 6);
    members.custom.lock();
    std::thread([&] {
        if (members.custom.try_lock_shared())
            members.custom.unlock_shared();
    }).join();
    members.custom.unlock();
}

static void fibers() {
#ifdef TRACY_FIBERS
    static const char name[] = "fiber";
    (void)name;
    TracyFiberEnter(name);
    {
        ZoneScopedN("in fiber");
        TracyFiberLeave;
        { ZoneScopedN("between"); }
        TracyFiberEnterHint(name, 1);
    }
    TracyFiberLeave;
#endif
}

static void unrecorded() {
    TracyNoop;
    FrameImage(blocks, 4, 4, 0, false);
    TracyParameterRegister([](void *, uint32_t, int32_t) {}, nullptr);
    TracyParameterSetup(0, "level", false, 3);
    TracySourceCallbackRegister([](void *, const char *, size_t &) -> char * { return nullptr; },
                                nullptr);
}

int main() {
    (void)blocks;
    TracySetProgramName("every macro");
    tracy::SetThreadName("first");
    tracy::SetThreadNameWithHint("c++ thread", 1);
    scoped();
    named();
    transient();
    series();
    memory();
    locks();
    fibers();
    unrecorded();
    std::thread(c_macros).join();
    std::printf("%d %d\n", evaluated, TracyIsStarted && TracyIsConnected);
}
