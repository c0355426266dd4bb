/* A game loop: zones, frames, a plot, messages and a memory pool.
 *
 *     cc -g -O2 game_loop.c $(pkg-config --cflags --libs profclient) -o game_loop
 *     profctl record -- ./game_loop
 *     profctl tree; profctl frames; profctl plots; profctl memory */
#include <profd/profd.h>

#include <stdlib.h>

enum { FRAMES = 120, SPARKS_PER_FRAME = 10, SPARK_LIFE = 30 };

struct spark {
    struct spark *next;
    float height, speed;
    int age;
};

static struct spark *sparks;

static void spawn(void) {
    PROFD_FUNCTION();
    for (int i = 0; i < SPARKS_PER_FRAME; i++) {
        struct spark *spark = malloc(sizeof(*spark));
        if (!spark)
            return;
        PROFD_ALLOC_IN("sparks", spark, sizeof(*spark));
        *spark = (struct spark){.next = sparks, .speed = (float)i};
        sparks = spark;
    }
}

static int simulate(void) {
    PROFD_ZONE_AS(zone, "physics");
    int alive = 0;
    for (struct spark **link = &sparks, *spark; (spark = *link);) {
        spark->speed -= 0.5F;
        spark->height += spark->speed;
        if (++spark->age < SPARK_LIFE) {
            link = &spark->next;
            alive++;
        } else {
            *link = spark->next;
            PROFD_FREE_IN("sparks", spark);
            free(spark);
        }
    }
    PROFD_VALUE(zone, alive);
    return alive;
}

static int draw(void) {
    PROFD_ZONE_IN("render", "draw", 0x3366cc);
    int visible = 0;
    for (const struct spark *spark = sparks; spark; spark = spark->next)
        visible += spark->height > 0;
    return visible;
}

int main(void) {
    for (int frame = 0; frame < FRAMES; frame++) {
        spawn();
        /* Not as the macro's argument, which -DPROFD_DISABLE would leave unevaluated. */
        int alive = simulate();
        PROFD_PLOT("sparks alive", alive);
        int visible = draw();
        if (frame % 60 == 0)
            PROFD_MESSAGE("frame %d shows %d sparks", frame, visible);
        PROFD_FRAME();
    }
}
