// The groups and rows that are in sight, with the tiles that they are drawn from.
import {conditionsIn} from '../conditions';
import {Process, Track} from '../listing';
import {Range} from '../state';
import {Viewer} from '../viewer';
import {Group, Layout, PlacedGroup, Strip, groupsBetween, groupsOf, layOut} from './layout';
import {ROWS_PER_TILE, hasValues, trackName} from './tile';
import {TileCache, TilePart} from './tile_cache';
import {Row} from './tracks/track_type';

export const AXIS_HEIGHT = 24;
/** Pinned groups leave at least this share of the height to the others. */
const LEAST_SCROLLED_SHARE = 0.3;

/** Heights are CSS pixels from the top of the timeline. Only the part below `clipTop` shows. */
export interface ShownGroup {
    group: PlacedGroup;
    top: number;
    clipTop: number;
    rows: Row[];
}

export class Rows {
    shown: ShownGroup[] = [];
    scrollTop = 0;
    /** Where the pinned groups end and the others begin. */
    scrolledTop = AXIS_HEIGHT;
    layout: Layout;
    private groups: Group[][] = [];
    /** The most rows that any tile of a track has had, so that tracks keep their places. */
    private readonly heights = new Map<string, number>();

    constructor(
        private readonly viewer: Viewer,
        private readonly cache: TileCache,
    ) {
        this.layout = this.layOut();
    }

    /** After a new listing. */
    regroup(isSameStore: boolean): void {
        if (!isSameStore) this.heights.clear();
        this.groups = this.viewer.listing.processes.map(groupsOf);
        this.layOut();
    }

    layOut(): Layout {
        this.layout = layOut(this.groups, this.viewer.state, (process, track) =>
            this.rowsOf(process, track),
        );
        return this.layout;
    }

    /** Fills `shown`, and asks the cache for the tiles of its rows. */
    gather(range: Range, level: number, height: number): void {
        const {pinned, scrolled} = this.layout;
        const pinnedHeight = Math.min(
            pinned.height,
            (height - AXIS_HEIGHT) * (1 - LEAST_SCROLLED_SHARE),
        );
        this.scrolledTop = AXIS_HEIGHT + Math.floor(pinnedHeight);
        const room = height - this.scrolledTop;
        this.scrollTop = Math.round(Math.max(Math.min(this.scrollTop, scrolled.height - room), 0));
        const show = (
            group: PlacedGroup,
            offset: number,
            clipTop: number,
            bottom: number,
        ): ShownGroup => {
            const top = group.top + offset;
            const rows = group.strips.flatMap(strip =>
                this.rowsOfStrip(strip, top + strip.top, clipTop, bottom, range, level),
            );
            return {group, top, clipTop, rows};
        };
        this.shown = [
            ...groupsBetween(pinned, 0, pinnedHeight).map(group =>
                show(group, AXIS_HEIGHT, AXIS_HEIGHT, this.scrolledTop),
            ),
            ...groupsBetween(scrolled, this.scrollTop, this.scrollTop + room).map(group =>
                show(group, this.scrolledTop - this.scrollTop, this.scrolledTop, height),
            ),
        ];
        if (this.takeHeights()) {
            this.layOut();
            this.gather(range, level, height);
        }
    }

    get all(): Row[] {
        return this.shown.flatMap(({rows}) => rows);
    }

    at(y: number): Row | undefined {
        const isScrolled = y >= this.scrolledTop;
        return this.shown
            .filter(({group}) => group.isPinned !== isScrolled && y >= AXIS_HEIGHT)
            .flatMap(({rows}) => rows)
            .find(({top, bottom}) => y >= top && y < bottom);
    }

    /** The height of a track's row in the timeline, which may be out of sight. */
    locate(
        fits: (strip: Strip) => boolean,
        row: number,
    ): {top: number; bottom: number; isPinned: boolean} | null {
        for (const group of [...this.layout.pinned.groups, ...this.layout.scrolled.groups]) {
            const strip = group.strips.find(fits);
            if (!strip) continue;
            const offset = group.isPinned ? AXIS_HEIGHT : this.scrolledTop - this.scrollTop;
            const top =
                offset + group.top + strip.top + Math.min(row, strip.rows - 1) * strip.rowHeight;
            return {top, bottom: top + strip.rowHeight, isPinned: group.isPinned};
        }
        return null;
    }

    /** Also one that is folded or filtered away. */
    groupWith(process: number, fits: (track: Track) => boolean): Group | undefined {
        return this.groups
            .find(([heading]) => heading.process.id === process)
            ?.find(({tracks}) => tracks.some(fits));
    }

    /** Makes room for a row that no tile has shown yet. Returns whether the track grew. */
    growTo(process: Process, track: Track, rows: number): boolean {
        if (rows <= this.rowsOf(process, track) || hasValues(track.kind)) return false;
        this.heights.set(`${process.id}/${trackName(track)}`, rows);
        return true;
    }

    private rowsOf(process: Process, track: Track): number {
        return Math.max(this.heights.get(`${process.id}/${trackName(track)}`) ?? 1, track.rows);
    }

    private takeHeights(): boolean {
        return (
            this.all.filter(({strip, parts}) =>
                this.growTo(
                    strip.process,
                    strip.track,
                    Math.max(...parts.map(({tile}) => tile.height)),
                ),
            ).length > 0
        );
    }

    private rowsOfStrip(
        strip: Strip,
        top: number,
        clipTop: number,
        bottom: number,
        range: Range,
        level: number,
    ): Row[] {
        const {process, track, rowHeight} = strip;
        const {onlyMatches, search} = this.viewer.state;
        const match = ['zones', 'fiber', 'spans'].includes(track.kind) ? search : '';
        const drawsMatchesOver = !onlyMatches && conditionsIn(match) !== null;
        const rows: Row[] = [];
        const end = Math.min(Math.ceil((bottom - top) / rowHeight), strip.rows);
        let parts: TilePart[] | undefined, matches: TilePart[] | undefined;
        for (let row = Math.max(Math.floor((clipTop - top) / rowHeight), 0); row < end; row++) {
            if (!parts || row % ROWS_PER_TILE === 0) {
                const source = {process, track, firstRow: row - (row % ROWS_PER_TILE), match};
                const drawn = onlyMatches ? source : {...source, match: ''};
                parts = this.cache.parts(drawn, range, level);
                if (drawsMatchesOver) matches = this.cache.parts(source, range, level);
            }
            rows.push({
                strip,
                row,
                parts,
                matches,
                top: top + row * rowHeight,
                bottom: top + (row + 1) * rowHeight,
            });
        }
        return rows;
    }
}
