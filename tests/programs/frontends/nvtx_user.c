/* Uses NVIDIA's own headers. Its argument picks what it does. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include "check.h"

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtSync.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVENT(...)                                                                                 \
    (&(nvtxEventAttributes_t){                                                                     \
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define NAMED(name) .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name
#define REGISTERED(handle) .messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = handle
#define PAYLOAD(type, field, value) .payloadType = NVTX_PAYLOAD_TYPE_##type, .payload.field = value

static void once(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    CHECK(nvtxDomainRangePushEx(domain, event) == 0);
    CHECK(nvtxDomainRangePop(domain) == 0);
}

static void nesting(void) {
    nvtxDomainHandle_t first = nvtxDomainCreateA("first"), second = nvtxDomainCreateW(L"second");
    CHECK(nvtxRangePushA("outer") == 0);
    CHECK(nvtxRangePushW(L"wide \u00e9\u20ac\U0001f600") == 1);
    once(first, EVENT(NAMED("inner")));
    CHECK(nvtxDomainRangePop(second) < 0);
    CHECK(nvtxDomainRangePop(NULL) == 1);
    CHECK(nvtxRangePop() == 0);

    CHECK(nvtxDomainRangePushEx(first, EVENT(NAMED("early"))) == 0);
    CHECK(nvtxDomainRangePushEx(second, EVENT(NAMED("late"))) == 0);
    CHECK(nvtxDomainRangePop(nvtxDomainCreateA("first")) == 0);
    nvtxMarkA("between");
    CHECK(nvtxDomainRangePop(second) == 0);
}

static void details(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("app");
    nvtxDomainNameCategoryA(domain, 1, "io");
    nvtxDomainNameCategoryW(domain, 3, L"net");
    nvtxNameCategoryA(1, "plain");
    nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, "a");
    CHECK(name == nvtxDomainRegisterStringW(domain, L"a"));
    once(domain, EVENT(REGISTERED(name), .category = 1, .colorType = NVTX_COLOR_ARGB,
                       .color = 0xff0000ff, PAYLOAD(INT32, iValue, -7)));
    once(domain,
         EVENT(NAMED("b"), .category = 2, .color = 5, PAYLOAD(UNSIGNED_INT32, uiValue, ~0U)));
    once(domain, EVENT(NAMED("c"), .category = 3, PAYLOAD(INT64, llValue, INT64_MIN)));
    once(domain, EVENT(NAMED("d"), PAYLOAD(UNSIGNED_INT64, ullValue, UINT64_MAX)));
    once(NULL, EVENT(NAMED("e"), .category = 1, PAYLOAD(DOUBLE, dValue, 0.1)));
    once(NULL, EVENT(NAMED("f"), PAYLOAD(FLOAT, fValue, 0.3F)));
    once(domain, EVENT(REGISTERED(NULL)));
    once(domain, NULL);
    nvtxDomainMarkEx(domain, EVENT(NAMED("queued"), .colorType = NVTX_COLOR_ARGB, .color = 0xff00,
                                   PAYLOAD(INT64, llValue, 12)));
    nvtxMarkW(L"wide");
    nvtxDomainDestroy(domain);

    nvtxSyncUser_t lock = nvtxDomainSyncUserCreate(
        NULL, &(nvtxSyncUserAttributes_t){.size = NVTX_SYNCUSER_ATTRIB_STRUCT_SIZE, NAMED("gate")});
    nvtxDomainSyncUserAcquireStart(lock);
    nvtxDomainSyncUserAcquireFailed(lock);
    nvtxDomainSyncUserAcquireStart(lock);
    nvtxDomainSyncUserAcquireSuccess(lock);
    nvtxDomainSyncUserReleasing(lock);
    nvtxDomainSyncUserDestroy(lock);
}

static pthread_barrier_t meeting;
static struct worker {
    pthread_t thread;
    nvtxRangeId_t range;
    pid_t tid;
} workers[4];

static void *work(void *argument) {
    struct worker *worker = argument;
    worker->tid = gettid();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "job %d", i % 250);
        nvtxDomainHandle_t domain = nvtxDomainCreateA("pool");
        once(domain, EVENT(REGISTERED(nvtxDomainRegisterStringA(domain, name))));
    }
    nvtxRangeEnd(worker->range);
    return NULL;
}

static void threads(void) {
    pthread_barrier_init(&meeting, NULL, 5);
    nvtxNameOsThreadW(gettid(), L"boss");
    nvtxRangePushA("all");
    for (int i = 0; i < 4; i++) {
        workers[i].range = nvtxRangeStartA("request");
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < 4; i++)
        nvtxNameOsThreadA(workers[i].tid, "hand");
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i].thread, NULL);
    nvtxRangePop();
}

static void forking(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("app");
    nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, "step");
    once(domain, EVENT(REGISTERED(name)));
    nvtxRangePushA("across");
    pid_t child = fork();
    CHECK(nvtxRangePop() == 0);
    once(domain, EVENT(REGISTERED(name)));
    int status = 0;
    CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

static void colors(void) {
    nvtxStringHandle_t name = nvtxDomainRegisterStringA(NULL, "registered");
    for (uint32_t i = 1; i <= 70000; i++) {
        once(NULL, EVENT(NAMED("plain"), .colorType = NVTX_COLOR_ARGB, .color = i));
        once(NULL, EVENT(REGISTERED(name), .colorType = NVTX_COLOR_ARGB, .color = i));
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    RUN_IF_NAMED(argv[1], nesting);
    RUN_IF_NAMED(argv[1], details);
    RUN_IF_NAMED(argv[1], threads);
    RUN_IF_NAMED(argv[1], forking);
    RUN_IF_NAMED(argv[1], colors);
    return 2;
}
#endif
