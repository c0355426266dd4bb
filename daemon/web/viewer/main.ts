// Puts the viewer's page together.
import {element} from '../common/dom';
import {keepInAddress} from './address';
import {connect} from './connection';
import {addHelp} from './help';
import {listenToKeys} from './keys';
import {mountPanels} from './panels/panels';
import {Search} from './search';
import {splitter} from './splitter';
import {stateIn} from './state';
import {cover, statusLine} from './status';
import {Timeline} from './timeline/timeline';
import {toolbar} from './toolbar';
import {Viewer} from './viewer';

function trackFilter(viewer: Viewer): HTMLInputElement {
    const input = element('input', {
        type: 'search',
        placeholder: 'Filter tracks',
        'aria-label': 'Filter tracks',
        spellcheck: 'false',
    });
    input.value = viewer.state.trackFilter;
    input.addEventListener('input', () => viewer.update({trackFilter: input.value}));
    viewer.on('state', () => {
        if (input.value !== viewer.state.trackFilter) input.value = viewer.state.trackFilter;
    });
    return input;
}

const viewer = new Viewer(stateIn(location.hash.slice(1)));
connect(viewer);
keepInAddress(viewer);

const timeline = new Timeline(viewer);
const search = new Search(viewer, timeline.camera);
const filter = trackFilter(viewer);
const panels = element('section', {class: 'dock', 'aria-label': 'Panels'});
const toggleHelp = addHelp();
document.body.prepend(
    toolbar(viewer, search.element, () => timeline.takeTheme(), toggleHelp),
    element(
        'main',
        {},
        element('div', {class: 'corner'}, filter),
        timeline.overview.element,
        timeline.element,
        cover(viewer),
        statusLine(viewer),
    ),
    splitter(panels),
    panels,
);
timeline.takeTheme();
mountPanels(panels, viewer);

listenToKeys({
    timeline,
    toggleHelp,
    focusSearch: () => {
        search.input.focus();
        search.input.select();
    },
    focusTrackFilter: () => filter.focus(),
    focusPanels: () => panels.querySelector<HTMLElement>('[role=tab][aria-selected=true]')?.focus(),
    findNext: direction => void search.findNext(direction),
    toggleOnlyMatches: () => search.toggleOnlyMatches(),
});
timeline.element.focus();
