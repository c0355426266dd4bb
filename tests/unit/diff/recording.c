/* Reading one side of a comparison from a store. */
#include "diff/recording.h"

#include "stream.h"

#include <criterion/criterion.h>
#include <errno.h>

static bool is_set(void *flag) {
    return *(bool *)flag;
}

Test(recording, reading_a_side_can_be_interrupted) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){1, 1000, 3, 100});
    for (int stops = 0; stops < 2; stops++) {
        CLEANUP(side_free) struct side *side = side_new("side");
        side->interrupted = is_set;
        side->interrupted_data = &(bool){stops};
        int result =
            recording_read(side, stream->database, &(struct filter){0}, true, &(struct error){0});
        cr_assert_eq(result, stops ? -EINTR : 0);
    }
}
