/* annotation.h: ranges and marks in NVTX's manner, with a domain, a numbered category, a colour and
 * a payload, recorded as zones, spans and messages. Safe from any thread, and across fork().
 *
 * A zone's category is "domain", "domain/name" or "domain/7", so a category must be named before it
 * is used. A range that outlives another domain's range, inside which it began, ends as a span.
 * Black counts as no colour. A forked child has none of the ranges that were open at the fork. */
#pragma once

#include <profd/profd.h>
#include <stdbool.h>

/* Lasts as long as the process. NULL is the default domain. */
struct domain;

struct annotation {
    struct domain *domain;
    const char *name; /* may be NULL */
    size_t length;    /* may be PROFD_TO_NUL */
    bool is_interned; /* the name is from intern_text(), so equal names have the same address */
    uint32_t category, color; /* 0 for none; a colour's top byte is ignored */
    enum { PAYLOAD_NONE, PAYLOAD_SIGNED, PAYLOAD_UNSIGNED, PAYLOAD_DOUBLE, PAYLOAD_FLOAT } payload;
    union {
        int64_t as_signed;
        uint64_t as_unsigned;
        double as_real;
    };
    /* If set, this gives a range the attributes that are in its structured payloads. */
    void (*set_fields)(const struct annotation *annotation, uint64_t zone_or_span);
    const void *blobs;
    size_t n_blobs;
};

/* Equal names give the same domain. */
struct domain *domain_named(const char *name);
void domain_name_category(struct domain *domain, uint32_t category, const char *name);
/* Both return the range's level in its thread and domain, from 0; a surplus pop returns -1. */
int annotation_push(const struct annotation *annotation);
int domain_pop(const struct domain *domain);
/* As domain_pop(), but first gives the range the annotation's name, colour and attributes. */
int annotation_pop(const struct annotation *annotation);
profd_span annotation_start(const struct annotation *annotation);
void annotation_end(const struct annotation *annotation, profd_span span);
/* A float as the double that has the same shortest digits: 0.3, and not 0.30000001192092896. */
double annotation_widen(float real);
void annotation_mark(const struct annotation *annotation);
/* A lasting site that has the annotation's name, or NULL. */
profd_site *annotation_site(const struct annotation *annotation);
