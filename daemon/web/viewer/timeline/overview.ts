// The strip that shows the whole run: its frames, or else how deep its threads' zones go.
import {mix} from '../../common/colors';
import {element} from '../../common/dom';
import {GapRow} from '../details';
import {Listing} from '../listing';
import {Range} from '../state';
import {forEachBox} from './boxes';
import {Camera} from './camera';
import {onDrag} from './drag';
import {Picture} from './picture';
import {between, keptNear, levelOf, middleOf, shifted, spanOf, timeAt} from './range';
import {AMBER, Theme} from './theme';
import {ROWS_PER_TILE} from './tile';
import {Source, TileCache, TilePart} from './tile_cache';
import {paintFrames} from './tracks/frames';
import {Painter} from './tracks/track_type';

/** The strip is a guide, so with many tracks it shows some of them. */
const MAX_TRACKS = 16;
const REFRESH_MS = 500;

function someOf(sources: Source[]): Source[] {
    return sources.filter((_, i) => i % Math.ceil(sources.length / MAX_TRACKS) === 0);
}

function sourcesOf(listing: Listing): Source[] {
    const all = listing.processes.flatMap(process =>
        process.tracks.map(track => ({process, track, firstRow: 0, match: ''})),
    );
    const of = (kind: string): Source[] => all.filter(({track}) => track.kind === kind);
    const [frames] = of('frames');
    const byDepth = of('zones').sort((one, other) => other.track.rows - one.track.rows);
    return [...(frames ? [frames] : someOf(byDepth)), ...someOf(of('gaps'))];
}

function paintDepth(painter: Painter, tracks: TilePart[][]): void {
    const {picture, theme} = painter;
    // How the sum of the busy rows changes from each pixel to the next.
    const changes = new Float64Array(picture.width + 1);
    const column = (time: number): number =>
        Math.min(Math.max(painter.xOf(time), 0), picture.width - 1e-6);
    const add = (x: number, amount: number): void => {
        changes[Math.floor(x)] += amount * (1 - (x % 1));
        changes[Math.floor(x) + 1] += amount * (x % 1);
    };
    for (const parts of tracks) {
        for (let row = 0; row < ROWS_PER_TILE; row++) {
            forEachBox(parts, row, box => {
                add(column(box.start), box.busy);
                add(column(box.end), -box.busy);
            });
        }
    }
    let sum = 0;
    const depths = changes.map(change => (sum += change));
    const deepest = Math.max(...depths, 1e-6);
    depths.forEach((depth, x) =>
        picture.fill(
            x,
            x + 1,
            picture.height * (1 - (0.9 * depth) / deepest),
            picture.height,
            mix(theme.card, theme.mark, 0.5),
        ),
    );
}

export class Overview {
    private readonly picture = new Picture(element('canvas'));
    private readonly window = element('div', {class: 'window'});
    readonly element = element(
        'div',
        {class: 'overview', 'aria-hidden': 'true'},
        this.picture.canvas,
        this.window,
    );
    private sources: Source[] = [];
    private whole: Range = {start: 0, end: 1};
    private version = 0;
    private refreshedAt = -Infinity;
    /** What the picture was last painted from. */
    private painted: unknown[] = [];

    constructor(
        private readonly camera: Camera,
        private readonly cache: TileCache,
    ) {
        onDrag(this.element, first => {
            const {range} = camera;
            const grabbed = this.timeAt(first);
            const isInWindow =
                grabbed >= range.start &&
                grabbed <= range.end &&
                spanOf(range) < 0.9 * spanOf(this.whole);
            return {
                move: event => {
                    const time = this.timeAt(event);
                    if (isInWindow)
                        camera.moveTo(keptNear(shifted(range, time - grabbed), this.whole));
                    else if (time !== grabbed) camera.moveTo(between(grabbed, time));
                },
                click: () =>
                    camera.moveTo(
                        keptNear(shifted(range, grabbed - middleOf(range)), this.whole, 0),
                    ),
            };
        });
    }

    list(listing: Listing): void {
        this.sources = sourcesOf(listing);
        this.refreshedAt = -Infinity;
    }

    /** Returns whether it lags what is stored, and so needs another frame later. */
    draw(theme: Theme, painterOf: (picture: Picture, range: Range) => Painter): boolean {
        if (performance.now() - this.refreshedAt >= REFRESH_MS) {
            this.refreshedAt = performance.now();
            this.version = this.cache.version;
            this.whole = this.camera.whole;
        }
        const {picture, whole} = this;
        const width = Math.max(picture.canvas.clientWidth, 1);
        const parts = this.sources.map(source =>
            this.cache.parts(source, whole, levelOf(whole, width), this.version),
        );
        const inputs = [
            theme,
            width,
            window.devicePixelRatio,
            whole.end,
            ...parts.flat().map(({tile}) => tile),
        ];
        if (
            inputs.length !== this.painted.length ||
            inputs.some((input, i) => input !== this.painted[i])
        ) {
            this.painted = inputs;
            picture.begin(theme.card);
            this.paint(painterOf(picture, whole), parts);
        }
        const percent = (time: number): number =>
            Math.min(Math.max((100 * (time - whole.start)) / spanOf(whole), 0), 100);
        const {start, end} = this.camera.range;
        this.window.style.left = `min(${percent(start)}%, 100% - 4px)`;
        this.window.style.width = `${percent(end) - percent(start)}%`;
        return this.version !== this.cache.version;
    }

    private paint(painter: Painter, parts: TilePart[][]): void {
        const {picture, theme} = painter;
        const of = (kind: string): TilePart[][] =>
            parts.filter((_, i) => this.sources[i].track.kind === kind);
        for (const frames of of('frames'))
            paintFrames(painter, {
                parts: frames,
                row: 0,
                top: 3 * picture.scale,
                bottom: picture.height,
            });
        paintDepth(painter, of('zones'));
        for (const gaps of of('gaps')) {
            for (const [row, color] of [
                [GapRow.Trimmed, theme.faint],
                [GapRow.Misses, AMBER],
                [GapRow.Losses, theme.bad],
            ]) {
                forEachBox(gaps, row, box => {
                    const left = painter.xOf(box.start);
                    picture.fill(
                        left,
                        Math.max(painter.xOf(box.end), left + 3 * picture.scale),
                        0,
                        4 * picture.scale,
                        color,
                    );
                });
            }
        }
        picture.finish();
    }

    private timeAt(event: MouseEvent): number {
        const {left, width} = this.element.getBoundingClientRect();
        return timeAt(this.whole, (event.clientX - left) / width);
    }
}
