#include "query/global_sites.h"

struct global_sites {
    GHashTable *numbers;
    GPtrArray *sites;
    GStringChunk *texts;
};

static guint site_hash(gconstpointer data) {
    const struct site *site = data;
    return g_str_hash(site->name) * 31 + site->line;
}

static gboolean site_equal(gconstpointer left, gconstpointer right) {
    const struct site *a = left, *b = right;
    return a->line == b->line && strcmp(a->name, b->name) == 0 && strcmp(a->file, b->file) == 0;
}

struct global_sites *global_sites_new(void) {
    struct global_sites *places = g_new(struct global_sites, 1);
    *places =
        (struct global_sites){g_hash_table_new(site_hash, site_equal),
                              g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(4096)};
    return places;
}

void global_sites_free(struct global_sites *places) {
    if (!places)
        return;
    g_hash_table_unref(places->numbers);
    g_ptr_array_unref(places->sites);
    g_string_chunk_free(places->texts);
    g_free(places);
}

uint32_t global_sites_number(struct global_sites *places, const struct site *site) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(places->numbers, site));
    if (!number) {
        struct site *copy = g_memdup2(site, sizeof(*site));
        copy->name = g_string_chunk_insert(places->texts, site->name);
        copy->file = g_string_chunk_insert_const(places->texts, site->file);
        g_ptr_array_add(places->sites, copy);
        number = places->sites->len;
        g_hash_table_insert(places->numbers, copy, GUINT_TO_POINTER(number));
    }
    return number;
}

const struct site *global_sites_site(const struct global_sites *places, uint32_t number) {
    return places->sites->pdata[number - 1];
}

char *place_label(const struct site *site) {
    const char *slash = strrchr(site->file, '/'), *file = slash ? slash + 1 : site->file;
    return site->line ? g_strdup_printf("%s:%u", file, site->line) : g_strdup(file);
}
