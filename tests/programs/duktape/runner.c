/* Runs a JavaScript file: duktape FILE [ROUNDS]. */
#include <duktape.h>

#include <stdio.h>
#include <stdlib.h>

static duk_ret_t print(duk_context *engine) {
    puts(duk_to_string(engine, 0));
    return 0;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || fread(script, 1, sizeof(script) - 1, file) == 0) {
        fprintf(stderr, "usage: duktape FILE [ROUNDS]\n");
        return 2;
    }
    fclose(file);
    duk_context *engine = duk_create_heap_default();
    duk_push_c_function(engine, print, 1);
    duk_put_global_string(engine, "print");
    duk_push_int(engine, argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
    duk_put_global_string(engine, "requestedRounds");
    int failed = duk_peval_string(engine, script);
    if (failed)
        fprintf(stderr, "%s\n", duk_safe_to_string(engine, -1));
    duk_destroy_heap(engine);
    return failed != 0;
}
