#include "busy.h"

void PLUGIN_WORK(void);

KEPT void PLUGIN_WORK(void) {
    burn(40);
}
