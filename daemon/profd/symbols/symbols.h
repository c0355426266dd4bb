/* symbols.h: the daemon's queue of addresses that wait for names and source lines. A thread of
 * its own asks the elf_worker, since reading a module may take seconds. */
#pragma once

#include "base/bytes.h"
#include "proto/arena.h"
#include "symbols/module_file.h"

#include <glib.h>

struct address_site {
    uint32_t id, site; /* the arena's, and the builder's */
    uint32_t module;
    enum arena_site_kind kind;
    uint64_t address;
};

struct symbol {
    struct address_site place;
    char *name, *file; /* NULL if it could not be named */
    uint32_t line;
};

struct symbol_job {
    int64_t process;
    struct module_file file;
    GBytes *build_id;
    GArray *symbols; /* of struct symbol */
    bool is_no_elf;
    struct bytes frames; /* at the addresses of code; see site_frames_finish() */
};

struct symbol_job *symbol_job_new(int64_t process, int fd, GBytes *build_id);
void symbol_job_free(struct symbol_job *job);

struct symbols;

/* @on_done is called on the symbols' thread after each job. */
struct symbols *symbols_new(void (*on_done)(void *data), void *data);
void symbols_free(struct symbols *symbols);
/* Waiting jobs hold descriptors and memory that outlast their producers. */
bool symbols_have_room(struct symbols *symbols);
void symbols_submit(struct symbols *symbols, struct symbol_job *job);
/* Returns a finished job for the caller to free, or NULL. */
struct symbol_job *symbols_take_done(struct symbols *symbols);
bool symbols_have_done(struct symbols *symbols);
/* Whether every job submitted so far has been taken back. */
bool symbols_are_idle(struct symbols *symbols);
/* Any thread: waits for the jobs submitted so far. Returns whether there were any. */
bool symbols_wait(struct symbols *symbols);
