/* The text of --where, which viewers send to the daemon. */
#include "fuzz.h"

#include "store/where/conditions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    CLEANUP(conditions_free) struct conditions *conditions = NULL;
    if (conditions_new(&conditions, text, &(struct error){0}) < 0)
        return 0;
    struct zone_extras extras = {.has_value = true, .value = (int64_t)size};
    bytes_add(&extras.text, text, size / 4);
    g_assert(!(conditions_met_by(conditions, NULL, &extras) & ~conditions_all(conditions)));
    bytes_clear(&extras.text);
    return 0;
}

void fuzz_start(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    static const char *const texts[] = {"value>=1e3\nvalue != 7", "text=\"a\\n\"\ntext==[a-z]*",
                                        "text<18446744073709551615"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct bytes seed = {0};
        bytes_add(&seed, texts[i], strlen(texts[i]));
        fuzz_add_seed(&seed);
    }
}
