// Flows, as arrows between threads.
import {cssColor} from '../../common/colors';
import {requestJson} from '../api';
import {Range} from '../state';
import {Viewer} from '../viewer';
import {Strip} from './layout';
import {padded, spanOf} from './range';
import {Rows} from './rows';
import {Painter} from './tracks/track_type';

/** More would hide the zones. */
const MAX_DRAWN = 300;

type Arrow = [
    fromProcess: number,
    fromTrack: number,
    from: number,
    toProcess: number,
    toTrack: number,
    to: number,
    name: string,
];

interface Reply {
    too_many: boolean;
    /** Some may be missing. */
    incomplete: boolean;
    arrows: Arrow[];
}

export class Flows {
    isFetching = false;
    private fetched: (Reply & {range: Range; storedEnd: number; runs: string}) | null = null;

    constructor(
        private readonly viewer: Viewer,
        private readonly arrived: () => void,
    ) {}

    /** One request at a time, so that moving about does not pile them up. */
    want(range: Range, storedEnd: number): void {
        const {fetched} = this;
        const runs = this.viewer.listing.runs.map(({run}) => run).join();
        const suffices =
            fetched &&
            fetched.runs === runs &&
            fetched.range.start <= range.start &&
            fetched.range.end >= range.end &&
            (fetched.storedEnd === storedEnd || fetched.storedEnd > range.end) &&
            (!fetched.too_many || spanOf(fetched.range) < 4 * spanOf(range));
        if (suffices || this.isFetching) return;
        const wider = padded(range, 0.5);
        const options = {
            run: runs,
            since: Math.max(Math.floor(wider.start), 0),
            until: Math.max(Math.ceil(wider.end), 0),
        };
        this.isFetching = true;
        // The tiles' requests fail too if this one does, and they tell the user.
        void requestJson<Reply>('flows', options)
            .catch(() => ({too_many: false, incomplete: true, arrows: []}))
            .then(reply => {
                this.fetched = {...reply, range: wider, storedEnd, runs};
                this.isFetching = false;
                this.arrived();
            });
    }

    /** Call it after the picture is finished. */
    draw(painter: Painter, rows: Rows, top: number): void {
        const {context, scale, width, height} = painter.picture;
        const arrows = (this.fetched?.arrows ?? []).filter(
            arrow => arrow[2] <= painter.range.end && arrow[5] >= painter.range.start,
        );
        if (arrows.length > MAX_DRAWN) return;
        const heights = new Map<string, number | undefined>();
        const yOf = (process: number, key: number): number | undefined => {
            const name = `${process}/${key}`;
            if (!heights.has(name)) {
                const place = rows.locate(
                    (strip: Strip) =>
                        strip.process.id === process &&
                        strip.track.key === key &&
                        ['events', 'zones', 'fiber'].includes(strip.track.kind),
                    0,
                );
                heights.set(name, place ? (place.bottom - 4) * scale : undefined);
            }
            return heights.get(name);
        };
        context.save();
        context.beginPath();
        context.rect(0, top * scale, width, height);
        context.clip();
        context.strokeStyle = context.fillStyle = cssColor(painter.theme.ink);
        if (this.fetched?.incomplete) {
            context.textAlign = 'right';
            context.fillText('Arrows of flows may be missing here', width - 8 * scale,
                height - 10 * scale);
        }
        context.globalAlpha = arrows.length > 40 ? 0.25 : 0.6;
        context.lineWidth = scale;
        for (const [fromProcess, fromTrack, from, toProcess, toTrack, to] of arrows) {
            const fromY = yOf(fromProcess, fromTrack),
                toY = yOf(toProcess, toTrack);
            if (fromY !== undefined && toY !== undefined) {
                const xOf = (time: number): number =>
                    Math.min(Math.max(painter.xOf(time), -width), 2 * width);
                drawArrow(context, xOf(from), fromY, xOf(to), toY, 5 * scale);
            }
        }
        context.restore();
    }
}

function drawArrow(
    context: CanvasRenderingContext2D,
    fromX: number,
    fromY: number,
    toX: number,
    toY: number,
    head: number,
): void {
    const bend = Math.min(Math.max((toX - fromX) / 2, 3 * head), 20 * head);
    context.beginPath();
    context.moveTo(fromX, fromY);
    context.bezierCurveTo(fromX + bend, fromY, toX - bend, toY, toX - head, toY);
    context.stroke();
    context.beginPath();
    context.moveTo(toX, toY);
    context.lineTo(toX - head, toY - 0.6 * head);
    context.lineTo(toX - head, toY + 0.6 * head);
    context.fill();
}
