#pragma once

namespace shapes {

struct Square {
    int side;
    int area(int scale) const;
};

} // namespace shapes
