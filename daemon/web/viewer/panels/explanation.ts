// Why a frame, a miss or a call took as long as it did. The rows lead to the zones.
import {Answer} from '../../common/answer';
import {element} from '../../common/dom';
import {Table} from '../../common/table';
import {Item} from '../state';
import {Viewer} from '../viewer';
import {ask, ns, Question, rowsOf} from './ask';
import {inProcess} from './calls';
import {Panel, section} from './panel';
import {callOf, goTo, momentOf, nearest, originOf, selectedItem, slackOf} from './places';
import {titleOf} from './widgets';

const ROWS = 100;

/** `question` gives the options that pick what `input` stands for. */
export function explanationPart<Input>(panel: Panel, input: () => Input | null,
    question: (input: Input, signal: AbortSignal) => Promise<Question>): HTMLElement {
    const {viewer} = panel;
    let run: Question['run'];
    const verdict = element('p', {class: 'verdict'});
    const table = new Table({label: 'Explanation', activate: own => {
        const row = {...own, run: Number(run)};
        goTo(viewer, callOf(viewer, row) ?? momentOf(viewer, row));
    }});
    return panel.loader(element('div', {class: 'stack'}, verdict, table.element), {
        input,
        fetch: async (wanted, signal): Promise<Answer> =>
            ask({...await question(wanted, signal), top: ROWS}, signal),
        show: answer => {
            run = viewer.process(selectedItem(viewer)?.process ?? 0)?.run;
            verdict.textContent = answer.title ?? '';
            table.show(answer);
        },
    }).element;
}

/** The drawing knows a frame only by its time, and explain needs its number. */
async function frameQuestion(viewer: Viewer, item: Item, signal: AbortSignal): Promise<Question> {
    const origin = originOf(viewer, item.process);
    const [start, end] = [item.start - origin, item.end - origin];
    const slack = slackOf(viewer);
    const process = inProcess(viewer, item.process);
    const ending = rowsOf(await ask({
        question: 'frames', ...process, by: 'frame', since: ns(end - slack), until: ns(end + slack),
        top: ROWS,
    }, signal)).filter(row => String(row.name).startsWith(item.name));
    const frame = nearest(ending, row => Math.abs(Number(row.start_ns) - start) +
        Math.abs(Number(row.duration_ns) - (end - start)));
    return frame
        ? {question: 'explain', ...process, zone: String(frame.name), frame: Number(frame.number)}
        : {question: 'explain', ...process, zone: item.name, at: ns((start + end) / 2)};
}

/** For a selected frame or miss. */
export function explanationPanel(viewer: Viewer): Panel {
    const panel = new Panel(viewer, 'explanation');
    const title = element('h2');
    panel.watch(() => selectedItem(viewer), item => title.replaceChildren(...item?.kind === 'frames'
        ? titleOf(item.name, null, 'a frame') : [element('b', {}, `Deadline miss ${item?.site}`)]));
    panel.toolbar.append(title);
    panel.body.append(section(null, explanationPart(panel, () => selectedItem(viewer),
        async (item, signal) => item.kind === 'frames' ? frameQuestion(viewer, item, signal)
            : {question: 'explain', miss: item.site})));
    return panel;
}
