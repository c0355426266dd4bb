/* What Tracy 0.14 added, the constructors of 0.11, and the GPU headers. */
#include <tracy/Tracy.hpp>
#include <tracy/TracyC.h>
#include <tracy/TracyCUDA.hpp>
#include <tracy/TracyOpenCL.hpp>
#include <tracy/TracyOpenGL.hpp>
#include <tracy/TracyVulkan.hpp>

static void gpus() {
    TracyGpuContext;
    TracyGpuZone("gl");
    TracyGpuCollect;
    TracyVkCtx vulkan = TracyVkContext(device, device, queue, buffer);
    TracyVkZoneC(vulkan, buffer, "vulkan", tracy::Color::Red);
    TracyCLCtx opencl = TracyCLContext(context, device);
    TracyCLZone(opencl, "opencl");
    TracyCUDACtx cuda = TracyCUDAContext();
    TracyCUDACollect(cuda);
    (void)vulkan, (void)opencl, (void)cuda;
}

static void shared_lock() {
    TracyCSharedLockCtx lock = nullptr;
    TracyCSharedLockAnnounce(lock);
    TracyCSharedLockCustomName(lock, "table", 5);
    TracyCSharedLockBeforeSharedLock(lock);
    TracyCSharedLockAfterSharedLock(lock);
    TracyCSharedLockMark(lock);
    TracyCSharedLockAfterTrySharedLock(lock, 1);
    TracyCSharedLockAfterSharedUnlock(lock);
    TracyCSharedLockAfterTryLock(lock, 0);
    TracyCSharedLockBeforeLock(lock);
    TracyCSharedLockAfterSharedUnlock(lock);
    TracyCSharedLockAfterLock(lock);
    TracyCSharedLockAfterUnlock(lock);
    TracyCSharedLockBeforeLock(lock);
    TracyCSharedLockAfterLock(lock);
    TracyCSharedLockAfterUnlock(lock);
    TracyCSharedLockTerminate(lock);
    (void)lock;
}

struct untriable {
    void lock() {}
    void unlock() {}
};

int main() {
    gpus();
    shared_lock();
    TracyLockableN(untriable, simple, "simple");
    simple.lock();
    simple.unlock();

    TracySectionSetup(3, "level %d", 1);
    uint32_t first = TracySectionEnter("load %s", "map");
    uint32_t second = TracySectionEnterCategory(3, "play");
    TracySectionLeave(first);
    TracySectionLeave(second);
    TracySectionLeave(second);
    (void)first, (void)second;

    TracyLogString(tracy::MessageSeverity::Warning, 5, 0, "whole");
    TracyLogString(tracy::MessageSeverity::Error, 0, 0, 3, "cut!");
    TracyParameterSetup(0, "go", TracyParamTypeTrigger, 0);
    TracyCZone(zone, 1);
    TracyCZoneNameF(zone, "name %d", 1);
    TracyCZoneTextF(zone, "text %d", 2);
    TracyCZoneEnd(zone);
#ifdef TRACY_ENABLE
    static constexpr tracy::SourceLocationData location{"old", "f", "f.cpp", 7, 0};
    tracy::ScopedZone inactive(&location, false), active(&location, true);
    tracy::ScopedZone copied(8, "g.cpp", 5, "g", 1, "old copied", 10, true);
#endif
}
