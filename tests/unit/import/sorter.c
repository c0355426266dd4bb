#include "import/common/sorter.h"

#include <criterion/criterion.h>

static int by_order(const struct import_event *a, const struct import_event *b, void *data) {
    (void)data;
    return (a->order > b->order) - (a->order < b->order);
}

static struct import_event numbered_event(uint64_t order) {
    uint64_t mixed = order * UINT64_C(0x9e3779b97f4a7c15);
    return (struct import_event){.time = order % 3 ? (int64_t)(mixed >> 58) : (int64_t)mixed >> 2,
                                 .duration = order % 5 ? (int64_t)order : IMPORT_ENDLESS,
                                 .order = order,
                                 .end_order = ~order,
                                 .value = mixed,
                                 .track = (uint32_t)(mixed >> 9),
                                 .site = (uint32_t)(mixed >> 17),
                                 .color = (uint32_t)mixed,
                                 .text_length = order % 100 ? order % 9 : 16000,
                                 .kind = order % (IMPORT_LOSS + 1),
                                 .flags = (uint8_t)mixed};
}

Test(sorter, every_event_comes_back_whole_and_in_order_however_little_memory_there_is) {
    enum { EVENTS = 5000 };
    static char texts[32000];
    for (size_t i = 0; i < sizeof(texts); i++)
        texts[i] = (char)(i * 31 % 251);
    const size_t memories[] = {1, 20000, 300000, 1 << 24};
    for (size_t i = 0; i < G_N_ELEMENTS(memories); i++) {
        CLEANUP(spill_free) struct spill *spill = spill_new(memories[i]);
        CLEANUP(sorter_free) struct sorter *sorter = sorter_new(spill, by_order, NULL);
        for (uint64_t order = 0; order < EVENTS; order++) {
            struct import_event event = numbered_event(order);
            sorter_add(sorter, &event, texts + order);
        }
        struct import_event last = {.time = INT64_MIN};
        int count = 0;
        for (const struct import_event *event; (event = sorter_next(sorter));
             last = *event, count++) {
            struct import_event expected = numbered_event(event->order);
            cr_assert_arr_eq(event, &expected, sizeof(expected));
            cr_assert_arr_eq(import_event_text(event), texts + event->order, event->text_length);
            cr_assert(event->time > last.time ||
                      (event->time == last.time && event->order > last.order));
        }
        cr_assert_eq(count, EVENTS);
        cr_assert_eq(spill->length > 0, memories[i] < 1 << 24);
    }
}
