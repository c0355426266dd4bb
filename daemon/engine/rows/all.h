/* Each area's rows of the shared tables. The includer defines the macro that it wants.
 *   ROW_COMMAND(top)        extern const struct command command_top
 *   ROW_QUESTION(explain)   extern const struct question_kind question_explain
 *   ROW_EXPORTER(svg)       extern const struct exporter exporter_svg
 *   ROW_CONTROL(pin)        void control_pin(const struct collector_state *state, void *control)
 *   ROW_OPTION(...)         the members of a struct question_option
 *   ROW_QUESTION_FIELD(int64_t frame)
 *   ROW_SCHEMA("CREATE TABLE ...;") */
#ifndef ROW_COMMAND
#define ROW_COMMAND(name)
#endif
#ifndef ROW_QUESTION
#define ROW_QUESTION(name)
#endif
#ifndef ROW_EXPORTER
#define ROW_EXPORTER(name)
#endif
#ifndef ROW_CONTROL
#define ROW_CONTROL(name)
#endif
#ifndef ROW_OPTION
#define ROW_OPTION(...)
#endif
#ifndef ROW_QUESTION_FIELD
#define ROW_QUESTION_FIELD(declaration)
#endif
#ifndef ROW_SCHEMA
#define ROW_SCHEMA(sql)
#endif
#include "rows/live.h"
#include "rows/streams.h"
#include "rows/import.h"
#include "rows/fleet.h"
#include "rows/compare.h"
#include "rows/report.h"
#include "rows/sampling.h"
#include "rows/service.h"
#include "rows/retention.h"
#undef ROW_COMMAND
#undef ROW_QUESTION
#undef ROW_EXPORTER
#undef ROW_CONTROL
#undef ROW_OPTION
#undef ROW_QUESTION_FIELD
#undef ROW_SCHEMA
