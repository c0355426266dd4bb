#include <profd/profd.h>

int main(void) {
    PROFD_FUNCTION();
}
