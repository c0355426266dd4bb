/* Says what was traced and what was left alone, in messages that the run keeps. `profctl record`
 * shows the summary. */
#include "client/patch/module.h"
#include "proto/patching.h"

#include <limits.h>
#include <profd/profd.h>
#include <string.h>

static profd_site site = {.size = sizeof(site), .name = PATCH_SUMMARY_SITE};
static profd_site detail_site = {.size = sizeof(site), .name = "profd patch detail"};

static const char *const reasons[REFUSALS] = {
    [REFUSAL_NO_TABLES] = "no unwind tables",
    [REFUSAL_NO_NOPS] = "not built with -fpatchable-function-entry=2",
    [REFUSAL_TOO_SHORT] = "shorter than a jump",
    [REFUSAL_UNMOVABLE] = "a first instruction that cannot be moved",
    [REFUSAL_JUMP_INTO_PROLOGUE] = "a jump into the first instructions",
    [REFUSAL_MAY_FAULT] =
        "a first instruction that may fault, in a program that unwinds from signals",
    [REFUSAL_USES_RETURN_ADDRESS] = "use of the return address",
    [REFUSAL_ODD_CODE] = "code that does not follow the calling convention",
    [REFUSAL_CALLED_BY_TRACER] = "taking the place of a function of libc that tracing calls",
};

void report_warning(const char *subject, const char *text) {
    profd_messagef(&site, PROFD_WARNING, 0, "%s: %s", subject, text);
}

void report_child(const char *name) {
    if (!options_trace_functions())
        return;
    static const char why[] = ": not traced, since it was started with an environment of its own";
    char text[NAME_MAX + sizeof(why)];
    memcpy(mempcpy(text, name, strnlen(name, NAME_MAX)), why, sizeof(why));
    profd_message(&site, PROFD_WARNING, 0, text, PROFD_TO_NUL);
}

void report_refusal(struct module *module, const char *symbol, enum choice choice,
                    enum refusal refusal) {
    struct refused *refused = &module->refused[refusal];
    if (refused->count < sizeof(refused->examples) / sizeof(*refused->examples))
        refused->examples[refused->count] = symbol ? symbol : "(unnamed)";
    refused->count++;
    if (choice != CHOICE_PICKED)
        return;
    char name[FUNCTION_NAME_BYTES];
    function_name(name, symbol, false);
    profd_messagef(&site, PROFD_WARNING, 0, "%s: %s is picked but not traced: %s", module->name,
                   name, reasons[refusal]);
}

static void report_reason(const struct module *module, enum refusal refusal) {
    const struct refused *refused = &module->refused[refusal];
    char names[3][FUNCTION_NAME_BYTES] = {""};
    for (size_t i = 0; i < refused->count && i < 3; i++)
        function_name(names[i], refused->examples[i], false);
    profd_messagef(module->n_patched ? &detail_site : &site, PROFD_INFO, 0,
                   "%s: %zu left alone for %s: %s%s%s%s%s%s", module->name, refused->count,
                   reasons[refusal], names[0], names[1][0] ? ", " : "", names[1],
                   names[2][0] ? ", " : "", names[2], refused->count > 3 ? ", ..." : "");
}

void report_module(const struct module *module) {
    if (module->is_instrumented)
        return;
    if (module->hazard) {
        profd_messagef(&site, PROFD_WARNING, 0, "%s: not patched, since %s", module->name,
                       module->hazard);
        return;
    }
    size_t count = module->n_patched;
    for (enum refusal refusal = 0; refusal < REFUSALS; refusal++)
        count += module->refused[refusal].count;
    if (!count && module->is_stripped)
        profd_messagef(&site, PROFD_INFO, 0, "%s: not patched, since it is stripped", module->name);
    else
        profd_messagef(&site, PROFD_INFO, 0, "%s: tracing %zu of %zu %sfunctions%s", module->name,
                       module->n_patched, count,
                       module->is_stripped ? "exported or patchable " : "",
                       module->n_patched && module->n_patched < count
                           ? "; `profctl messages` says why not the rest"
                           : "");
    for (enum refusal refusal = 0; refusal < REFUSALS; refusal++)
        if (module->refused[refusal].count)
            report_reason(module, refusal);
}
