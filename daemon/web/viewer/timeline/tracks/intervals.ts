// Tracks of labelled boxes: zones, spans, lock waits and holds, fibers' runs and time off the CPU.
import {isDark, mix} from '../../../common/colors';
import {countText, durationText} from '../../../common/units';
import {CPU_PREEMPTED, LOCK_SHARED, LOCK_WAIT} from '../../details';
import {Box, forEachBox} from '../boxes';
import {AMBER, DARK_INK, LIGHT_INK} from '../theme';
import {Painter, Row, TrackType} from './track_type';

const MIN_LABEL_PIXELS = 32;
/** A bucket that its items hardly fill is still this strong, so that one rare item shows. */
const LEAST_STRENGTH = 0.45;

export interface Look {
    color(box: Box, painter: Painter, row: Row): number;
    label(box: Box, row: Row): string;
}

export function lengthText(box: Box): string {
    const text = durationText(Math.round(box.duration));
    return box.isUnfinished ? `${text}, and never ended` : box.isCut ? `at least ${text}` : text;
}

export function describeInterval(name: string, box: Box, thing: string): string[] {
    if (box.isCoarse) return [name, `among ${countText(box.count, thing)} somewhere here`];
    return box.count === 1
        ? [name, lengthText(box)]
        : [name, `${lengthText(box)}, the longest of ${countText(box.count, thing)} here`];
}

function addLabel(
    {picture}: Painter,
    box: Box,
    text: string,
    left: number,
    right: number,
    y: number,
    color: number,
): void {
    const padding = 4 * picture.scale;
    const room = right - left - 2 * padding;
    const ink = isDark(color) ? LIGHT_INK : DARK_INK;
    picture.label(text, left + padding, y, room, ink);
    const used =
        room > 120 * picture.scale && !box.isCut ? picture.textWidth(text) + 2 * padding : room;
    if (room - used > 50 * picture.scale) {
        picture.label(
            durationText(Math.round(box.duration)),
            left + padding + used,
            y,
            room - used,
            mix(ink, color, 0.35),
        );
    }
}

function markOutlier({picture, theme}: Painter, x: number, row: Row): void {
    const size = 4 * picture.scale;
    picture.fill(x, x + picture.scale, row.top, row.bottom, theme.bad);
    for (let y = 0; y < size; y++)
        picture.fill(
            x - size + y,
            x + picture.scale + size - y,
            row.top + y,
            row.top + y + 1,
            theme.bad,
        );
}

export function paintIntervals(painter: Painter, row: Row, look: Look, leastWidth = 0): void {
    const {picture, theme} = painter;
    const bottom = row.bottom - picture.scale;
    const hasLabels = row.strip.rowHeight >= 13;
    const outliers: number[] = [];
    const unfinished: number[] = [];
    picture.band(row.top, bottom, line =>
        forEachBox(row.parts, row.row, box => {
            const left = Math.max(painter.xOf(box.start), -1);
            const right = Math.min(painter.xOf(box.end), picture.width + 2);
            if (right < 0 || left >= picture.width) return;
            const isDimmed = painter.isDimmed(box.site);
            const strength = isDimmed ? 0.18 : LEAST_STRENGTH + (1 - LEAST_STRENGTH) * box.busy;
            const color = mix(theme.card, look.color(box, painter, row), strength);
            const gap = right - left > 4 * picture.scale ? 1 : 0;
            picture.fill(
                left,
                Math.max(right - gap, left + leastWidth * picture.scale),
                line,
                line + 1,
                color,
            );
            if (box.isOutlier && !isDimmed) outliers.push(Math.floor(left));
            if (box.isUnfinished && gap) unfinished.push(right);
            if (hasLabels && !box.isCoarse && right - left >= MIN_LABEL_PIXELS * picture.scale)
                addLabel(
                    painter,
                    box,
                    look.label(box, row),
                    left,
                    right,
                    (row.top + row.bottom) / 2,
                    color,
                );
        }),
    );
    for (const x of outliers) markOutlier(painter, x, row);
    for (const x of unfinished)
        picture.hatch(x - 14 * picture.scale, x, row.top, bottom, theme.bad);
}

function intervals(
    title: string,
    isOfThread: boolean,
    rowHeight: number,
    thing: string,
    look: Look,
): TrackType {
    return {
        title,
        isOfThread,
        rowHeight,
        paint: (painter, row) => paintIntervals(painter, row, look),
        describe: (box, row) => describeInterval(look.label(box, row), box, thing),
    };
}

const BY_SITE: Look = {color: box => box.color, label: box => box.site.label};

export const zones = intervals('zones', true, 18, 'zone', BY_SITE);

export const spans = intervals('spans', false, 18, 'span', BY_SITE);

export const fiberRuns = intervals('fibers', true, 14, 'run', {
    color: box => box.color,
    label: box => box.site.label || 'running',
});

export const locks = intervals('locks', true, 14, 'use', {
    color: (box, {theme}) => (box.detail & LOCK_WAIT ? theme.tail : 0x8fc9b4),
    label: ({detail, site}) =>
        `${detail & LOCK_WAIT ? 'waits for' : 'holds'} ${site.label}` +
        (detail & LOCK_SHARED ? ', shared' : ''),
});

export const cpu = intervals('off the CPU', true, 13, 'stop', {
    color: (box, {theme}) =>
        box.detail === CPU_PREEMPTED ? AMBER : mix(theme.card, theme.faint, 0.3),
    label: box => (box.detail === CPU_PREEMPTED ? 'preempted' : 'slept or blocked'),
});
