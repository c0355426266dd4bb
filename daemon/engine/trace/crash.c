#include "trace/crash.h"

#include <glib.h>
#include <signal.h>

static const struct {
    int signal, code;
    const char *reason;
} reasons[] = {
    {SIGSEGV, SEGV_MAPERR, "address not mapped"},
    {SIGSEGV, SEGV_ACCERR, "access not allowed"},
    {SIGBUS, BUS_ADRALN, "misaligned address"},
    {SIGBUS, BUS_ADRERR, "mapping without a file behind it"},
    {SIGFPE, FPE_INTDIV, "integer division by zero or overflow"},
};

bool crash_has_address(const struct event *event) {
    return (int8_t)event->b > 0;
}

const char *crash_reason(const struct event *event) {
    int code = (uint8_t)event->b;
    if (event->b & CRASH_IS_OVERFLOW)
        return "stack overflow";
    if (code != SI_KERNEL && !crash_has_address(event))
        return event->flags == SIGABRT && code == (uint8_t)SI_TKILL ? "aborted"
                                                                    : "sent by a process";
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reasons[i].signal == event->flags && reasons[i].code == code)
            return reasons[i].reason;
    switch (event->flags) {
    case SIGFPE:
        return "arithmetic error";
    case SIGILL:
        return "illegal instruction";
    case SIGTRAP:
        return "breakpoint";
    case SIGSYS:
        return "forbidden system call";
    default:
        return "invalid address";
    }
}

char *crash_signal_text(int signal) {
    return g_strdup_printf("signal %d (%s)", signal, g_strsignal(signal));
}
