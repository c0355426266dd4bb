// Tells a click from a drag.

const DRAG_PIXELS = 3;

export interface Gesture {
    move(event: PointerEvent): void;
    /** After a drag. */
    drop?(event: PointerEvent): void;
    /** In place of both, if the pointer hardly moved. */
    click?(event: PointerEvent): void;
}

/** `begin` is called when a button goes down. */
export function onDrag(target: HTMLElement, begin: (event: PointerEvent) => Gesture): void {
    target.addEventListener('pointerdown', first => {
        const gesture = begin(first);
        const listening = new AbortController();
        const {signal} = listening;
        let isDrag = false;
        target.setPointerCapture(first.pointerId);
        target.addEventListener(
            'pointermove',
            event => {
                isDrag ||=
                    Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) >
                    DRAG_PIXELS;
                if (isDrag) gesture.move(event);
            },
            {signal},
        );
        target.addEventListener(
            'pointerup',
            event => {
                listening.abort();
                if (isDrag) gesture.drop?.(event);
                else if (event.button === 0) gesture.click?.(event);
            },
            {signal},
        );
        target.addEventListener('pointercancel', () => listening.abort(), {signal});
    });
}
