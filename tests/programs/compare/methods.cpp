/* methods PHYSICS RENDER: functions that share a name. The first of each pair is called PHYSICS
 * times, and the second RENDER times. -DZONE says how they are marked. */
#include <profd/profd.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <string>

#ifndef ZONE
#define ZONE PROFD_FUNCTION()
#endif

// clang-format off
// NOLINTBEGIN(bugprone-lambda-function-name,misc-redundant-expression): these are the cases
struct Physics { void run() { ZONE; } };
struct Render { void run() const { ZONE; } };
static void load(int) { ZONE; }
static void load(double) { ZONE; }
template <typename Shape> static void draw(Shape) { ZONE; }

namespace game {
namespace {
template <typename Key, int size> struct Box {
    Box(std::function<Box()>) { ZONE; }
    ~Box() { ZONE; }
    const std::map<Key, std::pair<int, int>> *find(Key) const & { ZONE; return nullptr; }
    bool operator<(const Box &) const { ZONE; return false; }
    void operator()(int) { ZONE; }
    operator bool() const { [] { ZONE; }(); ZONE; return true; }
    static void (*action())(int) { ZONE; return nullptr; }
    template <typename Any> auto same(Any any) -> decltype(any + 1) { ZONE; return any; }
};
} // namespace
std::string title() { ZONE; return ""; }
} // namespace game

int main(int, char **argv) {
    auto first = [] { ZONE; };
    auto second = [] { ZONE; };
    for (long i = strtol(argv[1], nullptr, 10); i > 0; i--)
        Physics().run(), load(1), draw(1), first();
    for (long i = strtol(argv[2], nullptr, 10); i > 0; i--)
        Render().run(), load(1.0), draw(1.0), second();
    game::Box<long, 2> box(nullptr);
    box(box.same(1));
    PROFD_ZONE("Named::run");
    return box.find(1) || box < box || !box || box.action() || !game::title().empty();
}
// NOLINTEND(bugprone-lambda-function-name,misc-redundant-expression)
// clang-format on
