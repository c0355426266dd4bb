#include "shapes.hpp"

template <typename Shape> static int draw(const Shape &shape) {
    return shape.area(1) + shape.area(2);
}

int main() {
    int painted = 0;
    for (int side = 1; side <= 7; side++)
        painted += draw(shapes::Square{side});
    return painted != 420;
}
