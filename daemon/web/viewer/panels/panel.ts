// What every panel is made of: a toolbar whose choices live in the address, and parts that load.
import {Answer} from '../../common/answer';
import {button, Child, element} from '../../common/dom';
import {Table, TableOptions} from '../../common/table';
import {errorText} from '../api';
import {Selection} from '../state';
import {Viewer} from '../viewer';
import {ask, Question} from './ask';
import {Loader, Source} from './loader';
import {goTo} from './places';

const TYPING_MS = 250;
const NAME_WIDTH = 28;

/** Values with their labels. The first is the default. */
export type Choices = [string, string][];

export interface TableSource extends TableOptions {
    question(): Question | null;
    /** Sees each new answer, and returns what the table shows of it. */
    adapt?: (answer: Answer) => Answer;
    idle?: () => string;
    isManual?: boolean;
}

/** A part of a panel under a heading. */
export function section(heading: Child, ...children: Child[]): HTMLElement {
    return element('section', {class: 'part'}, heading && element('h3', {}, heading), ...children);
}

export function sideBySide(...sections: Child[]): HTMLElement {
    return element('div', {class: 'parts'}, ...sections);
}

export class Panel {
    readonly toolbar = element('div', {class: 'panel-toolbar'});
    readonly body = sideBySide();
    readonly element: HTMLElement;
    private readonly watchers: (() => void)[] = [];
    private readonly loaders: Pick<Loader<never, never>, 'sync' | 'stop' | 'markStale'>[] = [];
    private search?: AbortController;

    constructor(readonly viewer: Viewer, name: string) {
        this.element = element('div', {class: `panel ${name}-panel`}, this.toolbar, this.body);
    }

    /** The dock calls this after every change while the panel is open. */
    sync(): void {
        this.watchers.forEach(watcher => watcher());
        this.loaders.forEach(loader => loader.sync());
    }

    stop(): void {
        this.search?.abort();
        this.loaders.forEach(loader => loader.stop());
    }

    markStale(): void {
        this.loaders.forEach(loader => loader.markStale());
    }

    /** Calls `react` at first, and whenever the JSON of what `read` gives has changed. */
    watch<Value>(read: () => Value, react: (value: Value) => void): void {
        let known: string | undefined | null = null;
        this.watchers.push(() => {
            const value = read();
            const text = JSON.stringify(value);
            if (text !== known) {
                known = text;
                react(value);
            }
        });
    }

    loader<Input, Reply>(content: HTMLElement, source: Source<Input, Reply>): Loader<Input, Reply> {
        const loader = new Loader(source, content);
        this.loaders.push(loader);
        return loader;
    }

    /** A table of one question's answer. */
    table(source: TableSource): Loader<Question, Answer> {
        const table = new Table({nameWidth: NAME_WIDTH, ...source});
        return this.loader(table.element, {
            ...source,
            input: source.question,
            fetch: ask,
            show: answer => table.show(source.adapt?.(answer) ?? answer),
        });
    }

    /** Goes to what `find` finds, unless the user has asked for something else by then. */
    goToFound(find: (signal: AbortSignal) => Promise<Selection | null>, otherwise: string): void {
        this.search?.abort();
        const {signal} = this.search = new AbortController();
        find(signal).then(found => {
            if (!signal.aborted)
                return found ? goTo(this.viewer, found) : this.viewer.emit('message', otherwise);
        }, error => signal.aborted || this.viewer.emit('message', errorText(error)));
    }

    option(name: string): string | undefined {
        return this.viewer.state.options[name] || undefined;
    }

    /** The option's value if it is one of `choices`, or else the first of those. */
    chosen(name: string, choices: Choices): string | undefined {
        return (choices.find(([value]) => value === this.option(name)) ?? choices[0])?.[0];
    }

    /** A list to choose from. It is hidden while there is no choice. */
    select(name: string, label: string, choices: () => Choices): HTMLElement {
        const list = element('select', {name});
        const field = element('label', {}, label, list);
        list.addEventListener('change', () => this.viewer.setOptions({[name]: list.value}));
        this.watch(choices, offered => {
            list.replaceChildren(
                ...offered.map(([value, text]) => element('option', {value}, text)));
            list.value = this.chosen(name, offered) ?? '';
            field.hidden = offered.length < 2;
        });
        this.watch(() => this.chosen(name, choices()), value => list.value = value ?? '');
        return field;
    }

    input(name: string, label: string, placeholder: string): HTMLElement {
        const input = element('input', {name, type: 'search', placeholder, spellcheck: 'false'});
        let timer = 0;
        input.addEventListener('input', () => {
            window.clearTimeout(timer);
            timer = window.setTimeout(
                () => this.viewer.setOptions({[name]: input.value}), TYPING_MS);
        });
        this.watch(() => this.option(name) ?? '', value => input.value = value);
        return element('label', {}, label, input);
    }

    toggle(name: string, label: string): HTMLElement {
        const press = (): void => this.viewer.setOptions({[name]: this.option(name) ? '' : '1'});
        const toggle = button(label, press, {class: 'button'});
        this.watch(() => !!this.option(name),
            isOn => toggle.setAttribute('aria-pressed', `${isOn}`));
        return toggle;
    }
}
