/* message.h: writes OTLP's messages in either of its encodings, protobuf or JSON. So each field is
 * given by both its number and its name. In a list, the name is NULL. */
#pragma once

#include "base/bytes.h"
#include "base/cell.h"

struct otlp_message {
    struct bytes bytes;
    bool is_json;
};

/* Starts a nested message, and returns what otlp_close() takes. */
size_t otlp_open(struct otlp_message *out, unsigned field, const char *name);
void otlp_close(struct otlp_message *out, size_t opened);
/* Around the elements of a repeated field. */
void otlp_open_list(struct otlp_message *out, const char *name);
void otlp_close_list(struct otlp_message *out);
/* Adds one field or element that was written elsewhere, in the same encoding. */
void otlp_add_encoded(struct otlp_message *out, const uint8_t *data, size_t length);

void otlp_text(struct otlp_message *out, unsigned field, const char *name, const char *text);
void otlp_id(struct otlp_message *out, unsigned field, const char *name, const uint8_t *id,
             size_t length);
/* These are named after protobuf's types. An enum is a uint32. */
void otlp_uint32(struct otlp_message *out, unsigned field, const char *name, uint32_t value);
void otlp_sint32(struct otlp_message *out, unsigned field, const char *name, int32_t value);
void otlp_fixed64(struct otlp_message *out, unsigned field, const char *name, uint64_t value);
void otlp_double(struct otlp_message *out, unsigned field, const char *name, double value);
void otlp_uint64s(struct otlp_message *out, unsigned field, const char *name,
                  const uint64_t *values, size_t count);
/* A KeyValue, as an element of a list. */
void otlp_attribute(struct otlp_message *out, unsigned field, const char *key, struct cell value);
