// Tracks of moments: samples, and messages with other single events.
import {mix} from '../../../common/colors';
import {countText} from '../../../common/units';
import {CRASH, FLOW_STEP, SEVERITIES} from '../../details';
import {Box, forEachBox} from '../boxes';
import {AMBER} from '../theme';
import {Painter, TrackType} from './track_type';

const WARNING = SEVERITIES.indexOf('warning');

function others(box: Box, thing: string): string[] {
    return box.count > 1 ? [`among ${countText(box.count, thing)} here`] : [];
}

function isTrouble(box: Box): boolean {
    return box.detail >= WARNING && box.detail <= CRASH;
}

function eventText(detail: number): string {
    if (detail < SEVERITIES.length) return `a message (${SEVERITIES[detail]})`;
    if (detail === CRASH) return 'a crash';
    return detail === FLOW_STEP ? 'a step of a flow' : 'an event';
}

function eventColor(box: Box, {theme}: Painter): number {
    if (isTrouble(box)) return box.detail === WARNING ? AMBER : theme.bad;
    return box.detail < WARNING ? theme.mark : mix(theme.card, theme.faint, 0.45);
}

export const samples: TrackType = {
    title: 'samples',
    isOfThread: true,
    rowHeight: 11,
    paint(painter, {parts, row, top, bottom}) {
        const {picture} = painter;
        picture.band(top + 2 * picture.scale, bottom - picture.scale, line =>
            forEachBox(parts, row, box => {
                const x = painter.xOf(box.itemStart);
                if (!painter.isDimmed(box.site))
                    picture.fill(x, x + 2 * picture.scale, line, line + 1, box.color);
            }),
        );
    },
    describe: box => [box.site.label || 'a sample', 'sampled', ...others(box, 'sample')],
};

export const events: TrackType = {
    title: 'events',
    isOfThread: true,
    rowHeight: 12,
    paint(painter, {parts, row, bottom}) {
        const {picture} = painter;
        // Warnings and errors come last and are larger, so that nothing hides them.
        for (const troubles of [false, true]) {
            const size = Math.round((troubles ? 10 : 6) * picture.scale);
            let lastX = -Infinity;
            forEachBox(parts, row, box => {
                const x = Math.floor(painter.xOf(box.itemStart));
                if (isTrouble(box) !== troubles || (!troubles && x - lastX < size / 2)) return;
                lastX = x;
                const color = eventColor(box, painter);
                for (let y = 1; y <= size; y++)
                    picture.fill(x - (y >> 1), x + 1 + (y >> 1), bottom - y - 1, bottom - y, color);
            });
        }
    },
    describe: box =>
        [box.site.label, eventText(box.detail), ...others(box, 'event')].filter(Boolean),
};
