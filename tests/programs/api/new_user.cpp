/* Uses each form of new, knowing nothing of profd. */
#include <new>

int main() {
    ::operator delete(::operator new(70001));
    ::operator delete[](::operator new[](70002));
    ::operator delete(::operator new(70003, std::nothrow));
    ::operator delete(::operator new(70016, std::align_val_t(64)), std::align_val_t(64));
}
