/* Calls each form of new and delete, and the entry points of the allocator that a macro names. The
 * blocks from 70,000 to 70,099 bytes are freed, and those from 70,100 are not. */
#include <cstdlib>
#include <cstring>
#include <new>

#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#elif defined(TCMALLOC)
#include <gperftools/tcmalloc.h>
#elif defined(MIMALLOC)
#include <mimalloc.h>
#endif

static void *volatile kept;

static void use_operators() {
    const std::align_val_t wide{64};
    ::operator delete(::operator new(70001));
    ::operator delete[](::operator new[](70002));
    ::operator delete(::operator new(70003), 70003);
    ::operator delete[](::operator new[](70004), 70004);
    ::operator delete(::operator new(70005, std::nothrow), std::nothrow);
    ::operator delete[](::operator new[](70006, std::nothrow), std::nothrow);
    ::operator delete(::operator new(70016, wide), wide);
    ::operator delete[](::operator new[](70016, wide), wide);
    ::operator delete(::operator new(70016, wide), 70016, wide);
    ::operator delete[](::operator new[](70016, wide), 70016, wide);
    ::operator delete(::operator new(70016, wide, std::nothrow), wide, std::nothrow);
    ::operator delete[](::operator new[](70016, wide, std::nothrow), wide, std::nothrow);
    free(realloc(calloc(7, 10001), 70008));
}

static void use_own_calls() {
#if defined(JEMALLOC)
    sdallocx(rallocx(mallocx(70021, 0), 70022, 0), 70022, 0);
    kept = mallocx(70023, 0);
    xallocx(kept, 70102, 0, 0);
#elif defined(TCMALLOC)
    tc_free_sized(tc_realloc(tc_malloc(70021), 70022), 70022);
    tc_deletearray(tc_newarray(70023));
    kept = tc_memalign(64, 70102);
#elif defined(MIMALLOC)
    mi_free(mi_heap_recalloc_aligned_at(mi_heap_get_default(), mi_zalloc(70021), 2, 35011, 16, 0));
    static char text[70023];
    mi_free(mi_strdup(static_cast<char *>(memset(text, 'x', sizeof(text) - 1))));
    kept = mi_malloc_aligned(70102, 64);
#endif
}

/* mimalloc is built as C, and so aborts in place of throwing. */
static void fail_to_allocate() {
#ifndef MIMALLOC
    kept = malloc(50000);
    std::set_new_handler([] {
        free(kept);
        std::set_new_handler(nullptr);
    });
    try {
        kept = ::operator new(static_cast<size_t>(1) << 62);
    } catch (const std::bad_alloc &) {
        kept = nullptr;
    }
#endif
}

int main(int count, char **) {
    use_operators();
    use_own_calls();
    fail_to_allocate();
    kept = new char[70101];
#ifdef MIMALLOC
    if (count > 1)
        mi_heap_destroy(mi_heap_new());
#endif
    return count < 1;
}
