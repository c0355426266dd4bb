#include "samples.h"

#include "base/protobuf.h"

#include <zlib.h>
#include <zstd.h>

void sample_chrome(struct bytes *out) {
    // clang-format off
    g_autofree char *json = g_strdelimit(g_strdup(
        "{'otherData':{'traceEvents':[1]},'traceEvents':[\n"
        "{'ph':'X','pid':1,'tid':2,'ts':12,'dur':3.5,'name':'inner','args':{'z':[1,{'b':2,'a':null}],'value':7,'a':'x'}},\n"
        "{'ph':'E','pid':1,'tid':2,'ts':30,'args':{'result':true}},\n"
        "{'ph':'B','pid':1,'tid':2,'ts':10,'name':'outer','cat':'work','args':{'file':'a.c'}},\n"
        "{'ph':'X','pid':1,'tid':2,'ts':10,'dur':25,'name':'main'},\n"
        "{'ph':'i','pid':1,'tid':2,'ts':13,'name':'hello','s':'t','args':{'to':'you'}},\n"
        "{'ph':'C','pid':1,'ts':14,'name':'heap','args':{'used':5,'free':2.5}},\n"
        "{'ph':'C','pid':1,'ts':15,'name':'queue','args':{'value':'3'}},\n"
        "{'ph':'b','pid':1,'tid':2,'ts':11,'name':'fetch','cat':'net','id':'0xA'},\n"
        "{'ph':'b','pid':1,'tid':2,'ts':12,'name':'fetch','cat':'net','id2':{'local':1}},\n"
        "{'ph':'e','pid':1,'tid':3,'ts':31,'name':'fetch','cat':'net','id':'0xA'},\n"
        "{'ph':'e','pid':1,'tid':3,'ts':20,'name':'fetch','cat':'net','id2':{'local':1}},\n"
        "{'ph':'s','pid':1,'tid':2,'ts':12.5,'name':'job','cat':'job','id':9},\n"
        "{'ph':'f','pid':4,'tid':5,'ts':22,'name':'job','cat':'job','id':9,'bp':'e'},\n"
        "{'ph':'X','pid':4,'tid':5,'ts':21,'dur':2,'name':'send','bind_id':'k','flow_out':true},\n"
        "{'ph':'X','pid':4,'tid':5,'ts':25,'dur':2,'name':'take','bind_id':'k','flow_in':true},\n"
        "{'ph':'P','pid':1,'tid':2,'ts':16,'name':'sample'},\n"
        "{'ph':'M','pid':1,'name':'process_name','args':{'name':'server'}},\n"
        "{'ph':'M','pid':1,'tid':2,'name':'thread_name','args':{'name':'loop'}}\n"
        "]}\n"), "'", '"');
    // clang-format on
    bytes_add(out, json, strlen(json));
}

static void add_number(struct bytes *out, uint64_t value, size_t bytes) {
    bytes_add(out, &(uint64_t){GUINT64_TO_LE(value)}, bytes);
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

/* Without a @name it is an end. */
static void add_record(struct bytes *out, int version, int tid, int ticks, const char *name,
                       const char *arguments) {
    bytes_add_byte(out, name ? 3 : 4);
    if (version == 1) {
        add_number(out, 0, name ? 1 : 0);
        add_number(out, 7, 4);
        add_number(out, tid, 4);
    }
    add_number(out, version == 1 ? bits_of(ticks) : (uint64_t)ticks, 8);
    if (!name)
        return;
    bytes_add(out, (const uint8_t[]){strlen(name), strlen(arguments)}, 2);
    bytes_add(out, name, strlen(name));
    bytes_add(out, arguments, strlen(arguments));
}

/* Empties @records. */
static void add_block(struct bytes *out, int version, int tid, struct bytes *records) {
    const uint64_t head[] = {records->length, tid, 7, 0, 0};
    for (size_t i = 0; version == 3 && i < G_N_ELEMENTS(head); i++)
        add_number(out, head[i], 4);
    bytes_add(out, records->data, records->length);
    bytes_clear(records);
}

/* A tick is 250 ns in both versions. */
void sample_spall(struct bytes *out, int version) {
    const uint64_t header[] = {0x0BADF00D, version, bits_of(version == 1 ? 0.25 : 250), 0};
    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        add_number(out, header[i], 8);
    struct bytes records = {0};
    bytes_add(&records, "\10\4game\11\4draw", version == 3 ? 12 : 0);
    add_record(&records, version, 8, 100, "frame", "");
    add_record(&records, version, 8, 101, "mesh", "id 4");
    add_block(out, version, 8, &records);
    add_block(out, version, 9, &records);
    add_record(&records, version, 9, 102, "audio", "");
    add_record(&records, version, 9, 110, NULL, NULL);
    add_block(out, version, 9, &records);
    add_record(&records, version, 8, 104, NULL, NULL);
    add_record(&records, version, 8, 140, NULL, NULL);
    add_block(out, version, 8, &records);
}

/* Fields go by their numbers here, so that a wrong one in the importer is not repeated. */
#define NESTED(field)                                                                              \
    for (size_t start_##field = protobuf_open(out, field); start_##field;                          \
         protobuf_close(out, start_##field), start_##field = 0)
#define NUMBER(field, value) protobuf_number(out, field, value)
#define STRING(field, value) protobuf_text(out, field, value)
#define PACKET(sequence, flags)                                                                    \
    for (size_t packet = open_packet(out, sequence, flags); packet;                                \
         protobuf_close(out, packet), packet = 0)
#define EVENT(sequence, time, type)                                                                \
    PACKET(sequence, 2)                                                                            \
    for (size_t event = open_event(out, time, type); event; protobuf_close(out, event), event = 0)

enum { BEGIN = 1, END, INSTANT, COUNTER };
enum { PROCESS = 10, MAIN, WORKER, DISK, DEPTH, CPU_TIME };

static size_t open_packet(struct bytes *out, int sequence, int flags) {
    size_t packet = protobuf_open(out, 1);
    NUMBER(10, sequence);
    NUMBER(13, flags);
    return packet;
}

static size_t open_event(struct bytes *out, int time, int type) {
    NUMBER(8, time);
    size_t event = protobuf_open(out, 11);
    NUMBER(9, type);
    return event;
}

static void add_clock(struct bytes *out, int id, int time) {
    NESTED(1) {
        NUMBER(1, id), NUMBER(2, time);
        if (id == 64)
            NUMBER(3, true), NUMBER(4, 1000);
    }
}

static void add_tracks(struct bytes *out) {
    PACKET(1, 0) NESTED(60) {
        NUMBER(1, PROCESS);
        NESTED(3) NUMBER(1, 50), STRING(6, "celer");
    }
    PACKET(1, 0) NESTED(60) {
        NUMBER(1, MAIN);
        NESTED(4) NUMBER(1, 50), NUMBER(2, 51), STRING(5, "main");
    }
    PACKET(1, 0) NESTED(60) NUMBER(1, DISK), NUMBER(5, PROCESS), STRING(2, "disk");
    PACKET(1, 0) NESTED(60) {
        NUMBER(1, DEPTH), NUMBER(5, PROCESS), STRING(2, "depth");
        NESTED(8) NUMBER(3, 3);
    }
    PACKET(2, 0) NESTED(60) {
        NUMBER(1, CPU_TIME), NUMBER(5, MAIN);
        NESTED(8) NUMBER(1, 1), NUMBER(4, 10), NUMBER(5, true);
    }
}

/* As Perfetto's SDK writes: interned names, and an incremental clock in microseconds. */
static void start_main_sequence(struct bytes *out, int boot_time, const char *name) {
    PACKET(2, 1) {
        NESTED(59) {
            NUMBER(58, 64);
            NESTED(11) NUMBER(11, MAIN), NUMBER(31, CPU_TIME);
        }
        NESTED(6) add_clock(out, 6, boot_time), add_clock(out, 64, boot_time / 1000);
        NESTED(12) {
            NESTED(2) NUMBER(1, 1), STRING(2, name);
            NESTED(1) NUMBER(1, 1), STRING(2, "physics");
            NESTED(3) NUMBER(1, 1), STRING(2, "tracks");
            NESTED(4) NUMBER(1, 1), STRING(2, "step.cc"), NUMBER(4, 12);
            NESTED(20) NUMBER(1, 1), STRING(2, "too slow");
        }
    }
}

static void add_main_events(struct bytes *out) {
    start_main_sequence(out, 1000000, "step");
    EVENT(2, 0, BEGIN) {
        NUMBER(10, 1), NUMBER(3, 1), NUMBER(34, 1), NUMBER(12, 5);
        protobuf_fixed64(out, 47, 77);
        NESTED(4) {
            NUMBER(1, 1);
            NESTED(12) NUMBER(4, -1);
            NESTED(12) NESTED(11) STRING(10, "hot"), NUMBER(2, true);
        }
    }
    EVENT(2, 2, BEGIN) STRING(23, "along");
    EVENT(2, 1, INSTANT) {
        STRING(23, "log");
        NESTED(21) NUMBER(2, 1), NUMBER(3, 5);
    }
    EVENT(2, 1, COUNTER) NUMBER(11, DEPTH), NUMBER(30, 3);
    EVENT(2, 3, END);
    EVENT(2, 1, COUNTER) NUMBER(11, DEPTH), protobuf_fixed64(out, 44, bits_of(1.5));
    EVENT(2, 2, END) NUMBER(12, 2);
    start_main_sequence(out, 1020000, "finish");
    EVENT(2, 0, BEGIN) NUMBER(10, 1);
    EVENT(2, 4, END);
}

/* On the monotonic clock, and before its track is described. */
static void add_worker_events(struct bytes *out) {
    PACKET(3, 1) NESTED(59) {
        NUMBER(58, 3);
        NESTED(11) NUMBER(11, WORKER);
    }
    EVENT(3, 405000, BEGIN) STRING(23, "write"), protobuf_fixed64(out, 48, 77);
    EVENT(3, 405500, BEGIN) STRING(23, "sync"), NUMBER(11, DISK);
    EVENT(3, 406000, END);
    EVENT(3, 409000, END) NUMBER(11, DISK);
    for (int ends = 0; ends < 2; ends++)
        PACKET(3, 2) {
            NUMBER(8, 410000 + 700 * ends);
            NESTED(11) {
                STRING(23, "request"), STRING(22, "net");
                NESTED(6) NUMBER(2, ends ? 'e' : 'b'), NUMBER(6, 5);
            }
        }
    PACKET(3, 0) NESTED(60) {
        NUMBER(1, WORKER);
        NESTED(4) NUMBER(1, 50), NUMBER(2, 52), STRING(5, "worker");
    }
}

static void add_packed(struct bytes *out, const struct bytes *plain, enum packing packing) {
    uint8_t packed[4096];
    uLongf length = sizeof(packed);
    if (packing == PACKED_WITH_ZSTD)
        length = ZSTD_compress(packed, length, plain->data, plain->length, 1);
    else
        compress(packed, &length, plain->data, plain->length);
    NESTED(1) protobuf_bytes(out, packing == PACKED_WITH_ZSTD ? 133 : 50, packed, length);
}

void sample_perfetto(struct bytes *out, enum packing packing) {
    PACKET(1, 0) NESTED(6) add_clock(out, 6, 900000), add_clock(out, 3, 300000);
    PACKET(1, 0) NESTED(45) STRING(2, "system information");
    add_tracks(out);
    struct bytes events = {0};
    add_main_events(packing ? &events : out);
    if (packing)
        add_packed(out, &events, packing);
    bytes_clear(&events);
    add_worker_events(out);
}

#define REMOTE_EVENT(time, type)                                                                   \
    PACKET(3, 2)                                                                                   \
    for (size_t event = (NUMBER(98, 7), open_event(out, time, type)); event;                       \
         protobuf_close(out, event), event = 0)

/* Both machines have the same pid, tid and uuid. */
static void start_machine(struct bytes *out, int sequence, int machine, const char *name) {
    PACKET(sequence, 1) {
        if (machine)
            NUMBER(98, machine);
        NESTED(59) {
            NUMBER(58, 6);
            NESTED(11) NUMBER(11, MAIN);
        }
        NESTED(60) {
            NUMBER(1, MAIN);
            NESTED(4) NUMBER(1, 50), NUMBER(2, 51), STRING(5, name);
        }
    }
}

/* The remote machine's clock is 4,000,150 ns ahead. */
static void add_clock_sync(struct bytes *out) {
    PACKET(1, 0) {
        NUMBER(98, 7);
        NESTED(107) for (int pair = 0; pair < 2; pair++) NESTED(1) {
            NESTED(2) add_clock(out, 6, 5000000 + 400 * pair);
            NESTED(3) add_clock(out, 6, 1000100 + 200 * pair);
        }
    }
}

/* Each count of a loss is another bit, and the bytes written are no loss. */
static void add_stats(struct bytes *out) {
    PACKET(1, 0) NESTED(35) NESTED(1) NUMBER(3, 1);
    PACKET(1, 0) NESTED(35) {
        NUMBER(15, 2), NUMBER(8, 2), NUMBER(9, 4), NUMBER(14, 8);
        NESTED(1) NUMBER(1, 4096), NUMBER(3, 16), NUMBER(18, 32);
        NESTED(1) NUMBER(6, 64), NUMBER(9, 128), NUMBER(19, 256);
    }
}

static void add_slice_in_flow(struct bytes *out, int time, const char *name, int field, int flow) {
    EVENT(2, time, BEGIN) STRING(23, name), protobuf_fixed64(out, field, flow);
    EVENT(2, time + 500, END);
}

void sample_perfetto_session(struct bytes *out) {
    add_clock_sync(out);
    start_machine(out, 2, 0, "host");
    start_machine(out, 3, 7, "guest");
    add_slice_in_flow(out, 2000000, "ask", 47, 1);
    REMOTE_EVENT(6000400, BEGIN) STRING(23, "serve");
    REMOTE_EVENT(6001400, END);
    add_slice_in_flow(out, 2003000, "answer", 47, 1);
    add_slice_in_flow(out, 2001000, "relay", 47, 1);
    add_slice_in_flow(out, 2004000, "alone", 47, 2);
    add_slice_in_flow(out, 2005000, "open", 47, 3);
    add_slice_in_flow(out, 2006000, "close", 48, 3);
    add_slice_in_flow(out, 2007000, "reopen", 47, 3);
    add_slice_in_flow(out, 2009000, "use", 47, 3);
    for (int arrives = 0; arrives < 2; arrives++) {
        EVENT(2, 2012000 + 1000 * arrives, 0) {
            STRING(23, arrives ? "run" : "post");
            NESTED(6) NUMBER(2, 'B'), NUMBER(8, 4), NUMBER(13, arrives ? 1 : 2);
        }
        EVENT(2, 2012500 + 1000 * arrives, END);
    }
    add_stats(out);
}

void sample_perfetto_legacy(struct bytes *out) {
    static const struct {
        const char *name;
        int64_t pid, tid, microseconds; /* 0 for none */
    } events[] = {{"own", 0, 0, 1},    {"tid", 0, 52, 1},       {"pid", 60, 0, 1},
                  {"both", 60, 61, 1}, {"minus one", 0, 0, -1}, {"none"}};
    start_machine(out, 2, 0, "main");
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        PACKET(2, 2) {
            NUMBER(8, 10000 * (i + 1));
            NESTED(11) {
                STRING(23, events[i].name);
                if (events[i].pid || events[i].tid)
                    protobuf_number(out, 11, 0);
                NESTED(6) {
                    NUMBER(2, 'X');
                    if (events[i].microseconds)
                        NUMBER(3, events[i].microseconds);
                    if (events[i].pid)
                        NUMBER(18, events[i].pid);
                    if (events[i].tid)
                        NUMBER(19, events[i].tid);
                }
            }
        }
}
