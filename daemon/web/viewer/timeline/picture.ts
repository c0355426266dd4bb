// Paints into one image, which is a hundred times quicker than a fillRect() for each box.
// Positions are in the screen's pixels, and colours are 0xRRGGBB.
import {cssColor} from '../../common/colors';

const FONT_PIXELS = 11;
const MAX_MEASURED = 5000;
const MAX_LABEL_LENGTH = 400;

interface Label {
    text: string;
    x: number;
    y: number;
    room: number;
    color: number;
    clipTop: number;
}

function pixelOf(color: number): number {
    return 0xff000000 | ((color & 0xff) << 16) | (color & 0xff00) | (color >>> 16);
}

export class Picture {
    width = 0;
    height = 0;
    /** The screen's pixels for each CSS pixel. */
    scale = 1;
    /** Nothing is painted above this line. */
    clipTop = 0;
    readonly context: CanvasRenderingContext2D;
    private image = new ImageData(1, 1);
    private pixels = new Int32Array();
    private readonly labels = new Map<string, Label>();
    private readonly textWidths = new Map<string, number>();

    constructor(readonly canvas: HTMLCanvasElement) {
        const context = canvas.getContext('2d', {alpha: false});
        if (!context) throw new Error('This browser cannot draw on a canvas.');
        this.context = context;
    }

    /** Takes the size of the canvas's box, and fills it. */
    begin(background: number): void {
        const scale = window.devicePixelRatio;
        const width = Math.max(Math.round(this.canvas.clientWidth * scale), 1);
        const height = Math.max(Math.round(this.canvas.clientHeight * scale), 1);
        if (width !== this.width || height !== this.height || scale !== this.scale) {
            this.width = this.canvas.width = width;
            this.height = this.canvas.height = height;
            this.scale = scale;
            this.image = new ImageData(width, height);
            this.pixels = new Int32Array(this.image.data.buffer);
            this.textWidths.clear();
            this.context.font = `${FONT_PIXELS * scale}px system-ui, sans-serif`;
            this.context.textBaseline = 'middle';
        }
        this.pixels.fill(pixelOf(background));
        this.clipTop = 0;
        this.labels.clear();
    }

    /** From `left` up to `right`, and at least one pixel wide. */
    fill(left: number, right: number, top: number, bottom: number, color: number): void {
        const from = Math.max(Math.floor(left), 0);
        const to = Math.min(Math.max(Math.floor(right), Math.floor(left) + 1), this.width);
        const end = Math.min(Math.round(bottom), this.height) * this.width;
        const pixel = pixelOf(color);
        const {pixels, width} = this;
        for (
            let line = Math.max(Math.round(top), this.clipTop) * width;
            line < end;
            line += width
        ) {
            if (to - from > 16) {
                pixels.fill(pixel, line + from, line + to);
            } else {
                for (let x = from; x < to; x++) pixels[line + x] = pixel;
            }
        }
    }

    /** Calls `paint` with one line of a band, and then copies that line down the band. */
    band(top: number, bottom: number, paint: (line: number) => void): void {
        const first = Math.max(Math.round(top), this.clipTop);
        const end = Math.min(Math.round(bottom), this.height);
        if (first >= end) return;
        paint(first);
        for (let line = first + 1; line < end; line++)
            this.pixels.copyWithin(line * this.width, first * this.width, (first + 1) * this.width);
    }

    /** Slanted stripes. */
    hatch(left: number, right: number, top: number, bottom: number, color: number): void {
        const pitch = Math.round(7 * this.scale);
        const from = Math.max(Math.floor(left), 0),
            to = Math.min(right, this.width);
        const pixel = pixelOf(color);
        const end = Math.min(bottom, this.height);
        for (let y = Math.max(Math.round(top), this.clipTop); y < end; y++) {
            for (let x = from + ((pitch - ((from + y) % pitch)) % pitch); x < to; x += pitch)
                this.pixels[y * this.width + x] = pixel;
        }
    }

    /** Written by finish(), centred on `y` and cut to `room`. It replaces one in its place. */
    label(text: string, x: number, y: number, room: number, color: number): void {
        this.labels.set(`${x} ${y}`, {text, x, y, room, color, clipTop: this.clipTop});
    }

    textWidth(text: string): number {
        let width = this.textWidths.get(text);
        if (width === undefined) {
            if (this.textWidths.size > MAX_MEASURED) this.textWidths.clear();
            width = this.context.measureText(text).width;
            this.textWidths.set(text, width);
        }
        return width;
    }

    /** Shows the image. The context can then draw over it. */
    finish(): void {
        const {context} = this;
        context.putImageData(this.image, 0, 0);
        let lastColor = -1;
        for (const {text, x, y, room, color, clipTop} of this.labels.values()) {
            if (y - (FONT_PIXELS * this.scale) / 2 < clipTop && clipTop > 0) continue;
            if (color !== lastColor) context.fillStyle = cssColor((lastColor = color));
            context.fillText(
                this.cut(text.slice(0, MAX_LABEL_LENGTH), room),
                Math.round(x),
                Math.round(y),
                room,
            );
        }
    }

    /** By the mean width of its characters, since measuring each cut would take too long. */
    private cut(text: string, room: number): string {
        const width = this.textWidth(text);
        if (width <= room) return text;
        const kept = Math.floor((text.length * (room - this.textWidth('…'))) / width);
        return `${text.slice(0, Math.max(kept, 1)).replace(/[\ud800-\udbff]$/, '')}…`;
    }
}
