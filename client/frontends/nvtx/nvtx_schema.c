#include "nvtx_schema.h"

#include "intern.h"

#include <string.h>

enum { MAX_FIELDS = 128 };
#define UNKNOWN SIZE_MAX
#define FIRST_CHOSEN_ID (UINT64_C(1) << 32)

struct schema_field {
    uint64_t flags, type, detail, offset;
    size_t unit, alignment; /* of one element; a unit of 0 is not known */
    const char *key;        /* interned; NULL if the field is no attribute */
};

struct schema {
    size_t size, alignment; /* as a field of another schema; a size of 0 is not known */
    uint32_t n_fields, is_enum;
    struct schema_field fields[MAX_FIELDS]; /* only n_fields are stored */
};

typedef const struct schema *_Atomic schema_slot;
static struct intern_table schemas = {sizeof(schema_slot)};

/* NVTX's numbered types, each of which is aligned to its size on x86-64 and arm64. */
// clang-format off
static const uint8_t type_sizes[] = {
    [1] = 1,  1, 2, 2,  4, 4, 8, 8, 8, 8, /* C's integers */
    [11] = 1, 1, 2, 2,  4, 4, 8, 8,       /* those of an exact width */
    [19] = 4, 8, 16,                      /* C's reals */
    [22] = 8, 8, 4, 1,  2, 4,             /* size, address and characters */
    [32] = 1, 16, 16,                     /* byte and 128-bit integers */
    [42] = 2, 4, 8, 16,                   /* reals of an exact width */
    [50] = 2, 0, 4,                       /* bfloat16 and TensorFloat-32 */
    [68] = 4, 4, 8, 4,  8, 4, 8,          /* category, colour, scope, pids and tids */
    [75] = 1, 1, 2, 4,  0, 8,             /* strings' characters, and a registered string */
};
// clang-format on

static const struct schema *schema_find(const struct domain *domain, uint64_t id) {
    schema_slot *slot =
        intern_find(&schemas, &(struct intern_key){.numbers = {(uintptr_t)domain, id}});
    return slot ? atomic_load(slot) : NULL;
}

/* Equal schemas share a copy and an id, so registering one again and again costs no memory. */
static uint64_t schema_store(const struct domain *domain, const struct schema *schema,
                             uint64_t id) {
    size_t bytes = offsetof(struct schema, fields) + schema->n_fields * sizeof(struct schema_field);
    const void *copy = intern_text((const char *)schema, bytes);
    id = id ? id : FIRST_CHOSEN_ID + (uintptr_t)copy;
    struct intern_key key = {.numbers = {(uintptr_t)domain, id}};
    schema_slot *slot = copy ? intern_add(&schemas, &key) : NULL;
    if (!slot)
        return 0;
    atomic_store(slot, copy);
    return id;
}

static bool is_string(uint64_t type) {
    return type >= NVTX_TYPE_STRING && type <= NVTX_TYPE_UTF32;
}

/* Whether the blob holds only the address or the offset of the field's value. */
static bool is_indirect(const struct schema_field *field) {
    return field->flags & (NVTX_FIELD_POINTER | NVTX_FIELD_FROM_BASE | NVTX_FIELD_FROM_HERE) ||
           (is_string(field->type) && !field->detail && !(field->flags & NVTX_FIELD_ARRAY_MASK));
}

static struct schema_field field_from(const struct domain *domain, const struct nvtx_field *given,
                                      size_t packing) {
    struct schema_field field = {given->flags, given->type, given->detail, given->offset, 0, 1};
    const struct schema *nested = schema_find(domain, field.type);
    if (nested) {
        field.unit = nested->size;
        field.alignment = nested->alignment;
        field.type = nested->is_enum ? NVTX_TYPE_UINT64 : field.type;
    } else if (field.type < sizeof(type_sizes) && type_sizes[field.type]) {
        field.unit = field.alignment = type_sizes[field.type];
    }
    if (given->name && !(field.flags & (NVTX_FIELD_HIDDEN | NVTX_FIELD_ROLE_MASK)))
        field.key = intern_text(given->name, strlen(given->name));
    if (is_indirect(&field))
        field.alignment = sizeof(void *);
    if (packing && packing < field.alignment)
        field.alignment = packing;
    if (is_string(field.type) && field.detail && !(field.flags & NVTX_FIELD_ARRAY_MASK))
        field.flags |= NVTX_FIELD_ARRAY_FIXED;
    return field;
}

static size_t aligned(size_t offset, size_t alignment) {
    return offset == UNKNOWN ? UNKNOWN : (offset + alignment - 1) / alignment * alignment;
}

static size_t field_start(const struct schema_field *field, size_t previous_end) {
    return field->offset ? field->offset : aligned(previous_end, field->alignment);
}

/* UNKNOWN for an array whose length is not in the schema. */
static size_t fixed_count(const struct schema_field *field) {
    uint64_t array = field->flags & NVTX_FIELD_ARRAY_MASK;
    return array == NVTX_FIELD_ARRAY_FIXED ? field->detail : array ? UNKNOWN : 1;
}

static size_t field_end(const struct schema_field *field, size_t start, size_t count) {
    size_t bytes = sizeof(void *), end;
    if (!is_indirect(field) && (!field->unit || __builtin_mul_overflow(count, field->unit, &bytes)))
        return UNKNOWN;
    return __builtin_add_overflow(start, bytes, &end) ? UNKNOWN : end;
}

uint64_t schema_register(struct domain *domain, const struct nvtx_schema *given) {
    if (!given || !given->fields)
        return 0;
    bool is_union = given->type != NVTX_SCHEMA_STATIC && given->type != NVTX_SCHEMA_DYNAMIC;
    size_t packing = given->given & NVTX_SCHEMA_HAS_PACKING ? given->packing : 0, end = 0;
    struct schema schema = {.alignment = 1};
    for (size_t i = 0; i < given->n_fields; i++) {
        struct schema_field field = field_from(domain, &given->fields[i], packing);
        size_t its_end =
            field_end(&field, field_start(&field, is_union ? 0 : end), fixed_count(&field));
        end = its_end > end ? its_end : end;
        schema.alignment = field.alignment > schema.alignment ? field.alignment : schema.alignment;
        if (!is_union && i < MAX_FIELDS)
            schema.fields[schema.n_fields++] = field;
    }
    if (given->given & NVTX_SCHEMA_HAS_SIZE && given->type != NVTX_SCHEMA_DYNAMIC)
        schema.size = given->size;
    else if (end != UNKNOWN)
        schema.size = aligned(end, schema.alignment);
    return schema_store(domain, &schema, given->given & NVTX_SCHEMA_HAS_ID ? given->id : 0);
}

uint64_t schema_register_enum(struct domain *domain, const struct nvtx_enum *given) {
    if (!given)
        return 0;
    struct schema schema = {
        .size = given->size, .alignment = given->size ? given->size : 1, .is_enum = true};
    return schema_store(domain, &schema, given->given & NVTX_ENUM_HAS_ID ? given->id : 0);
}

/* Both of the supported processors are little-endian. */
static uint64_t read_number(const char *at, size_t bytes) {
    uint64_t number = 0;
    memcpy(&number, at, bytes < sizeof(number) ? bytes : sizeof(number));
    return number;
}

/* How many elements come before a zero one, or @most. */
static size_t count_to_zero(const char *at, size_t unit, size_t most) {
    size_t count = 0;
    while (count < most && read_number(at + count * unit, unit))
        count++;
    return count;
}

/* The number of elements in field @number, including any terminating zero. @starts has the offsets
 * of the fields up to that one, with UNKNOWN for any that lies outside the blob. */
static size_t element_count(const struct schema *schema, size_t number,
                            const struct nvtx_blob *blob, const size_t *starts) {
    const struct schema_field *field = &schema->fields[number];
    const char *bytes = blob->bytes;
    uint64_t array = field->flags & NVTX_FIELD_ARRAY_MASK;
    if (array == NVTX_FIELD_ARRAY_COUNTED && field->detail < number &&
        starts[field->detail] != UNKNOWN && fixed_count(&schema->fields[field->detail]) == 1)
        return read_number(bytes + starts[field->detail], schema->fields[field->detail].unit);
    if (array == NVTX_FIELD_ARRAY_TO_ZERO && !is_indirect(field) && field->unit && !field->detail)
        return 1 + count_to_zero(bytes + starts[number], field->unit,
                                 (blob->size - starts[number]) / field->unit);
    return fixed_count(field);
}

/* A field of a blob, which lies wholly inside it. */
struct found_field {
    const struct schema_field *field;
    const struct nvtx_blob *blob;
    const char *at;
    size_t count;
};

static bool is_scalar(const struct found_field *found) {
    return found->count == 1 && !is_indirect(found->field);
}

/* Returns NULL if the field is no string, or a null one. The text may lie in @buffer. */
static const char *read_string(const struct found_field *found, struct narrowed *buffer,
                               size_t *length) {
    const struct schema_field *field = found->field;
    bool is_registered = field->type == NVTX_TYPE_REGISTERED && is_scalar(found);
    if (!is_registered && !is_string(field->type))
        return NULL;
    const char *text = found->at;
    size_t count = found->count;
    if (is_registered || is_indirect(field)) {
        uintptr_t base = field->flags & NVTX_FIELD_FROM_BASE ? (uintptr_t)found->blob->bytes
                         : field->flags & NVTX_FIELD_FROM_HERE
                             ? (uintptr_t)found->at + sizeof(void *)
                             : 0;
        text = (const char *)(base + read_number(found->at, sizeof(void *)));
        count = field->flags & NVTX_FIELD_ARRAY_MASK ? count : UNKNOWN;
    }
    if (!text)
        return NULL;
    bool is_narrow = is_registered || field->unit == 1;
    *length = is_narrow && count != UNKNOWN ? strnlen(text, count) : PROFD_TO_NUL;
    return is_narrow ? text : wide_text_narrow_units(buffer, text, field->unit, count);
}

typedef void field_visitor(const struct found_field *found, void *data);

static void visit_blob(const struct schema *schema, const struct nvtx_blob *blob,
                       field_visitor *visit, void *data) {
    size_t starts[MAX_FIELDS], end = 0;
    for (size_t i = 0; i < schema->n_fields; i++) {
        const struct schema_field *field = &schema->fields[i];
        starts[i] = field_start(field, end);
        size_t count = starts[i] < blob->size ? element_count(schema, i, blob, starts) : UNKNOWN;
        end = field_end(field, starts[i], count);
        if (end == UNKNOWN || end > blob->size)
            starts[i] = end = UNKNOWN;
        else
            visit(&(struct found_field){field, blob, (const char *)blob->bytes + starts[i], count},
                  data);
    }
}

static void visit_fields(const struct annotation *annotation, field_visitor *visit, void *data) {
    const struct nvtx_blob *blobs = annotation->blobs;
    for (size_t i = 0; blobs && i < annotation->n_blobs; i++) {
        const struct schema *schema = schema_find(annotation->domain, blobs[i].schema_id);
        if (schema && blobs[i].bytes)
            visit_blob(schema, &blobs[i], visit, data);
    }
}

static bool is_unsigned(uint64_t type) {
    return (type <= NVTX_TYPE_UINT64 && type % 2 == 0) || type == NVTX_TYPE_SIZE ||
           type == NVTX_TYPE_ADDRESS || type == NVTX_TYPE_BYTE ||
           (type >= NVTX_TYPE_PID32 && type <= NVTX_TYPE_TID64);
}

static void set_number(const struct found_field *found, uint64_t handle) {
    const struct schema_field *field = found->field;
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {read_number(found->at, field->unit)};
    if (is_unsigned(field->type)) {
        PROFD_ATTR(handle, field->key, number.bits);
    } else if (field->type < NVTX_TYPE_UINT64) {
        size_t unused_bits = 64 - 8 * field->unit;
        PROFD_ATTR(handle, field->key, (int64_t)(number.bits << unused_bits) >> unused_bits);
    } else if (field->type == NVTX_TYPE_FLOAT || field->type == NVTX_TYPE_FLOAT32) {
        PROFD_ATTR(handle, field->key, annotation_widen(number.narrow));
    } else if (field->type == NVTX_TYPE_DOUBLE || field->type == NVTX_TYPE_FLOAT64) {
        PROFD_ATTR(handle, field->key, number.wide);
    }
}

static void set_attribute(const struct found_field *found, void *data) {
    uint64_t handle = *(const uint64_t *)data;
    if (!found->field->key)
        return;
    struct narrowed buffer;
    size_t length;
    const char *text = read_string(found, &buffer, &length);
    if (text)
        profd_attr_string(handle, NULL, found->field->key, PROFD_TO_NUL, text, length);
    else if (is_scalar(found) && found->field->unit)
        set_number(found, handle);
}

static void set_fields(const struct annotation *annotation, uint64_t zone_or_span) {
    visit_fields(annotation, set_attribute, &zone_or_span);
}

struct reading {
    struct annotation *annotation;
    struct narrowed *buffer;
};

static void read_field(const struct found_field *found, void *data) {
    const struct reading *reading = data;
    struct annotation *annotation = reading->annotation;
    const struct schema_field *field = found->field;
    const char *message;
    if (field->key)
        annotation->set_fields = set_fields;
    if (field->type == NVTX_TYPE_CATEGORY && is_scalar(found)) {
        annotation->category = (uint32_t)read_number(found->at, field->unit);
    } else if (field->type == NVTX_TYPE_COLOR && is_scalar(found)) {
        annotation->color = (uint32_t)read_number(found->at, field->unit);
    } else if ((field->flags & NVTX_FIELD_ROLE_MASK) == NVTX_FIELD_MESSAGE &&
               (message = read_string(found, reading->buffer, &annotation->length))) {
        annotation->name = message;
        annotation->is_interned = field->type == NVTX_TYPE_REGISTERED;
    }
}

void schema_read_blobs(struct annotation *annotation, const struct nvtx_blob *blobs, size_t count,
                       struct narrowed *buffer) {
    annotation->blobs = blobs;
    annotation->n_blobs = count;
    visit_fields(annotation, read_field, &(struct reading){annotation, buffer});
}
