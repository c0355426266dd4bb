// The dock under the timeline: its tabs, and which panel is open.
import {button, element} from '../../common/dom';
import {GapRow} from '../details';
import {TrackKind} from '../listing';
import {State} from '../state';
import {Viewer} from '../viewer';
import {explanationPanel} from './explanation';
import {flamePanel} from './flame';
import {itemPanel} from './item';
import {framesPanel, locksPanel, memoryPanel, messagesPanel, missesPanel} from './lists';
import {overTimePanel} from './over_time';
import {Panel} from './panel';
import {hasTrack} from './places';
import {postmortemPanel} from './postmortem';
import {samplesPanel, treePanel} from './profiles';
import {rankingPanel} from './ranking';
import {comparePanel, runsPanel} from './runs';
import {rangeOption} from './scope';
import {sqlPanel} from './sql';
import {zonePanel} from './zone';

type PanelMaker = (viewer: Viewer) => Panel;

const DEFAULT_TAB = 'ranking';
/**
 * By the name in the address. The selection's panel depends on what is selected. A tab is pale
 * while the runs have no track of the kind that it `needs`.
 */
const TABS = new Map<string, {label: string; make?: PanelMaker; needs?: TrackKind}>([
    ['selection', {label: 'Selection'}],
    ['ranking', {label: 'Ranking', make: rankingPanel}],
    ['over-time', {label: 'Over time', make: overTimePanel}],
    ['flame', {label: 'Flame graph', make: flamePanel}],
    ['tree', {label: 'Call tree', make: treePanel}],
    ['samples', {label: 'Samples', make: samplesPanel, needs: 'samples'}],
    ['frames', {label: 'Frames', make: framesPanel, needs: 'frames'}],
    ['misses', {label: 'Misses', make: missesPanel, needs: 'gaps'}],
    ['messages', {label: 'Messages', make: messagesPanel, needs: 'events'}],
    ['locks', {label: 'Locks', make: locksPanel, needs: 'locks'}],
    ['memory', {label: 'Memory', make: memoryPanel, needs: 'memory'}],
    ['postmortem', {label: 'Postmortem', make: postmortemPanel}],
    ['sql', {label: 'SQL', make: sqlPanel}],
    ['runs', {label: 'Runs', make: runsPanel}],
    ['compare', {label: 'Compare', make: comparePanel}],
]);
const TABS_WITHOUT_RANGE = ['selection', 'runs', 'compare'];

function nothingSelectedPanel(viewer: Viewer): Panel {
    const panel = new Panel(viewer, 'nothing');
    panel.body.append(element('div', {class: 'panel-status'}, element('p', {},
        'Choose a zone, a frame or anything else on the timeline, and its details appear here.')));
    return panel;
}

function selectionPanel({selection}: State): PanelMaker {
    switch (selection?.kind) {
    case undefined:
    case 'range':
        return nothingSelectedPanel;
    case 'zones':
    case 'fiber':
    case 'spans':
        return zonePanel;
    case 'frames':
        return explanationPanel;
    default:
        return selection?.kind === 'gaps' && selection.row === GapRow.Misses ? explanationPanel
            : itemPanel;
    }
}

function openTab({panel}: State): string {
    return TABS.has(panel) ? panel : DEFAULT_TAB;
}

/** Opens the panel that suits what the user has just selected on the timeline. */
function followSelection(viewer: Viewer): void {
    const {selection, options} = viewer.state;
    const tab = openTab(viewer.state);
    if (!selection)
        viewer.setOptions(rangeOption(null));
    else if (selection.kind !== 'range')
        viewer.update({panel: 'selection'});
    else
        viewer.update({
            panel: TABS_WITHOUT_RANGE.includes(tab) ? DEFAULT_TAB : tab,
            options: {...options, ...rangeOption(selection)},
        });
}

function tabList(viewer: Viewer): HTMLElement {
    const names = [...TABS.keys()];
    const list = element('div', {role: 'tablist', 'aria-label': 'Panels'},
        ...[...TABS].map(([panel, {label}]) =>
            button(label, () => viewer.update({panel}), {role: 'tab', id: `tab-${panel}`})));
    viewer.on('listing', () => [...TABS.values()].forEach(({needs}, at) =>
        list.children[at].classList.toggle('is-empty', !!needs && !hasTrack(viewer, needs))));
    list.addEventListener('keydown', event => {
        const at = names.indexOf(openTab(viewer.state));
        const places: Record<string, number | undefined> =
            {ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1};
        const place = places[event.key];
        if (place === undefined || event.altKey || event.metaKey)
            return;
        event.preventDefault();
        event.stopPropagation();
        viewer.update({panel: names.at(place)});
    });
    return list;
}

export function mountPanels(root: HTMLElement, viewer: Viewer): void {
    const tabs = tabList(viewer);
    const holder = element('div', {role: 'tabpanel', tabindex: -1});
    // A panel stays in the page once it is made, and so keeps its place while another is open.
    const panels = new Map<PanelMaker, Panel>();
    let open: Panel | undefined;
    root.classList.add('panels');
    root.append(tabs, holder);

    const switchTo = (panel: Panel, tab: string): void => {
        const focus = document.activeElement;
        open?.stop();
        panels.forEach(other => other.element.classList.toggle('is-open', other === panel));
        holder.setAttribute('aria-labelledby', `tab-${tab}`);
        for (const each of tabs.querySelectorAll('button')) {
            const isOpen = each.id === `tab-${tab}`;
            each.setAttribute('aria-selected', `${isOpen}`);
            each.tabIndex = isOpen ? 0 : -1;
            if (isOpen && tabs.contains(focus))
                each.focus();
        }
        if (open?.element.contains(focus))
            holder.focus();
        open = panel;
    };
    const sync = (): void => {
        const tab = openTab(viewer.state);
        const make = TABS.get(tab)?.make ?? selectionPanel(viewer.state);
        const panel = panels.get(make) ?? make(viewer);
        if (!panels.has(make))
            holder.append(panel.element);
        panels.set(make, panel);
        if (panel !== open)
            switchTo(panel, tab);
        panel.sync();
    };
    const refresh = (): void => {
        panels.forEach(panel => panel.markStale());
        sync();
    };

    viewer.on('state', before => {
        // Back, and the panels themselves, give new options along with a selection.
        const {selection, options, runs} = viewer.state;
        const hasOtherRuns = before.runs.length > 0 && runs.join() !== before.runs.join();
        if (options === before.options && (selection !== before.selection || hasOtherRuns))
            followSelection(viewer);
        sync();
    });
    viewer.on('listing', refresh);
    viewer.on('stored', refresh);
    sync();
}
