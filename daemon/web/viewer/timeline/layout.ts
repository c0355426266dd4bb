// Sorts tracks into groups, and stacks those that the state lets show. Sizes are in CSS pixels.
import {Process, TRACK_KINDS, Track} from '../listing';
import {State} from '../state';
import {TRACK_TYPES} from './tracks/types';

const PROCESS_HEIGHT = 26;
const MIN_GROUP_HEIGHT = 24;
const GROUP_MARGIN = 3;
const STRIP_GAP = 2;
/** With more groups than this in all, they start folded. */
const MAX_UNFOLDED = 48;
const UNNAMED_TITLES: Record<string, string | undefined> = {zones: 'thread', fiber: 'fiber'};

/** Where one track is drawn. */
export interface Strip {
    process: Process;
    track: Track;
    /** From the top of its group. */
    top: number;
    rows: number;
    rowHeight: number;
}

/** What folds and pins together: a thread's tracks, or one other track, or a process's heading. */
export interface Group {
    id: string;
    process: Process;
    title: string;
    /** 0 unless it is a thread. */
    tid: number;
    isHeading: boolean;
    tracks: Track[];
}

export interface PlacedGroup extends Group {
    isFolded: boolean;
    isPinned: boolean;
    strips: Strip[];
    top: number;
    height: number;
}

export interface Stack {
    groups: PlacedGroup[];
    height: number;
}

export interface Layout {
    pinned: Stack;
    scrolled: Stack;
}

type Choices = Pick<State, 'folded' | 'unfolded' | 'pinned' | 'trackFilter'>;

function order(track: Track): number {
    return TRACK_KINDS.indexOf(track.kind);
}

/** The track that names a group, and that shows while the group is folded. */
function mainTrack(group: Pick<Group, 'tracks'>): Track {
    return group.tracks.find(({kind}) => kind === 'zones') ?? group.tracks[group.tracks.length - 1];
}

function groupId({kind, key, tid}: Track, fibers: Set<number>): string {
    const {isOfThread} = TRACK_TYPES[kind];
    if (isOfThread && fibers.has(key)) return `f${key}`;
    if (tid) return `t${tid}`;
    return isOfThread ? `k${key}` : `${kind}${key}`;
}

export function groupsOf(process: Process): Group[] {
    const fibers = new Set(process.tracks.filter(({kind}) => kind === 'fiber').map(({key}) => key));
    const byId = new Map<string, Track[]>();
    for (const track of process.tracks) {
        const id = groupId(track, fibers);
        const tracks = byId.get(id) ?? [];
        byId.set(id, tracks);
        tracks.push(track);
    }
    const groups = [...byId].map(([id, tracks]): Group => {
        tracks.sort((one, other) => order(one) - order(other));
        const main = mainTrack({tracks});
        const isNamed = main.name !== '' && main.kind !== 'gaps' && main.kind !== 'spans';
        const unnamed = UNNAMED_TITLES[main.kind] ?? TRACK_TYPES[main.kind].title;
        const title = isNamed ? main.name : unnamed;
        const tid = id.startsWith('t') ? main.tid : 0;
        return {id: `${process.id}.${id}`, process, title, tid, isHeading: false, tracks};
    });
    const rank = (group: Group): number =>
        group.tid ? TRACK_KINDS.indexOf('zones') : order(mainTrack(group));
    const isMain = (group: Group): number => Number(group.tid === process.pid);
    groups.sort((one, other) => rank(one) - rank(other) || isMain(other) - isMain(one));
    const heading = {
        id: String(process.id),
        process,
        title: process.name,
        tid: 0,
        isHeading: true,
        tracks: [],
    };
    return [heading, ...groups];
}

function addTo(
    stack: Stack,
    group: Group,
    isFolded: boolean,
    isPinned: boolean,
    rowsOf: (process: Process, track: Track) => number,
): void {
    const {process} = group;
    let top = GROUP_MARGIN;
    const shown = isFolded && !group.isHeading ? [mainTrack(group)] : group.tracks;
    const strips = shown.map((track): Strip => {
        const {rowHeight} = TRACK_TYPES[track.kind];
        const strip = isFolded
            ? {process, track, top, rows: 1, rowHeight: MIN_GROUP_HEIGHT - 2 * GROUP_MARGIN}
            : {process, track, top, rows: rowsOf(process, track), rowHeight};
        top += strip.rows * strip.rowHeight + STRIP_GAP;
        return strip;
    });
    const height = group.isHeading
        ? PROCESS_HEIGHT
        : Math.max(top - STRIP_GAP + GROUP_MARGIN, MIN_GROUP_HEIGHT);
    stack.groups.push({...group, isFolded, isPinned, strips, top: stack.height, height});
    stack.height += height;
}

/** `groups` has a list from groupsOf() for each process. */
export function layOut(
    groups: Group[][],
    choices: Choices,
    rowsOf: (process: Process, track: Track) => number,
): Layout {
    const layout: Layout = {pinned: {groups: [], height: 0}, scrolled: {groups: [], height: 0}};
    const folded = new Set(choices.folded),
        unfolded = new Set(choices.unfolded);
    const pinned = new Set(choices.pinned);
    const filter = choices.trackFilter.toLowerCase();
    const matches = ({title, tid, isHeading, process}: Group): boolean =>
        title.toLowerCase().includes(filter) || String(isHeading ? process.pid : tid) === filter;
    const kept = groups.map(([heading, ...rest]) => ({
        heading,
        rest: matches(heading) ? rest : rest.filter(matches),
    }));
    const areMany = kept.reduce((sum, {rest}) => sum + rest.length, 0) > MAX_UNFOLDED;

    for (const group of groups.flat().filter(({id, isHeading}) => pinned.has(id) && !isHeading))
        addTo(layout.pinned, group, folded.has(group.id), true, rowsOf);
    for (const {heading, rest} of kept) {
        if (rest.length === 0 && !matches(heading)) continue;
        addTo(layout.scrolled, heading, folded.has(heading.id), false, rowsOf);
        for (const group of folded.has(heading.id) ? [] : rest.filter(({id}) => !pinned.has(id))) {
            const startsFolded = areMany && TRACK_TYPES[mainTrack(group).kind].isOfThread;
            const isFolded = folded.has(group.id) || (startsFolded && !unfolded.has(group.id));
            addTo(layout.scrolled, group, isFolded, false, rowsOf);
        }
    }
    return layout;
}

/** The groups that have a part between two heights. */
export function groupsBetween({groups}: Stack, top: number, bottom: number): PlacedGroup[] {
    let first = 0;
    for (let last = groups.length; first < last; ) {
        const middle = (first + last) >> 1;
        if (groups[middle].top + groups[middle].height <= top) first = middle + 1;
        else last = middle;
    }
    let end = first;
    while (end < groups.length && groups[end].top < bottom) end++;
    return groups.slice(first, end);
}
