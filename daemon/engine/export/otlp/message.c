#include "export/otlp/message.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "export/output.h"
#include "table/render.h"

#include <math.h>

static void add_word(struct otlp_message *out, const char *word) {
    bytes_add(&out->bytes, word, strlen(word));
}

static void add_quoted(struct otlp_message *out, const char *word) {
    bytes_add_byte(&out->bytes, '"');
    add_word(out, word);
    bytes_add_byte(&out->bytes, '"');
}

/* Writes what comes before a JSON value. */
static void start_member(struct otlp_message *out, const char *name) {
    uint8_t last = out->bytes.length ? out->bytes.data[out->bytes.length - 1] : '{';
    if (last != '{' && last != '[')
        bytes_add_byte(&out->bytes, ',');
    if (name) {
        add_quoted(out, name);
        bytes_add_byte(&out->bytes, ':');
    }
}

static void add_member(struct otlp_message *out, const char *name, const char *word) {
    start_member(out, name);
    add_word(out, word);
}

/* In JSON a 64-bit number is a string, since a double cannot hold it. */
static void add_long_member(struct otlp_message *out, const char *name, int64_t value) {
    start_member(out, name);
    add_quoted(out, text_integer(value).text);
}

size_t otlp_open(struct otlp_message *out, unsigned field, const char *name) {
    if (!out->is_json)
        return protobuf_open(&out->bytes, field);
    add_member(out, name, "{");
    return 0;
}

void otlp_close(struct otlp_message *out, size_t opened) {
    if (out->is_json)
        add_word(out, "}");
    else
        protobuf_close(&out->bytes, opened);
}

void otlp_open_list(struct otlp_message *out, const char *name) {
    if (out->is_json)
        add_member(out, name, "[");
}

void otlp_close_list(struct otlp_message *out) {
    if (out->is_json)
        add_word(out, "]");
}

void otlp_add_encoded(struct otlp_message *out, const uint8_t *data, size_t length) {
    size_t comma = out->is_json && data[0] == ',';
    if (out->is_json)
        start_member(out, NULL);
    bytes_add(&out->bytes, data + comma, length - comma);
}

/* A receiver refuses the whole request for one string that is not UTF-8. */
void otlp_text(struct otlp_message *out, unsigned field, const char *name, const char *text) {
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    text = mended ?: text;
    if (out->is_json) {
        start_member(out, name);
        output_add_json_string(&out->bytes, text, strlen(text));
    } else {
        protobuf_text(&out->bytes, field, text);
    }
}

void otlp_id(struct otlp_message *out, unsigned field, const char *name, const uint8_t *id,
             size_t length) {
    if (!out->is_json) {
        protobuf_bytes(&out->bytes, field, id, length);
        return;
    }
    add_member(out, name, "\"");
    for (size_t i = 0; i < 2 * length; i++)
        bytes_add_byte(&out->bytes,
                       (uint8_t) "0123456789abcdef"[id[i / 2] >> (i % 2 ? 0 : 4) & 15]);
    add_word(out, "\"");
}

void otlp_uint32(struct otlp_message *out, unsigned field, const char *name, uint32_t value) {
    if (out->is_json)
        add_member(out, name, text_integer(value).text);
    else
        protobuf_number(&out->bytes, field, value);
}

void otlp_sint32(struct otlp_message *out, unsigned field, const char *name, int32_t value) {
    if (out->is_json)
        add_member(out, name, text_integer(value).text);
    else
        protobuf_number(&out->bytes, field, (uint32_t)value << 1 ^ (uint32_t)(value >> 31));
}

void otlp_fixed64(struct otlp_message *out, unsigned field, const char *name, uint64_t value) {
    if (out->is_json)
        add_long_member(out, name, (int64_t)value);
    else
        protobuf_fixed64(&out->bytes, field, value);
}

void otlp_double(struct otlp_message *out, unsigned field, const char *name, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    if (!out->is_json)
        protobuf_fixed64(&out->bytes, field, bits);
    else if (isfinite(value))
        add_member(out, name, render_real(digits, value));
    else
        add_member(out, name,
                   isnan(value) ? "\"NaN\""
                   : value > 0  ? "\"Infinity\""
                                : "\"-Infinity\"");
}

void otlp_uint64s(struct otlp_message *out, unsigned field, const char *name,
                  const uint64_t *values, size_t count) {
    if (out->is_json) {
        otlp_open_list(out, name);
        for (size_t i = 0; i < count; i++)
            add_long_member(out, NULL, (int64_t)values[i]);
        otlp_close_list(out);
        return;
    }
    size_t packed = protobuf_open(&out->bytes, field);
    for (size_t i = 0; i < count; i++)
        bytes_add_unsigned(&out->bytes, values[i]);
    protobuf_close(&out->bytes, packed);
}

void otlp_attribute(struct otlp_message *out, unsigned field, const char *key, struct cell value) {
    size_t pair = otlp_open(out, field, NULL);
    otlp_text(out, 1, "key", key);
    size_t any = otlp_open(out, 2, "value");
    if (value.type == CELL_TEXT)
        otlp_text(out, 1, "stringValue", value.text);
    else if (value.type == CELL_REAL)
        otlp_double(out, 4, "doubleValue", value.real);
    else if (!out->is_json)
        protobuf_number(&out->bytes, value.type == CELL_BOOLEAN ? 2 : 3, (uint64_t)value.integer);
    else if (value.type == CELL_BOOLEAN)
        add_member(out, "boolValue", value.integer ? "true" : "false");
    else
        add_long_member(out, "intValue", value.integer);
    otlp_close(out, any);
    otlp_close(out, pair);
}
