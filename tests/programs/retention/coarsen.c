/* coarsen STORE: does all that retention would before it forgets anything. */
#include "store/removal.h"

#include <stdio.h>

int main(int argc, char **argv) {
    struct error err = {"usage: coarsen STORE"};
    CLEANUP(database_free) struct database *database = NULL;
    if (argc != 2 || database_open_for_writing(&database, argv[1], &err) < 0)
        return puts(err.text), 1;
    database_begin_writing(database);
    for (int64_t id;
         (id = EXECUTE(database, "SELECT min(id) FROM window WHERE leaf AND kept = 2"));)
        removal_drop_events(database, id);
    for (int64_t id; (id = EXECUTE(database, "SELECT min(id) FROM window WHERE NOT leaf"));)
        removal_coarsen(database, id);
    return database_commit(database, &err) < 0 ? puts(err.text), 1 : 0;
}
