/* Eight processes pass a counter round a ring of pipes. Each holds it inside a zone. */
#include "support.h"

#include <sys/wait.h>

enum { PROCESSES = 8, LAPS = 200 };

static void pass_on(int from, int to) {
    for (int lap = 0; lap < LAPS; lap++) {
        int token;
        CHECK(read(from, &token, sizeof(token)) == sizeof(token));
        {
            PROFD_ZONE_AS(zone, "hold");
            PROFD_VALUE(zone, token);
            token++;
        }
        CHECK(write(to, &token, sizeof(token)) == sizeof(token));
    }
}

int main(void) {
    int pipes[PROCESSES][2], token = 0, status;
    for (int i = 0; i < PROCESSES; i++)
        CHECK(pipe(pipes[i]) == 0);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() == 0) {
            pass_on(pipes[i][0], pipes[(i + 1) % PROCESSES][1]);
            return 0;
        }
    }
    CHECK(write(pipes[0][1], &token, sizeof(token)) == sizeof(token));
    while (wait(&status) > 0)
        CHECK(status == 0);
    report("holds", PROCESSES * LAPS);
}
