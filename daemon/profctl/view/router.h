/* router.h: checks who is asking, and hands each request to its route. */
#pragma once

#include "export/serve/http_server.h"
#include "view/view.h"

struct router;

/* It makes up a token, without which nothing is answered. */
int router_new(struct router **out, struct view *view, struct error *err);
void router_free(struct router *router);
DEFINE_CLEANUP(struct router *, router_free)
const char *router_token(const struct router *router);
struct http_handler router_handler(struct router *router);
