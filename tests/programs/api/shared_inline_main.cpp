#include "shared_inline.hpp"

int main() {
    shared_inline();
    from_other_file();
}
