/* Built twice. The two make their call from the same address, in frames of different sizes. */
void run(void (*call_back)(void));

__attribute__((noinline)) static void NAME(void (*call_back)(void)) {
    volatile char room[ROOM];
    room[0] = 0;
    call_back();
    room[1] = room[0];
}

void run(void (*call_back)(void)) {
    NAME(call_back);
    __asm__ volatile("");
}
