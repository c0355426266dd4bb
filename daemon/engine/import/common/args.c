#include "import/common/args.h"

#include "import/common/decimal.h"

/* Far more than a zone keeps. If the text were cut before sorting, what survives would depend on
 * the order of the keys in the file. */
enum { MAX_TEXT_BYTES = 1 << 20 };

void args_reset(struct args *args) {
    args->text.length = args->members.length = args->depth = 0;
    args->was_cut = false;
}

void args_clear(struct args *args) {
    bytes_clear(&args->text);
    bytes_clear(&args->members);
    bytes_clear(&args->spare);
}

static size_t member_count(const struct args *args) {
    return args->members.length / sizeof(struct arg);
}

static struct arg *member_at(const struct args *args, size_t index) {
    return (struct arg *)args->members.data + index;
}

static void add_text(struct args *args, struct text text) {
    size_t room = MAX_TEXT_BYTES - MIN(args->text.length, MAX_TEXT_BYTES);
    args->was_cut |= text.length > room;
    bytes_add(&args->text, text.bytes, MIN(text.length, room));
}

static void finish_member(struct args *args) {
    if (member_count(args) > args->levels[args->depth].first_member)
        member_at(args, member_count(args) - 1)->end = args->text.length;
}

void args_key(struct args *args, struct text key) {
    if ((args->was_cut |= args->text.length + key.length >= MAX_TEXT_BYTES))
        return;
    size_t start = args->text.length;
    bytes_add(&args->text, key.bytes, key.length);
    bytes_add_byte(&args->text, '=');
    bytes_add(&args->members, &(struct arg){start, key.length, args->text.length},
              sizeof(struct arg));
}

static void start_value(struct args *args) {
    struct arg_level *level = &args->levels[args->depth];
    if (level->is_list && !level->is_empty)
        add_text(args, text_of(", "));
    level->is_empty = false;
}

void args_value(struct args *args, struct text value, enum arg_type type) {
    if (args->was_cut)
        return;
    start_value(args);
    add_text(args, value);
    finish_member(args);
    if (args->depth == 0 && member_count(args) > 0)
        member_at(args, member_count(args) - 1)->type = type;
}

enum arg_type arg_type_of_number(struct text digits) {
    for (size_t i = 0; i < digits.length; i++)
        if (!g_ascii_isdigit(digits.bytes[i]) && (i || digits.bytes[i] != '-'))
            return ARG_REAL;
    return ARG_INTEGER;
}

/* Adds the pairs if @args is given. Returns whether every word is one. */
static bool read_pairs(struct text string, struct args *args) {
    for (const char *at = string.bytes, *end = at + string.length, *word = at; word < end;
         word = ++at) {
        while (at < end && *at != ' ' && *at != ',')
            at++;
        if (at == word)
            continue;
        const char *equals = memchr(word, '=', (size_t)(at - word));
        if (!equals || equals == word)
            return false;
        struct text value = {equals + 1, (size_t)(at - equals - 1)};
        if (!args)
            continue;
        args_key(args, (struct text){word, (size_t)(equals - word)});
        bool is_number = decimal_microseconds(value, &(__int128){0});
        args_value(args, value, is_number ? arg_type_of_number(value) : ARG_TEXT);
    }
    return true;
}

void args_add_string(struct args *args, struct text string) {
    args_key(args, text_of("text"));
    args_value(args, string, ARG_TEXT);
    if (read_pairs(string, NULL))
        read_pairs(string, args);
}

void args_open(struct args *args, bool is_list) {
    start_value(args);
    add_text(args, text_of(is_list ? "[" : "{"));
    args->levels[++args->depth] = (struct arg_level){is_list, true, member_count(args)};
}

struct text arg_key(const struct args *args, const struct arg *arg) {
    return (struct text){(const char *)args->text.data + arg->start, arg->key_length};
}

struct text arg_value(const struct args *args, const struct arg *arg) {
    size_t start = arg->start + arg->key_length + 1;
    return (struct text){(const char *)args->text.data + start, arg->end - start};
}

static int compare_keys(const void *first, const void *second, void *text) {
    const struct arg *a = first, *b = second;
    int order =
        memcmp((char *)text + a->start, (char *)text + b->start, MIN(a->key_length, b->key_length));
    return order ? order : (a->key_length > b->key_length) - (a->key_length < b->key_length);
}

static void sort_members(struct args *args, size_t first) {
    if (member_count(args) > first + 1)
        qsort_r(member_at(args, first), member_count(args) - first, sizeof(struct arg),
                compare_keys, args->text.data);
}

static void rewrite_sorted(struct args *args, size_t first) {
    size_t start = member_at(args, first)->start;
    sort_members(args, first);
    args->spare.length = 0;
    for (size_t i = first; i < member_count(args); i++) {
        const struct arg *member = member_at(args, i);
        bytes_add(&args->spare, ", ", i > first ? 2 : 0);
        bytes_add(&args->spare, args->text.data + member->start, member->end - member->start);
    }
    args->text.length = start;
    bytes_add(&args->text, args->spare.data, args->spare.length);
    args->members.length = first * sizeof(struct arg);
}

void args_close(struct args *args) {
    const struct arg_level *level = &args->levels[args->depth--];
    if (member_count(args) > level->first_member)
        rewrite_sorted(args, level->first_member);
    add_text(args, text_of(level->is_list ? "]" : "}"));
    finish_member(args);
}

const struct arg *args_sorted(struct args *args, size_t *count) {
    sort_members(args, 0);
    *count = member_count(args);
    return (const void *)args->members.data;
}

struct text args_find(struct args *args, const char *key) {
    for (size_t i = 0; i < member_count(args); i++)
        if (text_is(arg_key(args, member_at(args, i)), key))
            return arg_value(args, member_at(args, i));
    return (struct text){0};
}

static bool take_severity(struct import_event *event, struct text value) {
    for (unsigned severity = 0; severity <= SEVERITY_FATAL; severity++)
        if (text_is(value, severity_name(severity)))
            return event->flags = (uint8_t)severity, true;
    return false;
}

static bool take_color(struct import_event *event, struct text value) {
    if (value.length != strlen("#rrggbb") || value.bytes[0] != '#')
        return false;
    uint32_t color = 0;
    for (size_t i = 1; i < value.length; i++) {
        if (!g_ascii_isxdigit(value.bytes[i]))
            return false;
        color = color << 4 | (uint32_t)g_ascii_xdigit_value(value.bytes[i]);
    }
    return (event->color = color);
}

static bool take_state(struct import_event *event, struct text value) {
    uint8_t flag = text_is(value, zone_state_name(ZONE_OPEN))        ? IMPORT_WAS_OPEN
                   : text_is(value, zone_state_name(ZONE_ABANDONED)) ? IMPORT_WAS_ABANDONED
                                                                     : 0;
    event->flags |= flag;
    return flag;
}

bool arg_apply_to_zone(const struct args *args, const struct arg *arg, struct import_event *event) {
    struct text key = arg_key(args, arg), value = arg_value(args, arg);
    if (text_is(key, "color"))
        return event->kind != IMPORT_SPAN_BEGIN && event->kind != IMPORT_SPAN_END &&
               take_color(event, value);
    return event->kind == IMPORT_END && text_is(key, "state") && take_state(event, value);
}

struct text args_apply_to_message(struct args *args, struct import_event *event, struct text lead) {
    size_t count;
    const struct arg *members = args_sorted(args, &count);
    if (count == 0)
        return lead;
    struct bytes *out = &args->spare;
    out->length = 0;
    bytes_add(out, lead.bytes, lead.length);
    for (const struct arg *member = members; member < members + count; member++) {
        struct text key = arg_key(args, member), value = arg_value(args, member);
        if (text_is(key, "severity") && take_severity(event, value))
            continue;
        if (out->length)
            bytes_add_byte(out, ' ');
        if (text_is(key, "text"))
            bytes_add(out, value.bytes, value.length);
        else
            bytes_add(out, key.bytes, member->end - member->start);
    }
    return text_of_bytes(out);
}
