// Plots and live memory: a line of steps, with the least and the greatest value of each bucket.
import {colorOfName, mix} from '../../../common/colors';
import {valueText} from '../../../common/units';
import {Range} from '../../state';
import {Strip} from '../layout';
import {VALUE_NUMBERS} from '../tile';
import {TilePart} from '../tile_cache';
import {Painter, Row, TrackType} from './track_type';

/** `last` holds from `time` until the next step. */
export interface Step {
    time: number;
    min: number;
    max: number;
    last: number;
}

/** The steps in the range, after the one that holds at its start. */
export function stepsIn(parts: TilePart[], range: Range): Step[] {
    const steps: Step[] = [];
    for (const part of parts) {
        const {values, start} = part.tile;
        for (let at = 0; at < values.length; at += VALUE_NUMBERS) {
            const time = start + values[at],
                last = values[at + 3];
            if (time > Math.min(range.end, part.end)) break;
            if (time >= Math.max(range.start, part.start))
                steps.push({time, min: values[at + 1], max: values[at + 2], last});
            else if (steps.length === 0 || (time < range.start && time >= steps[0].time))
                steps[0] = {time, min: last, max: last, last};
        }
    }
    return steps;
}

function unitOf({track}: Strip): string {
    return track.kind === 'memory' ? 'bytes' : track.unit;
}

export function describeValue({parts, strip}: Row, around: Range): string[] {
    const steps = stepsIn(parts, around);
    if (steps.length === 0) return [];
    const [min, max] = [
        Math.min(...steps.map(step => step.min)),
        Math.max(...steps.map(step => step.max)),
    ].map(value => valueText(value, unitOf(strip)));
    return [strip.track.name, min === max ? min : `${min} to ${max}`];
}

function paint(painter: Painter, {strip, parts, top, bottom}: Row): void {
    const {picture, theme} = painter;
    const steps = stepsIn(parts, painter.range);
    if (steps.length === 0) return;
    const min = Math.min(...steps.map(step => step.min));
    const max = Math.max(...steps.map(step => step.max));
    const [high, low] = [top + 2 * picture.scale, bottom - 3 * picture.scale];
    // Halved, since the difference of two large doubles may not fit in one.
    const yOf = (value: number): number =>
        max === min
            ? (high + low) / 2
            : low - ((low - high) * (value / 2 - min / 2)) / (max / 2 - min / 2);
    const color = mix(colorOfName(strip.track.name), theme.ink, 0.2);
    const under = mix(theme.card, color, 0.25);
    const xs = [...steps.map(step => step.time), painter.endOf(strip.process)].map(time =>
        Math.max(painter.xOf(time), -2),
    );
    steps.forEach((step, i) => picture.fill(xs[i], xs[i + 1], yOf(step.last), bottom, under));
    steps.forEach((step, i) => {
        const before = i > 0 ? steps[i - 1].last : step.last;
        picture.fill(
            xs[i],
            xs[i] + picture.scale,
            yOf(Math.max(step.max, before)),
            yOf(Math.min(step.min, before)) + picture.scale,
            color,
        );
        picture.fill(xs[i], xs[i + 1], yOf(step.last), yOf(step.last) + 1.5 * picture.scale, color);
    });
    const label = (value: number, y: number): void =>
        picture.label(
            valueText(value, unitOf(strip)),
            4 * picture.scale,
            y,
            picture.width,
            theme.faint,
        );
    label(max, top + 6 * picture.scale);
    if (min !== max && strip.rowHeight > 24) label(min, bottom - 6 * picture.scale);
}

export const values: TrackType = {
    title: 'plot',
    isOfThread: false,
    rowHeight: 40,
    paint,
};
