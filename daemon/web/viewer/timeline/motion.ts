// Zooms, pans and scrolls for as long as a key is held.
import {middleOf} from './range';
import {Timeline} from './timeline';

/** A tap moves as far as this much holding does, and holding goes on after it. */
const TAP_MS = 130;
const MAX_FRAME_MS = 100;

/** What one second of holding does. */
export interface Speed {
    /** Doublings of the time in sight. */
    zoom?: number;
    /** Widths of the view. */
    pan?: number;
    /** Pixels. */
    scroll?: number;
}

export class Motion {
    /** By the key's code, with the time up to which it has moved the view. */
    private readonly held = new Map<string, {speed: Speed; until: number}>();

    constructor(private readonly timeline: Timeline) {
        window.addEventListener('keyup', event => this.held.delete(event.code));
        window.addEventListener('blur', () => this.held.clear());
    }

    get isMoving(): boolean {
        return this.held.size > 0;
    }

    press(event: KeyboardEvent, speed: Speed): void {
        if (event.repeat && this.held.has(event.code)) return;
        this.held.set(event.code, {speed, until: performance.now() + TAP_MS});
        this.move(speed, TAP_MS);
        this.timeline.redraw();
    }

    /** Once for each frame. */
    step(): void {
        const now = performance.now();
        for (const key of this.held.values()) {
            if (now > key.until) this.move(key.speed, Math.min(now - key.until, MAX_FRAME_MS));
            key.until = Math.max(now, key.until);
        }
    }

    private move({zoom, pan, scroll}: Speed, ms: number): void {
        const {camera, pointer, viewer} = this.timeline;
        const seconds = ms / 1000;
        if (zoom) {
            const {range} = camera;
            const selected = viewer.state.selection ? middleOf(viewer.state.selection) : NaN;
            const focus = selected > range.start && selected < range.end ? selected : undefined;
            camera.zoom(2 ** (zoom * seconds), pointer.time ?? focus);
        }
        if (pan) camera.pan(pan * seconds);
        if (scroll) this.timeline.scrollBy(scroll * seconds);
    }
}
