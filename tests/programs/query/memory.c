#include "scenes.h"

#include <sys/wait.h>

static void free_scratch(void) {
    for (int i = 1; i <= 100; i++)
        PROFD_FREE(AT(1000 + i));
    PROFD_ALLOC(AT(2000), 7);
}

/* The heap peaks at 103,000 bytes, and keeps 3,007 in 11 blocks. */
SCENE(leaks) {
    PROFD_ZONE("game");
    {
        PROFD_ZONE("load");
        for (int i = 1; i <= 10; i++)
            PROFD_ALLOC(AT(i), 300);
        /* The same address in another pool, whose name is known only at run time. */
        char pool[] = "gpu";
        PROFD_ALLOC_IN(pool, AT(1), 1 << 20);
        PROFD_ALLOC_IN("gpu", AT(2), 1 << 20);
        PROFD_FREE_IN("gpu", AT(1));
    }
    sleep_ms(2);
    PROFD_MESSAGE("loaded");
    {
        PROFD_ZONE_IN("logic", "update", 0);
        for (int i = 1; i <= 100; i++)
            PROFD_ALLOC(AT(1000 + i), 1000);
    }
    PROFD_MESSAGE("updated");
    sleep_ms(2);
    thread_run("janitor", free_scratch);
}

SCENE(bad_memory) {
    PROFD_ZONE("careless");
    for (int i = 1; i <= 3; i++)
        PROFD_FREE(AT(i));
    PROFD_ALLOC(AT(9), 100);
    PROFD_ALLOC(AT(9), 40);
    PROFD_ALLOC(NULL, 5);
    PROFD_FREE(NULL);
    for (int i = 1; i <= 3; i++)
        PROFD_ALLOC_IN("vast", AT(i), SIZE_MAX);
}

SCENE(inherited_memory) {
    PROFD_ALLOC(AT(1), 64);
    if (fork() == 0) {
        PROFD_FREE(AT(1));
        exit(0);
    }
    wait(NULL);
    PROFD_FREE(AT(1));
}

SCENE(churn) {
    for (long i = 1; i <= scene_size; i++) {
        PROFD_ALLOC(AT(i), 32);
        PROFD_FREE(AT(i));
    }
}
