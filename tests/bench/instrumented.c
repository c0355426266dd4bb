/* Built with -finstrument-functions, for costs.c. */
void instrumented_function(void);

void instrumented_function(void) {}
