/* Built several times. NAME differs, but not in length, so that all have one layout. */
#include <profd/profd.h>

#define QUOTED(word) #word
#define TEXT_OF(word) QUOTED(word)

static volatile int sink;

static __attribute__((noinline)) void NAME(void) {
    sink++;
}

void plugin_run(void);

void plugin_run(void) {
    PROFD_ZONE("zone of " TEXT_OF(NAME));
    NAME();
}
