// What /api/timeline says of the runs that are shown. Times are ns from the listing's origin.

export const TRACK_KINDS = [
    'gaps',
    'frames',
    'spans',
    'cpu',
    'fiber_runs',
    'samples',
    'events',
    'locks',
    'zones',
    'fiber',
    'memory',
    'plot',
] as const;
export type TrackKind = (typeof TRACK_KINDS)[number];

export interface Track {
    kind: TrackKind;
    key: number;
    name: string;
    /** 0 if it belongs to no thread. */
    tid: number;
    unit: string;
    rows: number;
}

export interface Process {
    id: number;
    run: number;
    pid: number;
    name: string;
    command: string;
    state: string;
    cause: string;
    start_ns: number;
    end_ns: number;
    tracks: Track[];
}

export interface Run {
    run: number;
    name: string;
    command: string;
    start_ns: number;
    end_ns: number;
    start_unix_ns: number;
    running: boolean;
}

/** The part that changes with each commit. */
export interface Progress {
    end_ns: number;
    live: boolean;
    layout: string;
    preparing: {done: number; total: number} | null;
}

export interface Listing extends Progress {
    store: string;
    /** A stored time, which may be too large for a number. */
    origin: string;
    runs: Run[];
    processes: Process[];
}

export const NO_LISTING: Listing = {
    store: '',
    origin: '0',
    end_ns: 0,
    live: false,
    layout: '',
    preparing: null,
    runs: [],
    processes: [],
};
