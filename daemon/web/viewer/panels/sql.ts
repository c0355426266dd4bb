// SQL over the scope. A row with a time leads to it.
import {button, element} from '../../common/dom';
import {Viewer} from '../viewer';
import {Panel, section} from './panel';
import {callOf, goTo, momentOf} from './places';
import {ScopedPanel} from './scope';

const EXAMPLE = 'SELECT * FROM zones\nWHERE duration_ns > 1000000\nLIMIT 100';
const HELP = 'The views are zones, spans, frames, plots, messages, allocations, locks, flows, ' +
    'samples, threads and more. They hold only the range that is selected on the timeline. A row ' +
    'with start_ns or time_ns leads to that moment.';

export function sqlPanel(viewer: Viewer): Panel {
    const panel = new ScopedPanel(viewer, 'sql');
    const editor = element('textarea',
        {'aria-label': 'SQL', placeholder: EXAMPLE, spellcheck: 'false'});
    const result = panel.table({
        label: 'Result',
        question: () =>
            panel.option('sql') ? panel.question('sql', {sql: panel.option('sql')}) : null,
        activate: row => {
            const inRun = {run: panel.scope()?.run ?? null, ...row};
            goTo(viewer, callOf(viewer, inRun) ?? momentOf(viewer, inRun));
        },
        idle: () => panel.scope() ? HELP : panel.idle(),
        isManual: true,
    });
    const run = (): void => {
        const sql = editor.value.trim() || EXAMPLE;
        if (sql === panel.option('sql'))
            result.reload();
        else
            viewer.setOptions({sql});
    };
    editor.addEventListener('keydown', event => {
        if (event.key === 'Enter' && (event.ctrlKey || event.metaKey))
            run();
    });
    panel.watch(() => panel.option('sql'), sql => editor.value = sql ?? editor.value);
    panel.toolbar.append(button('Run (Ctrl+Enter)', run, {class: 'button'}),
        button('Clear the result', () => viewer.setOptions({sql: ''}), {class: 'button'}));
    panel.body.append(section(null, editor), section(null, result.element));
    return panel;
}
