/* /: the page, with its script and styles. */
#include "view/route.h"
#include "web_assets.h"

static int answer_page(struct route_request *request, struct error *err) {
    (void)err;
    bytes_add(request->body, asset_viewer_html, strlen(asset_viewer_html));
    request->view->page_was_served = true;
    return 0;
}

const struct route route_page = {"/", ROUTE_PLAIN, answer_page, "text/html; charset=utf-8"};
