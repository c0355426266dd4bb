/* Uses NVIDIA's own header for the payload extension. Its argument picks what it does. */
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include "check.h"

#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>
#include <string.h>
#include <uchar.h>

#define FIELD(kind, ...)                                                                           \
    { .type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, __VA_ARGS__ }
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define MESSAGE FLAG(EVENT_MESSAGE)
#define BLOB(schema, value) (&(nvtxPayloadData_t){schema, sizeof(value), &(value)})
#define SCHEMA(packing, id, ...)                                                                   \
    register_schema(packing, id, (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__},                        \
                    sizeof((nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}) /                            \
                        sizeof(nvtxPayloadSchemaEntry_t))

static nvtxDomainHandle_t domain;

static uint64_t register_schema(size_t packing, uint64_t id, const nvtxPayloadSchemaEntry_t *fields,
                                size_t count) {
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     (packing ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT : 0) |
                     (id ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0),
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC,
        .entries = fields,
        .numEntries = count,
        .packAlign = packing,
        .schemaId = id};
    uint64_t given = nvtxPayloadSchemaRegister(domain, &schema);
    CHECK(id ? given == id : given >= NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START);
    return given;
}

struct event {
    uint8_t rank;
    uint32_t color, category;
    const char *message;
};

static void calls(void) {
    uint64_t schema = SCHEMA(0, 0, FIELD(UINT8), FIELD(COLOR_ARGB), FIELD(CATEGORY),
                             FIELD(CSTRING, .flags = MESSAGE));
    struct event outer = {1, 0xff000001, 7, "outer"}, result = {1, 0xff000002, 0, "result"};
    struct event request = {.message = "request"}, here = {.color = 3, .message = "here"};
    nvtxEventAttributes_t plain = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = "plain"};
    const nvtxPayloadData_t *raw = BLOB(NVTX_TYPE_PAYLOAD_SCHEMA_RAW, outer);

    CHECK(nvtxRangePushPayload(domain, BLOB(schema, outer), 1) == 0);
    CHECK(nvtxDomainRangePushEx(domain, &plain) == 1);
    CHECK(nvtxRangePopPayload(domain, raw, 1) == 1);
    CHECK(nvtxRangePushPayload(domain, raw, 1) == 1);
    CHECK(nvtxDomainRangePop(domain) == 1);
    CHECK(nvtxDomainRangePushEx(domain, &plain) == 1);
    CHECK(nvtxRangePopPayload(domain, BLOB(schema, result), 1) == 1);
    nvtxMarkPayload(domain, BLOB(schema, here), 1);
    CHECK(nvtxRangePopPayload(domain, NULL, 0) == 0);

    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, BLOB(schema, request), 1));
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &plain), raw, 1);
    nvtxPayloadMark(domain, &plain, schema, &result, sizeof(result));

    nvtxEventSubmit(domain, raw, 1);
    nvtxEventSubmit(domain, raw, 1);
    nvtxCounterSampleInt64(domain, 1, 1);
    CHECK(nvtxDomainIsEnabled(domain));
}

static void layouts(void) {
    struct {
        uint16_t skipped[5];
        char text[5];
        char after;
    } fixed = {.text = {'f', 'i', 'x', 'e', 'd'}, .after = '!'};
    uint64_t schema =
        SCHEMA(0, NVTX_PAYLOAD_SCHEMA_ID_STATIC_START,
               FIELD(CSTRING, .flags = MESSAGE, .arrayOrUnionDetail = 5, .offset = 10));
    nvtxMarkPayload(domain, BLOB(schema, fixed), 1);
    /* A blob that is too short is not read past its end. */
    nvtxMarkPayload(domain, &(nvtxPayloadData_t){schema, 12, &fixed}, 1);

    struct __attribute__((packed)) {
        char first[4];
        uint16_t length;
        char text[9];
    } counted = {"abc", 7, "counted!"};
    schema = SCHEMA(
        1, 0, FIELD(CSTRING, .flags = FLAG(ARRAY_ZERO_TERMINATED)), FIELD(UINT16),
        FIELD(CSTRING, .flags = MESSAGE | FLAG(ARRAY_LENGTH_INDEX), .arrayOrUnionDetail = 1));
    nvtxMarkPayload(domain, &(nvtxPayloadData_t){schema, SIZE_MAX, &counted}, 1);

    struct {
        struct {
            double real;
            char letter;
        } pairs[2];
        uint16_t choice;
        char16_t text[8];
    } nested = {.text = u"utf16\U0001f600"};
    uint64_t pair = SCHEMA(0, 0, FIELD(DOUBLE), FIELD(CHAR));
    uint64_t choice = nvtxPayloadEnumRegister(
        domain,
        &(nvtxPayloadEnumAttr_t){.fieldMask = NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE, .sizeOfEnum = 2});
    schema = SCHEMA(0, 0, {.type = pair, .flags = FLAG(ARRAY_FIXED_SIZE), .arrayOrUnionDetail = 2},
                    {.type = choice},
                    FIELD(CSTRING_UTF16, .flags = MESSAGE | FLAG(ARRAY_ZERO_TERMINATED)));
    nvtxMarkPayload(domain, BLOB(schema, nested), 1);

    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(domain, "registered");
    schema = SCHEMA(0, 0, FIELD(NVTX_REGISTERED_STRING_HANDLE, .flags = MESSAGE));
    nvtxPayloadData_t two[] = {{pair, sizeof(nested.pairs[0]), nested.pairs},
                               {schema, sizeof(void *), &handle}};
    nvtxMarkPayload(domain, two, 2);
}

static void fields(void) {
    struct {
        int16_t rank;
        uint16_t choice;
        float loss;
        uint64_t bytes, secret;
        const char *op, *message;
        int32_t dims[2];
    } call = {-2, 3, 0.3F, UINT64_MAX, 1, "reduce", "call", {4, 5}};
    uint64_t choice = nvtxPayloadEnumRegister(
        domain,
        &(nvtxPayloadEnumAttr_t){.fieldMask = NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE, .sizeOfEnum = 2});
    uint64_t schema = SCHEMA(
        0, 0, FIELD(INT16, .name = "rank"), {.type = choice, .name = "choice"},
        FIELD(FLOAT, .name = "loss"), FIELD(UINT64, .name = "bytes"),
        FIELD(UINT64, .name = "secret", .flags = FLAG(HIDE)), FIELD(CSTRING, .name = "op"),
        FIELD(CSTRING, .name = "message", .flags = MESSAGE),
        FIELD(INT32, .name = "dims", .flags = FLAG(ARRAY_FIXED_SIZE), .arrayOrUnionDetail = 2));
    int32_t status = 7;
    uint64_t result = SCHEMA(0, 0, FIELD(INT32, .name = "status"));
    nvtxRangePushPayload(domain, BLOB(schema, call), 1);
    nvtxRangePopPayload(domain, BLOB(result, status), 1);
    nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, BLOB(schema, call), 1),
                        BLOB(result, status), 1);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    domain = nvtxDomainCreateA("lib");
    RUN_IF_NAMED(argv[1], calls);
    RUN_IF_NAMED(argv[1], layouts);
    RUN_IF_NAMED(argv[1], fields);
    return 2;
}
#endif
