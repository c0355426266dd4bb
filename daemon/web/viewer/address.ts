// Keeps the state in the address, so that a view can be bookmarked and Back works.
import {stateIn, stateText} from './state';
import {Viewer} from './viewer';

/** Changes that follow each other this closely, as in a drag, make one entry in the history. */
const GESTURE_MS = 400;
/** Browsers refuse changes of the address that come much faster. */
const WRITE_EVERY_MS = 150;

export function keepInAddress(viewer: Viewer): void {
    let changedAt = -Infinity;
    let timer = 0;
    let restoring = false;

    const write = (isNewEntry: boolean): void => {
        const address = `#${stateText(viewer.state)}`;
        if (address === (location.hash || '#')) return;
        if (isNewEntry) history.pushState(null, '', address);
        else history.replaceState(null, '', address);
        changedAt = performance.now();
    };

    viewer.on('state', before => {
        if (restoring) return;
        if (performance.now() - changedAt > GESTURE_MS || viewer.state.runs !== before.runs) {
            write(true);
        } else if (!timer) {
            timer = window.setTimeout(() => {
                timer = 0;
                write(false);
            }, WRITE_EVERY_MS);
        }
    });

    window.addEventListener('popstate', () => {
        window.clearTimeout(timer);
        timer = 0;
        changedAt = -Infinity;
        restoring = true;
        viewer.update(stateIn(location.hash.slice(1)));
        restoring = false;
    });
}
