#pragma once

#define CELER_UNREACHABLE __builtin_unreachable()
#define CELER_DELETE_COPY_MOVE(Class)                                                              \
    Class(const Class &) = delete;                                                                 \
    Class &operator=(const Class &) = delete
