// What each kind of track provides, and what it is given to paint with.
import {Process} from '../../listing';
import {Range} from '../../state';
import {Box} from '../boxes';
import {Strip} from '../layout';
import {Picture} from '../picture';
import {Theme} from '../theme';
import {Site} from '../tile';
import {TilePart} from '../tile_cache';

/** Positions are in the picture's pixels. */
export interface Painter {
    picture: Picture;
    theme: Theme;
    range: Range;
    xOf(time: number): number;
    /** Where the data of a process ends, so far. */
    endOf(process: Process): number;
    /** Whether the search, if there is one, leaves this site out. */
    isDimmed(site: Site): boolean;
}

/** One row of a strip. */
export interface Row {
    strip: Strip;
    row: number;
    parts: TilePart[];
    /** Those of `parts` that a search by attribute finds, which only the server can tell. */
    matches?: TilePart[];
    top: number;
    bottom: number;
}

export interface TrackType {
    /** Names a track that has no name, and a track among those of one thread. */
    title: string;
    /** Its key is the id of a thread or a fiber. */
    isOfThread: boolean;
    rowHeight: number;
    paint(painter: Painter, row: Row): void;
    /** A tooltip's lines, of which the first is the box's name. A track of values has no boxes. */
    describe?(box: Box, row: Row): string[];
}
