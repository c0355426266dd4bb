// With -DWITH_NVTX or -DWITH_ROCTX it has a back end that makes the calls which Celeritas's does.
#include "check.h"
#include "corecel/sys/ScopedProfiling.hh"

#include <string>

using celeritas::ScopedProfiling;

#if defined(WITH_NVTX) || defined(WITH_ROCTX)
bool celeritas::use_profiling() {
    const char *value = getenv("CELER_ENABLE_PROFILING");
    return value && *value;
}
#endif

#if defined(WITH_NVTX)
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain() {
    static nvtxDomainHandle_t handle = nvtxDomainCreateA("celeritas");
    return handle;
}

void ScopedProfiling::activate(const Input &input) noexcept {
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.category = input.category;
    event.colorType = input.color ? NVTX_COLOR_ARGB : NVTX_COLOR_UNKNOWN;
    event.color = input.color;
    event.payloadType = NVTX_PAYLOAD_TYPE_INT32;
    event.payload.iValue = input.payload;
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain(), std::string(input.name).c_str());
    CHECK(nvtxDomainRangePushEx(domain(), &event) >= 0);
}

void ScopedProfiling::deactivate() noexcept {
    CHECK(nvtxDomainRangePop(domain()) >= 0);
}
#elif defined(WITH_ROCTX)
#include <roctracer/roctx.h>

void ScopedProfiling::activate(const Input &input) noexcept {
    CHECK(roctxRangePush(std::string(input.name).c_str()) >= 0);
}

void ScopedProfiling::deactivate() noexcept {
    CHECK(roctxRangePop() >= 0);
}
#endif

int main() {
    ScopedProfiling run{std::string_view("running").substr(0, 3)};
    for (int i = 1; i <= 2; i++) {
        std::string label = "step-" + std::to_string(i);
        ScopedProfiling::Input input{label};
        input.color = 0xff000000 + i;
        input.payload = -i;
        input.category = i;
        ScopedProfiling step{input};
    }
}
