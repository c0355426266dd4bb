/* One or two events of each kind, and an exit inside a zone. */
#include <profd/profd.h>

#include <stdlib.h>

static void step(void) {
    profd_zone zone = PROFD_BEGIN_IN("game", "step", 0);
    PROFD_TEXT(zone, "level 3");
    PROFD_VALUE(zone, 42);
    PROFD_COLOR(zone, 0x0000ff);
    PROFD_LOG(PROFD_WARNING, 0xff0000, "%d left", 3);
    PROFD_LOCK("map", (void *)8192, PROFD_LOCK_ACQUIRED | PROFD_LOCK_SHARED);
    PROFD_LOCK("map", (void *)8192, PROFD_LOCK_RELEASED | PROFD_LOCK_SHARED);
    PROFD_END(zone);
}

int main(void) {
    PROFD_FUNCTION();
    PROFD_SPAN_BEGIN("upload");
    profd_span download = PROFD_SPAN_BEGIN("download");
    PROFD_FLOW("request", 7, PROFD_FLOW_START);
    step();
    PROFD_FRAME();
    PROFD_FRAME_BEGIN("audio");
    PROFD_FRAME_END("audio");
    PROFD_PLOT("count", (INT64_C(1) << 53) + 1);
    PROFD_PLOT_UNIT("heat", 0.5, "K");
    PROFD_ALLOC_IN("meshes", (void *)4096, 100);
    PROFD_FREE_IN("meshes", (void *)4096);
    PROFD_FIBER_ENTER("loader", 1);
    PROFD_END(PROFD_BEGIN("job"));
    PROFD_FIBER_LEAVE();
    PROFD_PAUSE();
    PROFD_RESUME();
    PROFD_FLOW("request", 7, PROFD_FLOW_FINISH);
    PROFD_SPAN_END(download);
    exit(0);
}
