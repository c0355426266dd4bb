// Where the time went, as tables: by call path, and by sampled function.
import {Viewer} from '../viewer';
import {Choices, Panel, section} from './panel';
import {showZone} from './ranking';
import {ScopedPanel} from './scope';

const ROWS = 500;

export function treePanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'tree');
    panel.toolbar.append(panel.input('within', 'Zone', 'name or glob'));
    panel.body.append(section(null, panel.table({
        label: 'Call tree',
        question: () => panel.question('tree', {zone: panel.option('within'), top: ROWS}),
        activate: row => showZone(viewer, String(row.name)),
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
        panel.select('samples-sort', 'Rank by', () => sorts));
    panel.body.append(section(null, panel.table({
        label: 'Samples',
        question: () => panel.question('samples', {
            zone: panel.option('within'), by: panel.chosen('samples-by', views),
            sort: panel.chosen('samples-sort', sorts), top: ROWS,
        }),
        idle: panel.idle,
    }).element));
    return panel;
}
