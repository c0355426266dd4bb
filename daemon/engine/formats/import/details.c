#include "formats/import/details.h"

#include "formats/import/decimal.h"

/* Well above what a zone keeps, since cutting before sorting would depend on the keys' order. */
enum { MAX_TEXT_BYTES = 1 << 20 };

void details_reset(struct details *details) {
    details->text.length = details->members.length = details->depth = 0;
    details->was_cut = false;
}

void details_clear(struct details *details) {
    bytes_clear(&details->text);
    bytes_clear(&details->members);
    bytes_clear(&details->spare);
}

static size_t member_count(const struct details *details) {
    return details->members.length / sizeof(struct detail);
}

static struct detail *member_at(const struct details *details, size_t index) {
    return (struct detail *)details->members.data + index;
}

static void add_text(struct details *details, struct text text) {
    size_t room = MAX_TEXT_BYTES - MIN(details->text.length, MAX_TEXT_BYTES);
    details->was_cut |= text.length > room;
    bytes_add(&details->text, text.bytes, MIN(text.length, room));
}

static void finish_member(struct details *details) {
    if (member_count(details) > details->levels[details->depth].first_member)
        member_at(details, member_count(details) - 1)->end = details->text.length;
}

void details_key(struct details *details, struct text key) {
    if ((details->was_cut |= details->text.length + key.length >= MAX_TEXT_BYTES))
        return;
    size_t start = details->text.length;
    bytes_add(&details->text, key.bytes, key.length);
    bytes_add_byte(&details->text, '=');
    bytes_add(&details->members, &(struct detail){start, key.length, details->text.length},
              sizeof(struct detail));
}

static void start_value(struct details *details) {
    struct detail_level *level = &details->levels[details->depth];
    if (level->is_list && !level->is_empty)
        add_text(details, text_of(", "));
    level->is_empty = false;
}

void details_value(struct details *details, struct text value, bool is_number) {
    if (details->was_cut)
        return;
    start_value(details);
    add_text(details, value);
    finish_member(details);
    if (details->depth == 0 && member_count(details) > 0)
        member_at(details, member_count(details) - 1)->is_number = is_number;
}

void details_open(struct details *details, bool is_list) {
    start_value(details);
    add_text(details, text_of(is_list ? "[" : "{"));
    details->levels[++details->depth] = (struct detail_level){is_list, true, member_count(details)};
}

struct text detail_key(const struct details *details, const struct detail *detail) {
    return (struct text){(const char *)details->text.data + detail->start, detail->key_length};
}

struct text detail_value(const struct details *details, const struct detail *detail) {
    size_t start = detail->start + detail->key_length + 1;
    return (struct text){(const char *)details->text.data + start, detail->end - start};
}

static int compare_keys(const void *first, const void *second, void *text) {
    const struct detail *a = first, *b = second;
    int order =
        memcmp((char *)text + a->start, (char *)text + b->start, MIN(a->key_length, b->key_length));
    return order ? order : (a->key_length > b->key_length) - (a->key_length < b->key_length);
}

static void sort_members(struct details *details, size_t first) {
    if (member_count(details) > first + 1)
        qsort_r(member_at(details, first), member_count(details) - first, sizeof(struct detail),
                compare_keys, details->text.data);
}

static void rewrite_sorted(struct details *details, size_t first) {
    size_t start = member_at(details, first)->start;
    sort_members(details, first);
    details->spare.length = 0;
    for (size_t i = first; i < member_count(details); i++) {
        const struct detail *member = member_at(details, i);
        bytes_add(&details->spare, ", ", i > first ? 2 : 0);
        bytes_add(&details->spare, details->text.data + member->start, member->end - member->start);
    }
    details->text.length = start;
    bytes_add(&details->text, details->spare.data, details->spare.length);
    details->members.length = first * sizeof(struct detail);
}

void details_close(struct details *details) {
    const struct detail_level *level = &details->levels[details->depth--];
    if (member_count(details) > level->first_member)
        rewrite_sorted(details, level->first_member);
    add_text(details, text_of(level->is_list ? "]" : "}"));
    finish_member(details);
}

const struct detail *details_sorted(struct details *details, size_t *count) {
    sort_members(details, 0);
    *count = member_count(details);
    return (const void *)details->members.data;
}

struct text details_find(struct details *details, const char *key) {
    for (size_t i = 0; i < member_count(details); i++)
        if (text_is(detail_key(details, member_at(details, i)), key))
            return detail_value(details, member_at(details, i));
    return (struct text){0};
}

static bool take_severity(struct mark *mark, struct text value) {
    for (unsigned severity = 0; severity <= SEVERITY_FATAL; severity++)
        if (text_is(value, severity_name(severity)))
            return mark->flags = (uint8_t)severity, true;
    return false;
}

static bool take_color(struct mark *mark, struct text value) {
    if (value.length != strlen("#rrggbb") || value.bytes[0] != '#')
        return false;
    uint32_t color = 0;
    for (size_t i = 1; i < value.length; i++) {
        if (!g_ascii_isxdigit(value.bytes[i]))
            return false;
        color = color << 4 | (uint32_t)g_ascii_xdigit_value(value.bytes[i]);
    }
    return (mark->color = color);
}

static bool take_state(struct mark *mark, struct text value) {
    uint8_t flag = text_is(value, zone_state_name(ZONE_OPEN))        ? MARK_WAS_OPEN
                   : text_is(value, zone_state_name(ZONE_ABANDONED)) ? MARK_WAS_ABANDONED
                                                                     : 0;
    mark->flags |= flag;
    return flag;
}

/* Returns true if @mark now holds the member in another form. */
static bool take_member(struct mark *mark, struct text key, struct text value, bool is_number) {
    int64_t number;
    if (mark->kind == MARK_MESSAGE)
        return text_is(key, "severity") && take_severity(mark, value);
    if (is_number && text_is(key, "value") && decimal_integer(value, &number)) {
        mark->flags |= MARK_HAS_VALUE;
        return mark->value = (uint64_t)number, true;
    }
    if (text_is(key, "color"))
        return take_color(mark, value);
    return mark->kind == MARK_END && text_is(key, "state") && take_state(mark, value);
}

struct text details_apply(struct details *details, struct mark *mark, struct text lead) {
    size_t count;
    const struct detail *members = details_sorted(details, &count);
    if (count == 0)
        return lead;
    struct bytes *out = &details->spare;
    out->length = 0;
    bytes_add(out, lead.bytes, lead.length);
    for (const struct detail *member = members; member < members + count; member++) {
        struct text key = detail_key(details, member), value = detail_value(details, member);
        if (take_member(mark, key, value, member->is_number))
            continue;
        if (out->length)
            bytes_add_byte(out, mark->kind == MARK_MESSAGE ? ' ' : '\n');
        if (text_is(key, "text"))
            bytes_add(out, value.bytes, value.length);
        else
            bytes_add(out, key.bytes, member->end - member->start);
    }
    return text_of_bytes(out);
}
