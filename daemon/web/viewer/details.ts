// What an item's `detail` and row mean on each kind of track, as the engine's tiles give them.

/** On a track of events, a message's detail is its place in this list. */
export const SEVERITIES = ['trace', 'debug', 'info', 'warning', 'error', 'fatal'];
export const CRASH = 6;
export const FLOW_STEP = 8;

/** Bits, on a track of locks. */
export const LOCK_SHARED = 1;
export const LOCK_WAIT = 2;

export const CPU_PREEMPTED = 3;

/** The rows of a track of gaps. */
export enum GapRow {
    Losses,
    Misses,
    Trimmed,
}
