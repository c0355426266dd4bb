// What the user is looking at, and its form in the address. Times are ns from the listing's origin.
import {TRACK_KINDS, TrackKind} from './listing';

export interface Range {
    start: number;
    end: number;
}

/** One thing on a track: a zone, a frame, a wait for a lock, a miss and so on. */
export interface Item extends Range {
    kind: TrackKind;
    process: number;
    /** The track's key. */
    key: number;
    /** For a zone, its depth from 0. */
    row: number;
    site: number;
    /** What a tile's cell says beside the site, such as a message's severity. */
    detail: number;
    name: string;
}

export type Selection = Item | (Range & {kind: 'range'});

export interface State {
    /** Empty for what is running now, or else the newest run. */
    runs: number[];
    /** The time in sight; null while the view follows the end, or shows a finished run whole. */
    range: Range | null;
    selection: Selection | null;
    search: string;
    onlyMatches: boolean;
    trackFilter: string;
    /** The ids of track groups and processes. Those in neither list are folded only if many. */
    folded: string[];
    unfolded: string[];
    pinned: string[];
    /** The open panel, and what the user has chosen in the panels. */
    panel: string;
    options: Record<string, string>;
}

const OPTION_PREFIX = 'panel.';
const MAX_NAME_IN_ADDRESS = 200;

function selectionText(selection: Selection): string {
    const fields: (string | number)[] = [selection.kind, selection.start, selection.end];
    if (selection.kind !== 'range') {
        const {process, key, row, site, detail, name} = selection;
        fields.push(process, key, row, site, detail, name.slice(0, MAX_NAME_IN_ADDRESS));
    }
    return fields.join('*');
}

function selectionIn(text: string): Selection | null {
    const fields = text.split('*');
    const numbers = fields.slice(1, 8).map(Number);
    const [start, end, process, key, row, site, detail] = numbers;
    if (!numbers.every(Number.isFinite) || !(start <= end)) return null;
    if (fields[0] === 'range') return {kind: 'range', start, end};
    const kind = TRACK_KINDS.find(known => known === fields[0]);
    if (!kind || fields.length < 9) return null;
    return {kind, start, end, process, key, row, site, detail, name: fields.slice(8).join('*')};
}

export function stateText(state: State): string {
    const fields: [string, string][] = [
        ['run', state.runs.join('_')],
        [
            'range',
            state.range ? `${Math.floor(state.range.start)}_${Math.ceil(state.range.end)}` : '',
        ],
        ['selection', state.selection ? selectionText(state.selection) : ''],
        ['search', state.search],
        ['only', state.onlyMatches ? '1' : ''],
        ['tracks', state.trackFilter],
        ['folded', state.folded.join('_')],
        ['unfolded', state.unfolded.join('_')],
        ['pinned', state.pinned.join('_')],
        ['panel', state.panel],
    ];
    for (const [name, value] of Object.entries(state.options))
        fields.push([OPTION_PREFIX + name, value]);
    return new URLSearchParams(fields.filter(([, value]) => value !== '')).toString();
}

/** A part that makes no sense gets its default. */
export function stateIn(text: string): State {
    const fields = new URLSearchParams(text);
    const field = (name: string): string => fields.get(name) ?? '';
    const list = (name: string): string[] =>
        field(name)
            .split('_')
            .filter(part => part !== '');
    const [start, end] = list('range').map(Number);
    const options: Record<string, string> = {};
    fields.forEach((value, name) => {
        if (name.startsWith(OPTION_PREFIX)) options[name.slice(OPTION_PREFIX.length)] = value;
    });
    return {
        runs: list('run')
            .map(Number)
            .filter(run => Number.isSafeInteger(run) && run > 0),
        range: start < end && Number.isFinite(end - start) ? {start, end} : null,
        selection: selectionIn(field('selection')),
        search: field('search'),
        onlyMatches: field('only') === '1',
        trackFilter: field('tracks'),
        folded: list('folded'),
        unfolded: list('unfolded'),
        pinned: list('pinned'),
        panel: field('panel'),
        options,
    };
}
