/* hook_scan.h: finds the calls of -finstrument-functions' hooks that can be disabled. */
#pragma once

#include "client/patch/module.h"

/* A call that gives its hook the same function on every path, and the byte that disables it. */
struct hook_call {
    uintptr_t function, at;
    uint8_t replacement;
};

typedef void hook_call_visitor(void *data, const struct hook_call *call);
/* Visits them in the order of their addresses. It finds none on arm64. */
void hook_scan_module(struct module *module, hook_call_visitor *visit, void *data);
