#include "trace/stack_frames.h"

#include <criterion/criterion.h>

static void store(struct frame_writer *writer, struct frame_table *table) {
    CLEANUP(bytes_clear) struct bytes blob = {0};
    cr_assert_eq(frame_writer_take(writer, &blob), frame_table_entries(table) + 1);
    cr_assert(blob.length == 0 || frame_table_load(table, reader_of(blob.data, blob.length)));
}

static void check_round_trip(struct frame_writer *writer, struct frame_table *table,
                             const uint32_t *stack, uint32_t count) {
    uint32_t left = count, read[SAMPLE_MAX_FRAMES];
    struct event event = {.b = frame_writer_add_path(writer, stack, &left)};
    CLEANUP(bytes_clear) struct bytes text = {0};
    sample_pack_stack(&text, stack, left);
    event.text = (const char *)text.data;
    event.text_length = (uint32_t)text.length;
    store(writer, table);
    cr_assert_eq(frame_table_stack(table, &event, read), count);
    cr_assert_arr_eq(read, stack, count * sizeof(*stack));
}

Test(stack_frames, stacks_and_names_come_back_across_blobs_and_writers) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(8);
    CLEANUP(frame_table_free) struct frame_table *table = frame_table_new();
    for (int round = 0; round < 3; round++) {
        struct frame_writer *writer = frame_writer_new();
        frame_writer_skip(writer, table);
        for (int sample = 0; sample < 200; sample++) {
            uint32_t stack[6] = {0}, count = (uint32_t)g_rand_int_range(dice, 1, 7);
            g_autofree char *name = g_strdup_printf("f%d", g_rand_int_range(dice, 0, 30));
            for (uint32_t i = 0; i < count; i++)
                stack[i] =
                    frame_writer_add(writer, &(struct stack_frame){name, "a.c", "", i, i & 1});
            check_round_trip(writer, table, stack, count);
            const struct stack_frame *outermost = frame_table_get(table, stack[count - 1]);
            cr_assert_str_eq(outermost->name, name);
            cr_assert(outermost->line == count - 1 && outermost->is_inlined == !(count & 1));
        }
        frame_writer_free(writer);
    }
    cr_assert_leq(table->frames->len, 3 * 30 * 6, "equal frames were stored twice");
}

Test(stack_frames, stacks_stay_whole_when_there_is_no_more_room_for_paths) {
    CLEANUP(frame_table_free) struct frame_table *table = frame_table_new();
    struct frame_writer *writer = frame_writer_new();
    uint32_t stack[1000];
    for (uint32_t root = 1; root < TRACE_MAX_STACK_PATHS / G_N_ELEMENTS(stack) + 5; root++) {
        for (uint32_t i = 0; i < G_N_ELEMENTS(stack); i++)
            stack[i] = root + i;
        check_round_trip(writer, table, stack, G_N_ELEMENTS(stack));
    }
    cr_assert_eq(table->paths->len, TRACE_MAX_STACK_PATHS);
    frame_writer_free(writer);
}
