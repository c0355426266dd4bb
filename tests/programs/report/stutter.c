/* A program with what a report can get wrong: one slow frame, one error after many warnings, names
 * that contain each other, and long names in a long file. */
#include <profd/profd.h>

#include <string.h>
#include <unistd.h>

static void nap(const char *name, unsigned us);

int main(void) {
    char long_name[501] = "";
    memset(long_name, 'x', sizeof(long_name) - 1);
    PROFD_FRAME();
    for (int frame = 1; frame <= 20; frame++) {
        nap("call", 200);
        nap("call_method", 200);
        long_name[sizeof(long_name) - 2] = frame % 2 ? 'a' : 'b';
        nap(long_name, 500);
        if (frame == 12)
            nap("load_level", 40000);
        for (int line = 0; line < 8; line++)
            PROFD_LOG(line % 4 ? PROFD_WARNING : PROFD_INFO, 0, "call %d is late", line);
        PROFD_FRAME();
    }
    PROFD_LOG(PROFD_ERROR, 0, "the level is damaged");
}

static void nap(const char *name, unsigned us) {
#line 123456 "a_source_file_with_a_name_so_long_that_no_table_has_room_for_all_of_it.c"
    PROFD_ZONE(name);
    usleep(us);
}
