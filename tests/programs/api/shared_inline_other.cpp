static_assert(__COUNTER__ == 0, "moves the counter on");

#include "shared_inline.hpp"

void from_other_file() {
    shared_inline();
}
