/* Every macro and function of profd.h, as C and as C++. Each variable and parameter is used in a
 * macro alone. It prints how many of the counted arguments were evaluated. */
#include <profd/profd.h>

#include <stdio.h>

static int evaluated;

static int counted(int value) {
    evaluated++;
    return value;
}

static const char *counted_name(const char *name) {
    evaluated++;
    return name;
}

static void zones(const char *name, size_t length, unsigned long value) {
    PROFD_FUNCTION();
    PROFD_ZONE("zone");
    PROFD_ZONE(counted_name("run-time zone"));
    PROFD_ZONE_IN("category", "zone in", 0x336699);
    PROFD_ZONE_SIZED(name, length);
    PROFD_ZONE_AS(unused, "zone as, unused");
    PROFD_ZONE_AS(zone, "zone as");
    const char *text = "text";
    uint32_t color = 0xff0000;
    int depth = 4;
    PROFD_TEXT(zone, text);
    PROFD_VALUE(zone, value);
    PROFD_VALUE(zone, counted(1));
    char letters[] = "abc";
    struct {
        unsigned bits : 3;
    } flags = {5};
    PROFD_ATTR(zone, "int", -1);
    PROFD_ATTR(zone, "size_t", sizeof(letters));
    PROFD_ATTR(zone, "char", letters[0]);
    PROFD_ATTR(zone, "bit-field", flags.bits);
    PROFD_ATTR(zone, "enum", PROFD_INFO);
    PROFD_ATTR(zone, "float", 0.25F);
    PROFD_ATTR(zone, "long double", 1.5L);
    PROFD_ATTR(zone, "literal", "text");
    PROFD_ATTR(zone, letters, letters);
    PROFD_ATTR(zone, counted_name("counted"), counted(2));
    PROFD_COLOR(zone, color);
    PROFD_STACK(zone, depth);
}

static void zones_by_hand(void) {
    profd_zone first = PROFD_BEGIN("begin");
    profd_zone second = PROFD_BEGIN_IN("category", "begin in", 0);
    profd_zone third = PROFD_BEGIN_SIZED("begin sized, cut", 11);
    profd_span span = PROFD_SPAN_BEGIN("span");
    int level = PROFD_PUSH("push");
    PROFD_PUSH("push, unused");
    PROFD_POP();
    PROFD_PLOT("levels", level + PROFD_POP());
    PROFD_PLOT("nested", PROFD_PUSH("push as an argument"));
    PROFD_POP();
    PROFD_END(third);
    PROFD_END(second);
    PROFD_END(first);
    PROFD_SPAN_END(span);
}

enum level { LOW, HIGH };

static void plots(short small, size_t large, float single, long double wide, enum level level) {
    struct {
        unsigned bits : 3;
    } packed = {5};
    PROFD_PLOT("short", small);
    PROFD_PLOT("size_t", large);
    PROFD_PLOT("float", single);
    PROFD_PLOT("long double", wide);
    PROFD_PLOT("enum", level);
    PROFD_PLOT("bit-field", packed.bits);
    PROFD_PLOT("negative", INT64_MIN);
    PROFD_PLOT_UNIT(counted_name("unit"), counted(7), "ms");
}

static void events(void) {
    static char block[8];
    uint64_t id = 9;
    int number = 3;
    PROFD_FLOW("flow", id, PROFD_FLOW_START);
    PROFD_FLOW("flow", id, PROFD_FLOW_FINISH);
    PROFD_FRAME();
    PROFD_FRAME_NAMED("named frame");
    PROFD_FRAME_BEGIN("bracketed frame");
    PROFD_FRAME_END("bracketed frame");
    PROFD_MESSAGE("plain");
    PROFD_MESSAGE("number %d", number);
    PROFD_LOG(PROFD_WARNING, 0, "plain log");
    PROFD_LOG(PROFD_ERROR, 0xff0000, "log %d", counted(4));
    PROFD_ALLOC(block, sizeof(block));
    PROFD_FREE(block);
    PROFD_ALLOC_IN("pool", block, sizeof(block));
    PROFD_FREE_IN("pool", block);
    PROFD_LOCK("lock", block, PROFD_LOCK_ACQUIRED | PROFD_LOCK_SHARED);
    PROFD_LOCK("lock", block, PROFD_LOCK_RELEASED | PROFD_LOCK_SHARED);
    PROFD_FIBER_ENTER("fiber", id);
    PROFD_FIBER_LEAVE();
    PROFD_PAUSE();
    PROFD_RESUME();
}

static void functions(void) {
    static char block[8];
    profd_site *site = PROFD_HERE();
    profd_zone zone = profd_zone_begin(site);
    profd_zone_text(zone, "text", PROFD_TO_NUL);
    profd_zone_value(zone, counted(1));
    profd_zone_color(zone, 1);
    profd_zone_stack(zone, 1);
    profd_zone_end(profd_zone_begin_named(site, "named", 5));
    profd_zone_push(site, "pushed", 6);
    profd_zone_pop();
    profd_zone_end(zone);
    if (block[0]) {
#if !defined(__cplusplus) || defined(WITH_NULL)
        PROFD_ZONE(NULL);
        profd_zone_push(NULL, NULL, 0);
#endif
        profd_zone_end_at(profd_zone_begin_at(site, "at", 2, 0), 0);
        static profd_site method = {
            0, sizeof(profd_site),  1, "run", "void Physics::run()", "", "", "",
            0, PROFD_SITE_SIGNATURE};
        profd_zone_end_alone(profd_zone_begin(&method));
        profd_alloc(site, "pool", 4, 16, 1);
        profd_free(site, "pool", 4, 16);
        profd_free(site, "pool", 4, PROFD_WHOLE_POOL);
        profd_stack stack = profd_stack_take(PROFD_WHOLE_STACK, block);
        profd_zone_with_stack(zone, stack);
        profd_message_with_stack(site, PROFD_INFO, 0, "message", 7, stack);
        profd_alloc_with_stack(site, "pool", 4, 16, 1, stack);
        profd_alloc_sampled(site, "pool", 4, 16, 1, stack, 10);
        profd_free_with_stack(site, "pool", 4, 16, stack);
        profd_lock_with_stack(site, "lock", 4, 16, PROFD_LOCK_FAILED, stack);
        profd_lock_by_symbol(site, 16, PROFD_LOCK_FAILED, stack);
        PROFD_ALLOC_STACK("pool", block, sizeof(block), 4);
        PROFD_LOCK_STACK("lock", block, PROFD_LOCK_FAILED, 4);
        PROFD_MESSAGE_STACK("message", 4);
        profd_zone_rename(zone, "renamed", 7);
        profd_timeline_enter("timeline", 8, 1);
        profd_timeline_leave();
        profd_run_name("run");
        profd_thread_reserve(1);
        profd_reset();
        PROFD_RESET();
    }
    profd_span_end(profd_span_begin(site, "plain span", PROFD_TO_NUL));
    profd_flow(site, "flow", 4, 1, PROFD_FLOW_PASS);
    profd_frame(site, "frame", 5, PROFD_FRAME_MARK);
    profd_plot(site, "double", 6, 0.5);
    profd_plot_int(site, "int", 3, 2);
    profd_message(site, PROFD_INFO, 0, "message", 7);
    profd_messagef(site, PROFD_INFO, 0, "%d", 1);
    profd_lock(site, "lock", 4, 16, PROFD_LOCK_FAILED);
    profd_fiber_enter(site, "fiber", 5, 2);
    profd_fiber_leave(site);
    profd_pause(site);
    profd_resume(site);
    if (profd_recording())
        profd_thread_name("every");
}

// clang-format off
static void statements(int choice) {
    if (choice) PROFD_PLOT("if", 1); else PROFD_PLOT("else", 1);
    for (int i = 0; i < 1; i++) PROFD_MESSAGE("for");
    { PROFD_ZONE("left"); PROFD_ZONE("right"); PROFD_FRAME(); PROFD_FRAME(); }
    switch (choice) {
    case 0: PROFD_PLOT("case 0", 1); break;
    case 1: { PROFD_ZONE("case 1"); break; }
    default: PROFD_FRAME();
    }
}
// clang-format on

/* With no `extern` declaration this is a C inline definition, which has the strictest rules. */
__attribute__((always_inline, no_instrument_function)) inline void inlined(const char *name) {
    PROFD_ZONE(name);
    PROFD_ZONE("inline");
    PROFD_PLOT("inline plot", 1UL);
}

/* An array that is not const, and so may change between calls. */
static void changing_names(void) {
    static char array[] = "array 0";
    char buffer[16];
    for (int i = 0; i < 2; i++, array[6]++) {
        const char *const pointer = array;
        snprintf(buffer, sizeof(buffer), "buffer %d", i);
        PROFD_ZONE(array);
        PROFD_ZONE(pointer);
        PROFD_ZONE(buffer);
        PROFD_ZONE(i ? "choice 1" : "choice 0");
        PROFD_PLOT(buffer, i);
        buffer[0] = '?';
    }
    inlined("parameter 0");
    inlined("parameter 1");
}

int main(void) {
    zones("sized, cut", 5, 42);
    zones_by_hand();
    plots(-2, SIZE_MAX, 0.25F, 1.5L, HIGH);
    events();
    functions();
    statements(1);
    changing_names();
    printf("%d\n", evaluated);
    return 0;
}
