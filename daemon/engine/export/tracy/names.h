/* names.h: Tracy's items refer to names by keys, and the viewer asks for the texts later. This
 * module hands out the keys, and answers those queries. A process's names are freed once it has
 * ended and the viewer has asked for them, which may be much later. */
#pragma once

#include "export/timeline/timeline.h"
#include "export/tracy/wire.h"
#include "store/read/call_stack.h"

/* A location with this bit lacks the site's name, since Tracy has no room for more of them. */
enum { TRACY_LOCATION_IS_SHARED = 1 << 15 };

struct tracy_names;

/* Answers @wire's queries from then on. */
struct tracy_names *tracy_names_new(struct tracy_wire *wire);
void tracy_names_free(struct tracy_names *names);

/* For a process that has ended. */
void tracy_names_forget(struct tracy_names *names, const struct process *process);

/* Equal texts have one key, which lasts. */
uint32_t tracy_text_key(struct tracy_names *names, const char *text);
/* A new key, for a text that only this process uses. */
uint32_t tracy_own_text_key(struct tracy_names *names, const struct timeline_process *owner,
                            const char *text);
/* With the process in it, if there are several. The caller frees it. */
char *tracy_whole_name(const struct timeline_process *owner, const char *name);
/* A new key for the whole name of a thread, fiber, plot, pool or set of frames. With @distinct, the
 * name is made unique, since Tracy merges things that have the same name. */
uint32_t tracy_name_key(struct tracy_names *names, const struct timeline_process *owner,
                        const char *name, bool distinct);
uint16_t tracy_location_key(struct tracy_names *names, const struct timeline_process *owner,
                            const struct site *site);
/* The same, but slower, for a site that has no id, such as a line of a stack. */
uint16_t tracy_place_key(struct tracy_names *names, const struct site *site);
/* These two write a stack, as the payload of the next item. */
void tracy_put_call_stack(struct tracy_names *names, const struct timeline_process *owner,
                          const struct call_stack *stack);
void tracy_put_frames(struct tracy_names *names, const struct timeline_process *owner,
                      struct sample_cursor *samples, const struct sample *sample);
