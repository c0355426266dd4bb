/* Built once for each of the two libraries. */
#include "check.h"

#include <pthread.h>
#ifdef WITH_SDK
#include <rocprofiler-sdk-roctx/roctx.h>
#else
#include <roctracer/roctx.h>
#endif

static void *stop(void *range) {
    CHECK(roctxRangePush("elsewhere") == 0);
    roctxRangeStop(*(roctx_range_id_t *)range);
    CHECK(roctxRangePop() == 0);
    return NULL;
}

int main(void) {
    char name[] = "outer";
    roctx_range_id_t range = roctxRangeStart("request");
    CHECK(roctxRangePush(name) == 0);
    memcpy(name, "inner", sizeof(name));
    CHECK(roctxRangePushA(name) == 1);
    roctxMark("here");
    CHECK(roctxRangePop() == 1);
#ifdef WITH_SDK
    roctx_thread_id_t self;
    CHECK(roctxNameOsThread("boss") == 0 && roctxGetThreadId(&self) == 0);
    CHECK(roctxNameHsaAgent("a", NULL) == 0 && roctxNameHipDevice("d", 0) == 0 &&
          roctxNameHipStream("s", NULL) == 0);
    CHECK(roctxProfilerPause(0) == 0);
    roctxMark("muted");
    CHECK(roctxRangePush("muted") == 1);
    CHECK(roctxProfilerResume(0) == 0);
    CHECK(roctxRangePop() == 1);
    CHECK(roctxProfilerPause(self) == 0);
    roctxRangeStop(roctxRangeStart("muted"));
#else
    CHECK(roctx_version_major() == ROCTX_VERSION_MAJOR);
    CHECK(roctx_version_minor() == ROCTX_VERSION_MINOR);
#endif
    pthread_t thread;
    pthread_create(&thread, NULL, stop, &range);
    pthread_join(thread, NULL);
    CHECK(roctxRangePop() == 0);
    CHECK(roctxRangePop() < 0);
    return 0;
}
