// What covers the timeline while it has nothing to show, and the line for passing messages.
import {Child, button, element} from '../common/dom';
import {visibleText} from '../common/units';
import {NO_LISTING} from './listing';
import {Viewer} from './viewer';

const MESSAGE_MS = 5000;

function notice(viewer: Viewer): Child[] {
    const {listing, state, failure} = viewer;
    const lacksRuns = listing === NO_LISTING || !state.runs.every(run => viewer.run(run));
    if (failure && lacksRuns) {
        return [
            element('h2', {}, 'The timeline could not be loaded'),
            element('p', {}, visibleText(failure)),
            state.runs.length > 0 && button('Show the newest run', () => viewer.openRuns([])),
        ];
    }
    if (listing === NO_LISTING) return [element('p', {}, 'Loading…')];
    if (listing.processes.length > 0) return [];
    return [
        element(
            'h2',
            {},
            listing.runs.length ? 'This run has recorded nothing' : 'Nothing has been recorded yet',
        ),
        element('p', {}, 'Record a program, and it appears here as it runs:'),
        element('code', {}, 'profctl record --functions -- ./program'),
    ];
}

export function cover(viewer: Viewer): HTMLElement {
    const made = element('div', {class: 'cover', role: 'status'});
    const show = (): void => {
        const next = element('div', {}, ...notice(viewer));
        if (next.textContent !== made.textContent) made.replaceChildren(next);
        made.hidden = next.textContent === '';
    };
    viewer.on('listing', show);
    viewer.on('stored', show);
    show();
    return made;
}

export function statusLine(viewer: Viewer): HTMLElement {
    const text = element('span');
    const progress = element('progress', {'aria-label': 'Outlines made'});
    const made = element('div', {class: 'status', role: 'status'}, text, progress);
    let message = '';
    let timer = 0;
    const show = (): void => {
        const {preparing} = viewer.listing;
        const shown =
            viewer.failure ||
            message ||
            (preparing ? 'Making outlines. Until they are done, zooming out is slow.' : '');
        if (text.textContent !== visibleText(shown)) text.textContent = visibleText(shown);
        made.hidden = shown === '';
        made.classList.toggle('failed', viewer.failure !== '');
        progress.hidden = !preparing;
        progress.value = preparing?.total ? preparing.done / preparing.total : 0;
    };
    viewer.on('message', sentence => {
        message = sentence;
        window.clearTimeout(timer);
        if (sentence) timer = window.setTimeout(() => viewer.emit('message', ''), MESSAGE_MS);
        show();
    });
    viewer.on('listing', show);
    viewer.on('stored', show);
    show();
    return made;
}
