/* cleanup.h: one destructor serves every exit from a block. */
#pragma once

#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(destructor) __attribute__((cleanup(destructor##_cleanup)))
#define DEFINE_CLEANUP(type, destructor)                                                           \
    static inline __attribute__((unused)) void destructor##_cleanup(type *variable) {              \
        if (*variable)                                                                             \
            destructor(*variable);                                                                 \
    }
#define STEAL(pointer) g_steal_pointer(&(pointer))

static inline void close_cleanup(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static inline int steal_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}
