// The mouse on the tracks: wheel, drag, click and tooltip.
import {hideTip, showTip} from '../../common/tip';
import {visibleText} from '../../common/units';
import {Box, boxAt} from './boxes';
import {onDrag} from './drag';
import {between, keptNear, shifted, spanOf, timeAt} from './range';
import {AXIS_HEIGHT} from './rows';
import {momentText} from './ticks';
import {hasValues} from './tile';
import {Timeline} from './timeline';
import {Row} from './tracks/track_type';
import {TRACK_TYPES} from './tracks/types';
import {describeValue} from './tracks/values';

const REACH_PIXELS = 4;
const ZOOM_PER_WHEEL_PIXEL = 0.003;
const LINE_PIXELS = 40;
const MAX_TOOLTIP_LINE = 300;

interface Spot {
    time: number;
    y: number;
    pixelNs: number;
    row: Row | undefined;
    box: Box | null;
}

export class Pointer {
    /** Where the mouse is, while it is over the tracks. */
    private position: MouseEvent | null = null;

    constructor(
        private readonly timeline: Timeline,
        private readonly canvas: HTMLElement,
    ) {
        canvas.addEventListener('pointermove', event => this.hover(event.buttons ? null : event));
        canvas.addEventListener('pointerleave', () => this.hover(null));
        canvas.addEventListener('contextmenu', event => event.preventDefault());
        canvas.addEventListener('dblclick', event => {
            const {box, row} = this.spot(event);
            if (box) void timeline.picker.pick(box, row, item => timeline.camera.fit(item));
        });
        timeline.element.addEventListener('wheel', event => this.wheel(event), {passive: false});
        onDrag(canvas, first => {
            const {camera, viewer, rows} = timeline;
            const {range} = camera;
            const {time, y, pixelNs, box, row} = this.spot(first);
            const {scrollTop} = rows;
            const select = (event: PointerEvent): void => {
                const {start, end} = between(time, this.spot(event).time);
                camera.moveTo(range);
                viewer.select({
                    kind: 'range',
                    start: Math.round(Math.max(start, 0)),
                    end: Math.round(Math.max(end, 0)),
                });
            };
            const pan = (event: PointerEvent): void => {
                camera.moveTo(
                    keptNear(
                        shifted(range, (first.clientX - event.clientX) * pixelNs),
                        camera.whole,
                    ),
                );
                timeline.scrollBy(scrollTop + first.clientY - event.clientY - rows.scrollTop);
            };
            return {
                move: first.shiftKey || y < AXIS_HEIGHT ? select : pan,
                click: () =>
                    row && hasValues(row.strip.track.kind)
                        ? timeline.picker.pickValue(row, time + pixelNs)
                        : void timeline.picker.pick(box, row),
            };
        });
    }

    /** The time under the mouse, if it is over the tracks. */
    get time(): number | undefined {
        return this.position ? this.spot(this.position).time : undefined;
    }

    /** Call it after each frame too, since the tracks may have moved under the mouse. */
    hover(position = this.position): void {
        if (!position && !this.position) return;
        this.position = position;
        const spot = position && this.spot(position);
        const lines = spot ? describe(spot) : [];
        this.canvas.style.cursor =
            spot && spot.y < AXIS_HEIGHT ? 'col-resize' : spot?.box ? 'pointer' : '';
        if (position && lines.length > 0)
            showTip(
                position,
                lines.map(line => visibleText(line.slice(0, MAX_TOOLTIP_LINE))),
            );
        else hideTip();
    }

    private spot(event: MouseEvent): Spot {
        const {left, top, width} = this.canvas.getBoundingClientRect();
        const {range} = this.timeline.camera;
        const time = timeAt(range, (event.clientX - left) / width);
        const pixelNs = spanOf(range) / width;
        const y = event.clientY - top;
        const row = this.timeline.rows.at(y);
        return {
            time,
            y,
            pixelNs,
            row,
            box: row ? boxAt(row.parts, row.row, time, REACH_PIXELS * pixelNs) : null,
        };
    }

    private wheel(event: WheelEvent): void {
        event.preventDefault();
        const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
        const [across, down] = [event.deltaX * unit, event.deltaY * unit];
        const {camera} = this.timeline;
        if (event.shiftKey || event.target !== this.canvas)
            this.timeline.scrollBy(down || (event.shiftKey ? across : 0));
        else if (Math.abs(across) > Math.abs(down)) camera.pan(across / this.canvas.clientWidth);
        else camera.zoom(Math.exp(down * ZOOM_PER_WHEEL_PIXEL), this.spot(event).time);
    }
}

function describe({time, y, pixelNs, row, box}: Spot): string[] {
    if (!row) return y < AXIS_HEIGHT && time >= 0 ? [momentText(time, pixelNs)] : [];
    const type = TRACK_TYPES[row.strip.track.kind];
    if (!type.describe) return describeValue(row, {start: time - pixelNs, end: time + pixelNs});
    return box ? type.describe(box, row) : [];
}
