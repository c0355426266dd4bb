#include "import/chrome/json.h"

#include "import/chrome/buffer_queue.h"
#include "import/common/texts.h"

#include <yajl/yajl_parse.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { SHORT_TOKEN_BYTES = 32 };

struct json {
    struct source *source;
    yajl_handle parser;
    struct json_outcome outcome;
    bool has_ended;
    unsigned depth;
    char closers[JSON_MAX_DEPTH];
    uintptr_t input, input_length; /* the bytes being parsed, without the last SHORT_TOKEN_BYTES */
    char last_byte;                /* the last parsed byte that is not white space */
    struct buffer_queue queue;
};

/* Returns where the token's text goes. */
static inline uint8_t *start_token(struct json *json, enum json_kind kind, size_t length) {
    uint32_t head = (uint32_t)length << 3 | kind;
    uint8_t *at = bytes_reserve(&json->queue.buffer, sizeof(head) + SHORT_TOKEN_BYTES + length);
    json->queue.buffer.length += sizeof(head) + length;
    memcpy(at, &head, sizeof(head));
    return at + sizeof(head);
}

static int add_word(struct json *json, enum json_kind kind, struct text word) {
    memcpy(start_token(json, kind, word.length), word.bytes, word.length);
    return true;
}

static inline int add_token(struct json *json, enum json_kind kind, const void *bytes,
                            size_t length) {
    if (G_UNLIKELY(length > JSON_MAX_TOKEN_BYTES))
        return json->outcome.end = JSON_TOO_LONG, false;
    if (G_UNLIKELY(length > SHORT_TOKEN_BYTES ||
                   (uintptr_t)bytes - json->input >= json->input_length))
        return add_word(json, kind, (struct text){bytes, length});
    /* A copy of a fixed size takes no call and no branch on the length. */
    memcpy(start_token(json, kind, length), bytes, SHORT_TOKEN_BYTES);
    return true;
}

static int on_key(void *data, const unsigned char *bytes, size_t length) {
    return add_token(data, JSON_KEY, bytes, length);
}

static int on_null(void *data) {
    return add_word(data, JSON_NULL, text_of("null"));
}

static int on_boolean(void *data, int value) {
    return add_word(data, JSON_BOOLEAN, text_of(value ? "true" : "false"));
}

static int on_number(void *data, const char *digits, size_t length) {
    return add_token(data, JSON_NUMBER, digits, length);
}

static int on_string(void *data, const unsigned char *bytes, size_t length) {
    return add_token(data, JSON_STRING, bytes, length);
}

static int on_open(struct json *json, enum json_kind kind) {
    if (G_UNLIKELY(json->depth == JSON_MAX_DEPTH))
        return json->outcome.end = JSON_TOO_DEEP, false;
    json->closers[json->depth++] = kind == JSON_LIST ? ']' : '}';
    return add_word(json, kind, text_of(""));
}

static int on_object(void *data) {
    return on_open(data, JSON_OBJECT);
}

static int on_list(void *data) {
    return on_open(data, JSON_LIST);
}

static int on_close(void *data) {
    struct json *json = data;
    json->has_ended = --json->depth == 0;
    return add_word(json, JSON_CLOSE, text_of(""));
}

/* yajl cannot continue after an error. So this starts a new parser, and feeds it made-up JSON that
 * opens the same lists and objects, and then a value if @is_past_value. */
static void start_parser(struct json *json, bool is_past_value) {
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_key,
                                             on_close,  on_list,    on_close};
    if (json->parser)
        yajl_free(json->parser);
    json->parser = yajl_alloc(&callbacks, NULL, json);
    yajl_config(json->parser, yajl_dont_validate_strings, 1);
    g_autoptr(GString) way = g_string_new(NULL);
    for (unsigned depth = 0; depth < json->depth; depth++)
        g_string_append(way, json->closers[depth] == ']'                ? "["
                             : depth + 1 < json->depth || is_past_value ? "{\"\":"
                                                                        : "{");
    g_string_append(way, is_past_value ? "0 " : "");
    size_t buffer_length = json->queue.buffer.length;
    json->depth = json->input_length = 0;
    yajl_parse(json->parser, (const unsigned char *)way->str, way->len);
    json->queue.buffer.length = buffer_length;
}

static void pass_over(struct json *json, const uint8_t *bytes, size_t length) {
    const uint8_t *end = bytes + length;
    for (const uint8_t *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        json->outcome.line++;
    while (end > bytes && g_ascii_isspace(end[-1]))
        end--;
    if (end > bytes)
        json->last_byte = (char)end[-1];
    source_skip(json->source, length);
}

/* Python writes NaN and Infinity, though JSON has no such numbers. */
static bool take_non_number(struct json *json) {
    const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    const char *may_follow = json->closers[json->depth - 1] == ']' ? "[," : ":";
    for (size_t i = 0;
         i < G_N_ELEMENTS(words) && json->last_byte && strchr(may_follow, json->last_byte); i++) {
        struct text word = text_of(words[i]);
        struct reader in = source_peek(json->source, word.length);
        if (reader_left(&in) < word.length || memcmp(in.at, word.bytes, word.length) != 0)
            continue;
        pass_over(json, in.at, word.length);
        return add_word(json, JSON_NUMBER, word);
    }
    return false;
}

static void take_error(struct json *json, struct reader in) {
    size_t consumed = MIN(yajl_get_bytes_consumed(json->parser), reader_left(&in));
    size_t culprit = consumed - (consumed > 0);
    unsigned char *message = yajl_get_error(json->parser, 0, NULL, 0);
    g_strlcpy(json->outcome.why, g_strchomp((char *)message), sizeof(json->outcome.why));
    yajl_free_error(json->parser, message);
    pass_over(json, in.at, culprit);
    if (json->depth > 0 && json->last_byte == ',' && g_str_has_prefix(json->outcome.why, "parse") &&
        (char)in.at[culprit] == json->closers[json->depth - 1]) {
        json->outcome.trailing_commas++;
        json->last_byte = 0;
        start_parser(json, false);
    } else if (json->depth > 0 && take_non_number(json)) {
        json->outcome.non_numbers++;
        start_parser(json, true);
    } else {
        json->outcome.end = JSON_BROKEN;
    }
}

static void parse_all(struct json *json) {
    int64_t quiet_since = 0;
    while (json->outcome.end == JSON_WHOLE) {
        struct reader in = source_peek(json->source, 1);
        if (reader_left(&in) == 0) {
            json->outcome.end = json->has_ended ? JSON_WHOLE : JSON_UNCLOSED;
            return;
        }
        json->input = (uintptr_t)in.at;
        json->input_length = reader_left(&in) - MIN(reader_left(&in), SHORT_TOKEN_BYTES);
        size_t length_before = json->queue.buffer.length;
        yajl_status status = yajl_parse(json->parser, in.at, reader_left(&in));
        if (status == yajl_status_error)
            take_error(json, in);
        else if (status == yajl_status_ok)
            pass_over(json, in.at, reader_left(&in));
        /* yajl buffers an unfinished string, and scans it again with each new buffer, so limit its
         * length. */
        if (json->queue.buffer.length > length_before)
            quiet_since = json->source->offset;
        else if (json->source->offset - quiet_since > JSON_MAX_TOKEN_BYTES)
            json->outcome.end = JSON_TOO_LONG;
        if (!buffer_queue_submit_if_full(&json->queue))
            json->outcome.end = JSON_STOPPED;
    }
}

static size_t byte_order_mark_length(struct reader head) {
    size_t length = strlen(BYTE_ORDER_MARK);
    return reader_left(&head) >= length && memcmp(head.at, BYTE_ORDER_MARK, length) == 0 ? length
                                                                                         : 0;
}

bool json_starts(struct reader head) {
    head.at += byte_order_mark_length(head);
    while (head.at < head.end && g_ascii_isspace(*head.at))
        head.at++;
    return head.at < head.end && (*head.at == '[' || *head.at == '{');
}

struct json_outcome json_read(struct source *source, bool (*take)(void *data, struct reader buffer),
                              void *data) {
    struct json json = {source, .outcome.line = 1, .queue = {take, data}};
    source_skip(source, byte_order_mark_length(source_peek(source, strlen(BYTE_ORDER_MARK))));
    start_parser(&json, false);
    parse_all(&json);
    buffer_queue_finish(&json.queue);
    yajl_free(json.parser);
    return json.outcome;
}
