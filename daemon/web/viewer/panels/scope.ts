// What the panels of figures are about: a run, a range of time, and some processes and threads.
import {button, element} from '../../common/dom';
import {durationText, timeText, visibleText} from '../../common/units';
import {Options} from '../api';
import {conditionsIn} from '../conditions';
import {Run} from '../listing';
import {Range} from '../state';
import {spanOf} from '../timeline/range';
import {Viewer} from '../viewer';
import {ns, Question} from './ask';
import {Choices, Panel} from './panel';

const NOTHING_RECORDED = 'Nothing has been recorded yet. Try: profctl record -- ./program';

/** The range is an option of its own, so that it lasts while the user goes from row to row. */
export function rangeOption(range: Range | null): Record<string, string> {
    return {range: range ? `${Math.floor(range.start)}_${Math.ceil(range.end)}` : ''};
}

function rangeOf(viewer: Viewer): Range | null {
    const [start, end] = (viewer.state.options.range ?? '').split('_').map(Number);
    return start <= end ? {start, end} : null;
}

export function runLabel({run, name, command}: Pick<Run, 'run' | 'name' | 'command'>): string {
    return `${run}: ${visibleText((name || command).slice(0, 60))}`;
}

/** A panel whose toolbar starts with the choice of scope. All such panels share that choice. */
export class ScopedPanel extends Panel {
    constructor(viewer: Viewer, name: string) {
        super(viewer, name);
        this.toolbar.append(this.rangeLabel(), this.select('run', 'Run', () => this.runs()),
            this.select('process', 'Process', () => this.processes()),
            this.input('thread', 'Thread', 'name, glob or tid'),
            this.input('where', 'Where', 'key=value'));
    }

    /** Null while no run is shown. */
    scope(): Options | null {
        const run = this.run();
        const range = rangeOf(this.viewer);
        const where = this.option('where');
        return run ? {
            run: run.run,
            since: range ? ns(range.start - run.start_ns) : undefined,
            until: range ? ns(range.end - run.start_ns) : undefined,
            process: this.chosen('process', this.processes()) || undefined,
            thread: this.option('thread'),
            where: where && (conditionsIn(where) ?? where),
        } : null;
    }

    question(question: string, options: Options = {}): Question | null {
        const scope = this.scope();
        return scope && {question, ...scope, ...options};
    }

    /** The length of the range, or else of the run. */
    span(): number {
        const run = this.run();
        return spanOf(rangeOf(this.viewer) ?? {start: run?.start_ns ?? 0, end: run?.end_ns ?? 0});
    }

    readonly idle = (): string => this.viewer.listing.store ? NOTHING_RECORDED : 'Loading…';

    private runs(): Choices {
        return this.viewer.listing.runs.map((run): Choices[0] => [`${run.run}`, runLabel(run)])
            .reverse();
    }

    private run(): Run | undefined {
        return this.viewer.run(Number(this.chosen('run', this.runs())));
    }

    private processes(): Choices {
        const chosen = this.run()?.run;
        const names = new Map(this.viewer.listing.processes.filter(({run}) => run === chosen)
            .map(({pid, name}) => [`${pid}`, `${visibleText(name)} (${pid})`]));
        return names.size > 1 ? [['', 'all'], ...names] : [];
    }

    private rangeLabel(): HTMLElement {
        const text = element('span');
        const clear = button('×', () => {
            const {selection, options} = this.viewer.state;
            this.viewer.update({
                options: {...options, ...rangeOption(null)},
                selection: selection?.kind === 'range' ? null : selection,
            });
        }, {'aria-label': 'Show the whole run', title: 'Show the whole run'});
        const label = element('span', {class: 'scope'}, text, clear);
        this.watch(() => [rangeOf(this.viewer), this.run()?.start_ns ?? 0] as const,
            ([range, origin]) => {
                text.textContent = !range ? 'The whole run'
                    : `${durationText(spanOf(range))} from ${timeText(range.start - origin)}`;
                label.title = range ? '' : 'Select a range on the timeline to narrow this';
                label.classList.toggle('is-range', !!range);
                clear.hidden = !range;
            });
        return label;
    }
}
