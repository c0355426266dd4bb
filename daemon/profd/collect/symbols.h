/* symbols.h: names and source lines for code addresses. A thread feeds a child process, which reads
 * the ELF files: a program's files are no more to be trusted than its arena, and may take seconds.
 */
#pragma once

#include "collect/site_map.h"

#define SYMBOL_READER_FLAG "--read-symbols"

struct symbol {
    struct address_site place;
    char *name, *file; /* NULL if it could not be named */
    uint32_t line;
};

struct symbol_job {
    int64_t process;
    int fd;
    GBytes *build_id;
    GArray *symbols; /* of struct symbol */
    bool is_no_elf;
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

/* The child's main(). It serves the socket that is its standard input. */
int symbol_reader_main(void);

/* A request is this, with the file's descriptor, then the build id and the addresses. A reply is a
 * 64-bit length, a 1 if the file is no ELF file or else a 0, then for each address a sized name, a
 * sized file and a line. */
struct symbol_request {
    uint32_t build_id_bytes, count;
};
