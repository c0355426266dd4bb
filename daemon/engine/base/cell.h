/* cell.h: one value of any type, as in a table, a stream or a row of SQL. */
#pragma once

#include <stdint.h>

enum cell_type { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT, CELL_BOOLEAN };

struct cell {
    enum cell_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

#define CELL_NONE ((struct cell){.type = CELL_NULL})
#define CELL_INT(value) ((struct cell){.type = CELL_INTEGER, .integer = (int64_t)(value)})
#define CELL_DOUBLE(value) ((struct cell){.type = CELL_REAL, .real = (value)})
#define CELL_STRING(value) ((struct cell){.type = CELL_TEXT, .text = (value)})
#define CELL_BOOL(value) ((struct cell){.type = CELL_BOOLEAN, .integer = !!(value)})
