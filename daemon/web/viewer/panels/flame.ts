// The flame graph of the scope.
import {button, element} from '../../common/dom';
import {FlameView} from '../../common/flame_view';
import {noteElements} from '../../common/table';
import {Options} from '../api';
import {Viewer} from '../viewer';
import {ask, askFlame, rowsOf, switchOn} from './ask';
import {Choices, Panel, section} from './panel';
import {callOf, hasTrack} from './places';
import {sampledMeasures} from './profiles';
import {showZone} from './ranking';
import {ScopedPanel} from './scope';

const OF_MEMORY: Choices =
    [['live', 'live bytes'], ['peak', 'bytes at the peak'], ['allocated', 'bytes allocated']];

/** Loads a flame graph into `view`, with its notes. The viewer's search marks its boxes. */
export function flamePart(panel: Panel, view: FlameView, input: () => Options | null,
    idle?: () => string): HTMLElement {
    const notes = element('div', {class: 'notes'});
    let shownOptions = '';
    panel.watch(() => panel.viewer.state.search, text => view.search(text));
    return panel.loader(element('div', {class: 'answer'}, view.element, notes), {
        input,
        fetch: askFlame,
        show: ({graph, table}, options) => {
            view.element.hidden = view.controls.hidden = !graph;
            if (graph)
                view.show(graph);
            // Turned over, the root is at the bottom. A refresh must not scroll there again.
            if (JSON.stringify(options) !== shownOptions)
                view.flame.revealCursor();
            shownOptions = JSON.stringify(options);
            notes.replaceChildren(...noteElements(table.notes));
        },
        idle,
    }).element;
}

export function flamePanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'flame');
    let name = '';
    const longest = button('Its longest call', () => panel.goToFound(async signal => {
        const question = panel.question('calls', {zone: name, top: 1});
        const [row] = question ? rowsOf(await ask(question, signal)) : [];
        return row ? callOf(viewer, row) : null;
    }, 'That box has no single calls: it was sampled, or its events are no longer stored.'),
    {class: 'button', hidden: true});
    const histogram = button('Its histogram', () => showZone(viewer, name),
        {class: 'button', hidden: true});
    const view = new FlameView({choose: box => {
        name = box.name;
        longest.hidden = histogram.hidden = box.path.length === 0 || !!measure();
    }});

    view.controls.addEventListener('click',
        () => viewer.setOptions({'bottom-up': view.flame.isBottomUp ? '1' : ''}));
    panel.watch(() => !!panel.option('bottom-up'), isBottomUp => {
        if (isBottomUp !== view.flame.isBottomUp)
            view.flame.turnOver();
    });

    const measures = (): Choices =>
        [['', 'zones'], ...sampledMeasures(viewer), ...hasTrack(viewer, 'memory') ? OF_MEMORY : []];
    const measure = (): string | undefined => panel.chosen('flame', measures());
    panel.watch(measure, () => longest.hidden = histogram.hidden = true);
    panel.toolbar.append(panel.select('flame', 'Of', measures), view.controls, longest, histogram);
    panel.body.append(section(null, flamePart(panel, view, () => {
        const scope = panel.scope();
        const isOfMemory = OF_MEMORY.some(([value]) => value === measure());
        return scope && {...scope, ...isOfMemory ? {memory: measure()} : switchOn(measure())};
    }, panel.idle)));
    return panel;
}
