// Paints one frame of the timeline: the axis, the rows, and the selection over them.
import {cssColor, mix} from '../../common/colors';
import {durationText} from '../../common/units';
import {GapRow} from '../details';
import {Item, Range, Selection} from '../state';
import {forEachBox} from './boxes';
import {spanOf} from './range';
import {AXIS_HEIGHT, Rows, ShownGroup} from './rows';
import {Tick, ticksOf} from './ticks';
import {TilePart} from './tile_cache';
import {Painter} from './tracks/track_type';
import {TRACK_TYPES} from './tracks/types';

function paintAxis(painter: Painter, ticks: Tick[]): void {
    const {picture, theme} = painter;
    const {scale} = picture;
    const bottom = AXIS_HEIGHT * scale;
    picture.clipTop = 0;
    picture.fill(0, picture.width, bottom - scale, bottom, theme.rule);
    for (const {time, label} of ticks) {
        const x = painter.xOf(time);
        picture.fill(
            x,
            x + scale,
            bottom - (label ? 18 : 5) * scale,
            bottom,
            mix(theme.rule, theme.faint, 0.35),
        );
        if (label && x >= 0)
            picture.label(label, x + 5 * scale, 11 * scale, picture.width, theme.faint);
    }
}

function paintGroup(
    painter: Painter,
    {group, top, clipTop, rows}: ShownGroup,
    ticks: Tick[],
    gaps: TilePart[],
): void {
    const {picture, theme} = painter;
    const {scale, width} = picture;
    const [from, to] = [top * scale, (top + group.height) * scale];
    const start = painter.xOf(group.process.start_ns),
        end = painter.xOf(painter.endOf(group.process));
    picture.clipTop = Math.round(clipTop * scale);
    picture.band(from, to, line => {
        picture.fill(0, width, line, line + 1, theme.ground);
        if (!group.isHeading) picture.fill(Math.max(start, -1), end, line, line + 1, theme.card);
        for (const {time} of ticks.filter(({label}) => label))
            picture.fill(painter.xOf(time), 0, line, line + 1, mix(theme.card, theme.rule, 0.7));
    });
    if (group.isHeading)
        picture.fill(
            Math.max(start, -1),
            end,
            to - 4 * scale,
            to - scale,
            mix(theme.rule, theme.faint, 0.4),
        );
    picture.fill(0, width, to - scale, to, theme.rule);
    // Behind the rows, so that missing data does not look like an idle thread.
    for (const [row, color] of [
        [GapRow.Trimmed, theme.faint],
        [GapRow.Losses, theme.bad],
    ]) {
        forEachBox(gaps, row, box =>
            picture.hatch(
                painter.xOf(box.start),
                painter.xOf(box.end),
                from,
                to,
                mix(theme.card, color, 0.45),
            ),
        );
    }
    for (const row of rows) {
        const type = TRACK_TYPES[row.strip.track.kind];
        const scaled = {...row, top: row.top * scale, bottom: row.bottom * scale};
        if (row.matches) type.paint({...painter, isDimmed: () => true}, scaled);
        type.paint(painter, {...scaled, parts: row.matches ?? row.parts});
    }
}

/** `gapsOf` gives the tiles of a process's losses and trimmed time. */
export function paintRows(painter: Painter, rows: Rows, gapsOf: Map<number, TilePart[]>): void {
    const {picture} = painter;
    const ticks = ticksOf(painter.range, picture.width / picture.scale);
    paintAxis(painter, ticks);
    for (const shown of rows.shown)
        paintGroup(painter, shown, ticks, gapsOf.get(shown.group.process.id) ?? []);
    if (rows.scrolledTop > AXIS_HEIGHT) {
        picture.clipTop = 0;
        picture.fill(
            0,
            picture.width,
            (rows.scrolledTop - 1) * picture.scale,
            rows.scrolledTop * picture.scale,
            painter.theme.faint,
        );
    }
    picture.finish();
}

function edgesOf(painter: Painter, range: Range): [number, number] {
    const limited = (time: number): number =>
        Math.min(Math.max(painter.xOf(time), -10), painter.picture.width + 10);
    return [Math.floor(limited(range.start)), Math.ceil(limited(range.end))];
}

function drawRange(painter: Painter, range: Range): void {
    const {picture, theme} = painter;
    const {context, scale, width, height} = picture;
    const [left, right] = edgesOf(painter, range);
    if (right < 0 || left > width) return;
    context.fillStyle = cssColor(theme.accent);
    context.globalAlpha = 0.12;
    context.fillRect(left, 0, right - left, height);
    context.globalAlpha = 1;
    context.fillRect(left, 0, scale, height);
    context.fillRect(right - scale, 0, scale, height);
    const text = durationText(Math.round(spanOf(range)));
    const half = picture.textWidth(text) / 2 + 6 * scale;
    const middle = Math.min(Math.max((left + right) / 2, half), width - half);
    context.fillRect(middle - half, 3 * scale, 2 * half, 16 * scale);
    context.fillStyle = cssColor(theme.card);
    context.fillText(text, middle - half + 6 * scale, 11.5 * scale);
}

function drawOutline(painter: Painter, item: Item, rows: Rows): void {
    const {context, scale} = painter.picture;
    const row = rows.all.find(
        ({strip, row}) =>
            strip.process.id === item.process &&
            strip.track.kind === item.kind &&
            strip.track.key === item.key &&
            row === item.row,
    );
    if (!row) return;
    const [left, right] = edgesOf(painter, item);
    const widening = right - left < 5 * scale ? 2 * scale : 0;
    context.strokeStyle = cssColor(painter.theme.ink);
    context.lineWidth = 2 * scale;
    context.strokeRect(
        left - widening,
        row.top * scale,
        right - left + 2 * widening,
        (row.bottom - row.top - 1) * scale,
    );
}

/** Call it after paintRows(). */
export function drawSelection(painter: Painter, selection: Selection, rows: Rows): void {
    if (selection.kind === 'range' || selection.kind === 'frames' || selection.kind === 'gaps')
        drawRange(painter, selection);
    if (selection.kind !== 'range') drawOutline(painter, selection, rows);
}
