// The search box: it finds the next or the previous zone by name or attribute, or hides all others.
import {button, element} from '../common/dom';
import {visibleText} from '../common/units';
import {errorText} from './api';
import {findMatch} from './panels/calls';
import {Selection} from './state';
import {Camera} from './timeline/camera';
import {Viewer} from './viewer';

export class Search {
    readonly input = element('input', {
        type: 'search',
        placeholder: 'Search zones, or key=value',
        'aria-label': 'Search zones',
        spellcheck: 'false',
    });
    readonly element: HTMLElement;
    private lookup = new AbortController();

    constructor(
        private readonly viewer: Viewer,
        private readonly camera: Camera,
    ) {
        const only = button('Only', () => this.toggleOnlyMatches(), {
            title: 'Show only the matching zones (O)',
        });
        this.element = element(
            'div',
            {class: 'search', role: 'search'},
            this.input,
            button('‹', () => void this.findNext(-1), {
                'aria-label': 'Previous match',
                title: 'Previous match (Shift+N)',
            }),
            button('›', () => void this.findNext(1), {
                'aria-label': 'Next match',
                title: 'Next match (N)',
            }),
            only,
        );
        this.input.addEventListener('input', () => viewer.update({search: this.input.value}));
        this.input.addEventListener('keydown', event => {
            if (event.key === 'Enter') void this.findNext(event.shiftKey ? -1 : 1);
        });
        const show = (): void => {
            if (this.input.value !== viewer.state.search) this.input.value = viewer.state.search;
            only.setAttribute('aria-pressed', String(viewer.state.onlyMatches));
        };
        viewer.on('state', show);
        show();
    }

    toggleOnlyMatches(): void {
        this.viewer.update({onlyMatches: !this.viewer.state.onlyMatches});
    }

    /** From the selection if it is in sight, or else from the view's edge; then round again. */
    async findNext(direction: number): Promise<void> {
        const {viewer} = this;
        const {search, selection} = viewer.state;
        if (search === '') {
            this.input.focus();
            return;
        }
        this.lookup.abort();
        const {signal} = (this.lookup = new AbortController());
        const {range, whole} = this.camera;
        const isInSight =
            selection &&
            selection.kind !== 'range' &&
            selection.end >= range.start &&
            selection.start <= range.end;
        const edge = direction > 0 ? 'start' : 'end';
        const find = (from: number): Promise<Selection | null> =>
            findMatch(viewer, search, from, direction, signal);
        viewer.emit('message', 'Searching…');
        try {
            const near = await find(isInSight ? selection.start : range[edge]);
            const found = near ?? (await find(whole[edge]));
            if (found) {
                viewer.emit('message', near ? '' : `The search went on from the ${edge}.`);
                viewer.reveal(found);
            } else {
                viewer.emit('message', `No zone matches “${visibleText(search)}”.`);
            }
        } catch (error) {
            if (!signal.aborted) viewer.emit('message', errorText(error));
        }
    }
}
