#include "formats/import/sorter.h"

#include <criterion/criterion.h>

static int by_order(const struct mark *a, const struct mark *b, void *data) {
    (void)data;
    return (a->order > b->order) - (a->order < b->order);
}

static struct mark numbered_mark(uint64_t order) {
    uint64_t mixed = order * UINT64_C(0x9e3779b97f4a7c15);
    return (struct mark){.time = order % 3 ? (int64_t)(mixed >> 58) : (int64_t)mixed >> 2,
                         .duration = order % 5 ? (int64_t)order : MARK_ENDLESS,
                         .order = order,
                         .end_order = ~order,
                         .value = mixed,
                         .track = (uint32_t)(mixed >> 9),
                         .site = (uint32_t)(mixed >> 17),
                         .color = (uint32_t)mixed,
                         .text_length = order % 100 ? order % 9 : 16000,
                         .kind = order % (MARK_LOSS + 1),
                         .flags = (uint8_t)mixed};
}

Test(sorter, every_mark_comes_back_whole_and_in_order_however_little_memory_there_is) {
    enum { MARKS = 5000 };
    static char texts[32000];
    for (size_t i = 0; i < sizeof(texts); i++)
        texts[i] = (char)(i * 31 % 251);
    const size_t memories[] = {1, 20000, 300000, 1 << 24};
    for (size_t i = 0; i < G_N_ELEMENTS(memories); i++) {
        CLEANUP(spill_free) struct spill *spill = spill_new(memories[i]);
        CLEANUP(sorter_free) struct sorter *sorter = sorter_new(spill, by_order, NULL);
        for (uint64_t order = 0; order < MARKS; order++) {
            struct mark mark = numbered_mark(order);
            sorter_add(sorter, &mark, texts + order);
        }
        struct mark last = {.time = INT64_MIN};
        int count = 0;
        for (const struct mark *mark; (mark = sorter_next(sorter)); last = *mark, count++) {
            struct mark expected = numbered_mark(mark->order);
            cr_assert_arr_eq(mark, &expected, sizeof(expected));
            cr_assert_arr_eq(mark_text(mark), texts + mark->order, mark->text_length);
            cr_assert(mark->time > last.time ||
                      (mark->time == last.time && mark->order > last.order));
        }
        cr_assert_eq(count, MARKS);
        cr_assert_eq(spill->length > 0, memories[i] < 1 << 24);
    }
}
