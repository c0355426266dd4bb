/* Gives each argument as the name of one thing of every kind. */
#include <profd/profd.h>

#include <unistd.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *name = argv[i];
        profd_run_name(name);
        profd_thread_name(name);
        PROFD_ZONE(name);
        PROFD_FRAME_BEGIN(name);
        PROFD_PLOT(name, i);
        PROFD_MESSAGE("%s", name);
        PROFD_ALLOC_IN(name, name, 100);
        PROFD_LOCK(name, name, PROFD_LOCK_ACQUIRED);
        usleep(1000);
        PROFD_LOCK(name, name, PROFD_LOCK_RELEASED);
        PROFD_FRAME_END(name);
    }
    PROFD_PLOT_UNIT("unit", 1, "\"><img src=x onerror=alert(1)>");
    const double extremes[] = {1.7e308, -1.7e308, 5e-324, __builtin_nan(""), __builtin_inf()};
    for (size_t i = 0; i < sizeof(extremes) / sizeof(*extremes); i++)
        PROFD_PLOT("extremes", extremes[i]);
    PROFD_PLOT("tiny", 5e-324);
    PROFD_PLOT("zero", 0);
}
