// Where the time went, as tables: by call path, and by sampled function.
import {Viewer} from '../viewer';
import {switchOn} from './ask';
import {Choices, Panel, section} from './panel';
import {hasTrack} from './places';
import {showZone} from './ranking';
import {ScopedPanel} from './scope';

const ROWS = 500;

/** The engine's switches that replace the zones by sampled stacks, if the runs have those. */
export function sampledMeasures(viewer: Viewer): Choices {
    return [
        ...hasTrack(viewer, 'samples') ? [['samples', 'samples']] as Choices : [],
        ...hasTrack(viewer, 'cpu') ? [['blocked', 'blocked time']] as Choices : [],
    ];
}

export function treePanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'tree');
    const measures = (): Choices => [['', 'zones'], ...sampledMeasures(viewer)];
    panel.toolbar.append(panel.select('tree', 'Of', measures),
        panel.input('roots', 'From', 'part of a name'), panel.toggle('callers', 'Callers'));
    panel.body.append(section(null, panel.table({
        label: 'Call tree',
        question: () => panel.question('tree', {
            ...switchOn(panel.chosen('tree', measures())),
            ...switchOn(panel.option('callers') && 'callers'),
            search: panel.option('roots'), top: ROWS,
        }),
        activate: ({name}) => panel.chosen('tree', measures())
            ? viewer.setOptions({roots: String(name)}) : showZone(viewer, String(name)),
        idle: panel.idle,
    }).element));
    return panel;
}

export function samplesPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'samples');
    const views: Choices = [
        ['function', 'function'], ['inlined', 'function, inlined too'], ['line', 'line'],
        ['module', 'module'], ['zone', 'zone'], ['thread', 'thread'], ['process', 'process'],
    ];
    const sorts: Choices = [['self', 'self time'], ['total', 'total time']];
    panel.toolbar.append(panel.input('within', 'Zone', 'name or glob'),
        panel.select('samples-by', 'A row for each', () => views),
        panel.select('samples-sort', 'Rank by', () => sorts),
        panel.toggle('blocked', 'Blocked time'));
    panel.body.append(section(null, panel.table({
        label: 'Samples',
        question: () => panel.question('samples', {
            ...switchOn(panel.option('blocked') && 'blocked'),
            zone: panel.option('within'), by: panel.chosen('samples-by', views),
            sort: panel.chosen('samples-sort', sorts), top: ROWS,
        }),
        idle: panel.idle,
    }).element));
    return panel;
}
