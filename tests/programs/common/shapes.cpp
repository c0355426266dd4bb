#include "shapes.hpp"

namespace shapes {

int Square::area(int scale) const {
    return side * side * scale;
}

} // namespace shapes
