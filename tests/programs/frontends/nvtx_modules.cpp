// A library and a program, each with its own copy of NVTX. One pops what the other pushed.
#if __has_include(<nvtx3/nvtx3.hpp>)
#include <nvtx3/nvtx3.hpp>

int push_in_library();

#ifdef AS_LIBRARY
int push_in_library() {
    return nvtxDomainRangePushEx(nvtxDomainCreateA("shared"),
                                 nvtx3::event_attributes{"handed over"}.get());
}
#else
struct shared {
    static constexpr const char *name = "shared";
};

int main() {
    NVTX3_FUNC_RANGE_IN(shared);
    return push_in_library() != 1 || nvtxDomainRangePop(nvtx3::domain::get<shared>()) != 1;
}
#endif
#endif
