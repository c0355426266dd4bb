/* stack_frames.h: the frames that samples' stacks are made of, numbered from 1 within a process. So
 * are paths: a frame within the path of its callers. There are tens of thousands of each, so they
 * are stored as compressed blobs, not as sites.
 *
 * A blob is two zstd frames. The first has the count of texts that its writer had given before,
 * then for each stack frame its name, file and module, and its line * 2 + is_inlined; a text is its
 * number, or 0 and a new one. The second has each path's frame * 2, plus 1 if its callers' path
 * follows; otherwise that is the path before it. A third zstd frame may follow, with each stack
 * frame's build id as a sized text.
 *
 * An EVENT_SAMPLE's `b` is a path. Its text has any frames further in, once there is no more room
 * for paths, as varints from the outermost. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "trace/event.h"

enum {
    SAMPLE_MAX_FRAMES = 1024,
    TRACE_MAX_STACK_FRAMES = 1 << 22,
    TRACE_MAX_STACK_PATHS = 1 << 20
};

/* The innermost frame of a sample in the kernel, and the outermost of a stack that was cut short.
 */
#define SAMPLE_KERNEL_NAME "(kernel)"
#define SAMPLE_KERNEL_MODULE "[kernel]"
#define SAMPLE_TRUNCATED_NAME "(truncated)"

struct stack_frame {
    const char *name, *file, *module; /* valid UTF-8, never NULL */
    uint32_t line;                    /* where it was running, or calling from */
    bool is_inlined;                  /* into the next frame outwards */
    const char *build_id;             /* the module's, in hexadecimal; NULL if it is unknown */
};

/* For a stack frame; NULL if @id is empty or too long. The caller frees it. */
char *build_id_text(struct reader id);

struct frame_writer;
struct frame_table;

struct frame_writer *frame_writer_new(void);
void frame_writer_free(struct frame_writer *writer);
/* Before the first frame: numbers go on after those that the process has @stored already. */
void frame_writer_skip(struct frame_writer *writer, const struct frame_table *stored);
/* Calls @take whenever the next blob reaches @bytes before compression. */
void frame_writer_limit(struct frame_writer *writer, size_t bytes, void (*take)(void *data),
                        void *data);
/* Returns the frame's number, the same for an equal frame, or 0 past TRACE_MAX_STACK_FRAMES. */
uint32_t frame_writer_add(struct frame_writer *writer, const struct stack_frame *frame);
/* Returns the path of as many of @frames, which has the innermost first, as there is room for.
 * *@count becomes the number of inner ones that are left. */
uint32_t frame_writer_add_path(struct frame_writer *writer, const uint32_t *frames,
                               uint32_t *count);
/* Appends a blob of what was added since the last call, if anything. Returns the number of its
 * first entry, counting frames and paths together from 1. */
uint32_t frame_writer_take(struct frame_writer *writer, struct bytes *blob);

struct frame_table {
    GPtrArray *frames, *texts;
    GArray *paths;
    GHashTable *build_ids; /* a set */
    size_t bytes;          /* of texts and numbers */
};

struct frame_table *frame_table_new(void);
void frame_table_free(struct frame_table *table);
DEFINE_CLEANUP(struct frame_table *, frame_table_free)
/* Adds the next blob's frames. Returns false if it is damaged. */
bool frame_table_load(struct frame_table *table, struct reader blob);
uint32_t frame_table_entries(const struct frame_table *table);
/* Never NULL: what is unknown has a stand-in. */
const struct stack_frame *frame_table_get(const struct frame_table *table, uint32_t number);

/* Arrays have the innermost frame first, and room for SAMPLE_MAX_FRAMES. */
void sample_pack_stack(struct bytes *text, const uint32_t *frames, uint32_t count);
/* Only those of its text. */
uint32_t sample_unpack_stack(const struct event *event, uint32_t *frames);
uint32_t frame_table_stack(const struct frame_table *table, const struct event *event,
                           uint32_t *frames);

/* An EVENT_SCHEDULE that has a stack, as a sample would, is no context switch. It repeats that the
 * thread is blocked, and says where. */
static inline bool event_is_wait_stack(const struct event *event) {
    return event->type == EVENT_SCHEDULE && (event->b || event->text_length);
}
