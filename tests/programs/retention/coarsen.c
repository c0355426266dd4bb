/* coarsen STORE: does all that retention would before it forgets anything.
 * coarsen STORE WINDOW: only deletes the events of the window with that id. */
#include "store/retention/removal.h"

#include <stdio.h>
#include <stdlib.h>

static void coarsen_all(struct database *database) {
    for (int64_t id;
         (id = EXECUTE(database, "SELECT min(id) FROM window WHERE leaf AND kept = 2"));)
        removal_drop_events(database, id);
    for (int64_t id; (id = EXECUTE(database, "SELECT min(id) FROM window WHERE NOT leaf"));)
        removal_coarsen(database, id);
}

int main(int argc, char **argv) {
    struct error err = {"usage: coarsen STORE [WINDOW]"};
    CLEANUP(database_free) struct database *database = NULL;
    if (argc < 2 || database_open_for_writing(&database, argv[1], &err) < 0)
        return puts(err.text), 1;
    database_begin_writing(database);
    if (argc > 2)
        removal_drop_events(database, strtoll(argv[2], NULL, 10));
    else
        coarsen_all(database);
    return database_commit(database, &err) < 0 ? puts(err.text), 1 : 0;
}
