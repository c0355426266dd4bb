// The frame graph: a bar for each frame, as wide and as high as the frame is long.
import {mix} from '../../../common/colors';
import {durationText} from '../../../common/units';
import {forEachBox} from '../boxes';
import {describeInterval} from './intervals';
import {Painter, Row, TrackType} from './track_type';

/** As multiples of the usual frame in sight: a slow one, and the highest bar. */
const SLOW = 1.8;
const HIGHEST = 4;

export function paintFrames(painter: Painter, {parts, row, top, bottom}: Omit<Row, 'strip'>): void {
    const {picture, theme, range} = painter;
    const durations: number[] = [];
    forEachBox(parts, row, box => {
        if (box.end >= range.start && box.start <= range.end) durations.push(box.duration);
    });
    const sorted = new Float64Array(durations).sort();
    const usual = sorted[(sorted.length - 1) >> 1];
    const highest = Math.min(Math.max(sorted[sorted.length - 1], 1.25 * usual), HIGHEST * usual);
    const plain = mix(theme.card, theme.mark, 0.5),
        slow = mix(theme.card, theme.tail, 0.9);
    // Slow frames come last, so that a neighbour in the same pixel does not hide one.
    for (const areSlow of [false, true]) {
        forEachBox(parts, row, box => {
            const left = Math.max(painter.xOf(box.start), -1);
            const right = Math.min(painter.xOf(box.end), picture.width + 2);
            if (box.duration > SLOW * usual !== areSlow || right < 0) return;
            const share = highest > 0 ? Math.min(box.duration / highest, 1) : 0;
            const gap = right - left > 3 * picture.scale ? 1 : 0;
            picture.fill(
                left,
                Math.max(right - gap, areSlow ? left + 2 * picture.scale : 0),
                bottom - Math.max(share * (bottom - top), picture.scale),
                bottom,
                areSlow ? slow : plain,
            );
            if (right - left > 54 * picture.scale && !box.isCut) {
                picture.label(
                    durationText(Math.round(box.duration)),
                    left + 4 * picture.scale,
                    bottom - 8 * picture.scale,
                    right - left,
                    theme.ink,
                );
            }
        });
    }
}

export const frames: TrackType = {
    title: 'frames',
    isOfThread: false,
    rowHeight: 40,
    paint: paintFrames,
    describe: (box, {strip}) => describeInterval(strip.track.name || 'a frame', box, 'frame'),
};
