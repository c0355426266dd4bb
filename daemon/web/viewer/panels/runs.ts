// The store's runs: the list to open one from, and two of them compared.
import {button, element} from '../../common/dom';
import {FlameView} from '../../common/flame_view';
import {visibleText} from '../../common/units';
import {Options} from '../api';
import {Viewer} from '../viewer';
import {ask, hiding, rowsOf, switchOn} from './ask';
import {flamePart} from './flame';
import {Choices, Panel, section, sideBySide} from './panel';
import {hasTrack} from './places';
import {showZone} from './ranking';
import {runLabel} from './scope';

const RUNS = {question: 'runs', top: 1000};
const COMPARED_ROWS = 500;

/** No word comes of runs that are not shown, so it asks again whenever it is opened. */
class StorePanel extends Panel {
    override stop(): void {
        super.stop();
        this.markStale();
    }
}

export function runsPanel(viewer: Viewer): Panel {
    const panel = new StorePanel(viewer, 'runs');
    const now = button('Show what is running now', () => viewer.openRuns([]), {class: 'button'});
    panel.toolbar.append(element('span', {class: 'hint'}, 'Choose a run to open it.'), now);
    panel.body.append(section(null, panel.table({
        label: 'Runs',
        question: () => RUNS,
        activate: row => viewer.openRuns([Number(row.run)]),
        tone: row => viewer.run(Number(row.run)) && 'strong',
        adapt: answer => ({...answer, rows: [...answer.rows].reverse()}),
    }).element));
    return panel;
}

export function comparePanel(viewer: Viewer): Panel {
    const panel = new StorePanel(viewer, 'compare');
    /** The newest first. */
    let runs: Choices = [];
    const startingWith = (isFirst: (run: number) => boolean, choices: Choices): Choices => {
        const first = choices.find(([run]) => isFirst(Number(run)));
        return first ? [first, ...choices.filter(choice => choice !== first)] : choices;
    };
    const news = (): Choices => startingWith(run => !!viewer.run(run), runs);
    const bases = (): Choices => {
        const chosen = panel.chosen('new', news());
        return startingWith(run => run < Number(chosen), runs.filter(([run]) => run !== chosen));
    };
    const sides = (): Options | null => runs.length < 2 ? null
        : {base: panel.chosen('base', bases()), new: panel.chosen('new', news())};
    const measure = (): Options => switchOn(panel.option('diff-samples') && 'samples');

    const title = element('span', {class: 'hint'});
    const table = panel.table({
        label: 'Comparison',
        question: () => sides() && {question: 'diff', ...sides(), ...measure(), top: COMPARED_ROWS},
        activate: row => {
            viewer.openRuns([Number(sides()?.new)]);
            showZone(viewer, String(row.name));
        },
        tone: ({verdict}) =>
            verdict === 'slower' ? 'bad' : verdict === 'faster' ? 'good' : undefined,
        adapt: answer => {
            title.textContent = visibleText(answer.title ?? '');
            return hiding(answer, 'place');
        },
        idle: () => 'This store has fewer than two runs. Record the program again, and the two ' +
            'are compared here. To compare two files, use profctl diff.',
    });
    const view = new FlameView();
    const flame = flamePart(panel, view, () => {
        const chosen = sides();
        return chosen && {run: chosen.new, base: chosen.base, ...measure()};
    });
    const samples = panel.toggle('diff-samples', 'Samples');
    panel.watch(() => hasTrack(viewer, 'samples') || !!panel.option('diff-samples'),
        isOffered => samples.hidden = !isOffered);
    const parts = sideBySide(section(null, table.element), section(null, flame));
    panel.toolbar.append(panel.select('base', 'Base', bases), panel.select('new', 'New', news),
        samples, title);
    panel.body.append(panel.loader(parts, {
        input: () => RUNS,
        fetch: async (question, signal) => rowsOf(await ask(question, signal)).map(
            ({run, name, command}): Choices[0] =>
                [`${run}`, runLabel({run: Number(run), name: `${name}`, command: `${command}`})]),
        show: choices => {
            runs = [...choices].reverse();
            panel.sync();
        },
    }).element);
    return panel;
}
