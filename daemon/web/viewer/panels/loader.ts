// Keeps a part of a panel in step with the server, and shows when it is loading or has failed.
import {button, element} from '../../common/dom';
import {noteElements} from '../../common/table';
import {errorText} from '../api';

/** A running program's figures are fetched at most this often, and in this share of the time. */
const REFRESH_MS = 1000;
const REFRESH_SHARE = 0.1;
/** An input that changes faster than it loads, as during a drag, must rest this long. */
const SETTLE_MS = 100;

export interface Source<Input, Reply> {
    /** What to load now, or null for nothing. It is loaded again when its JSON changes. */
    input(): Input | null;
    fetch(input: Input, signal: AbortSignal): Promise<Reply>;
    /** It is not called again for the same reply, so the user's place and selected text stay. */
    show(reply: Reply, input: Input): void;
    /** What to say while the input is null. */
    idle?: () => string;
    /** A failure is a usual state, and is not shown in red. */
    oftenFails?: boolean;
    /** It does not follow a running program. */
    isManual?: boolean;
}

export class Loader<Input, Reply> {
    readonly element: HTMLElement;
    private readonly status = element('div', {class: 'panel-status', role: 'status'});
    /** The JSON of the input that is loaded or loading, and of the reply that is shown. */
    private inputText = '';
    private replyText = '';
    private statusText = '';
    private running?: AbortController;
    private isStale = false;
    private refreshAt = 0;
    private timer = 0;

    constructor(private readonly source: Source<Input, Reply>,
        private readonly content: HTMLElement) {
        this.element = element('div', {class: 'loader'}, this.status, content);
        content.hidden = true;
    }

    /** It is cheap, and is called after every change while the panel is open. */
    sync(): void {
        const input = this.source.input();
        if (input === null) {
            this.stop();
            this.inputText = '';
            this.element.setAttribute('aria-busy', 'false');
            this.say(this.source.idle?.() ?? '');
        } else if (JSON.stringify(input) !== this.inputText) {
            this.element.setAttribute('aria-busy', 'true');
            if (this.content.hidden)
                this.say('Loading…');
            void this.load(input);
        } else if (this.isStale && !this.running && !this.timer) {
            this.timer = window.setTimeout(() => void this.load(input),
                this.refreshAt - performance.now());
        }
    }

    /** More has been stored. */
    markStale(): void {
        this.isStale = !this.source.isManual;
    }

    reload(): void {
        this.inputText = '';
        this.sync();
    }

    /** The next sync() takes up what this breaks off. */
    stop(): void {
        if (this.running)
            this.inputText = '';
        this.running?.abort();
        this.running = undefined;
        window.clearTimeout(this.timer);
        this.timer = 0;
    }

    private say(text: string, retry?: HTMLElement): void {
        this.content.hidden = true;
        this.replyText = '';
        this.status.classList.toggle('failed', !!retry && !this.source.oftenFails);
        if (text !== this.statusText) {
            this.status.replaceChildren(...noteElements([{code: 'status', text, inexact: false}]),
                retry ?? '');
        }
        this.statusText = text;
        this.status.hidden = false;
    }

    private async load(input: Input): Promise<void> {
        const isHurried = !!this.running;
        this.stop();
        const {signal} = this.running = new AbortController();
        const began = performance.now();
        this.inputText = JSON.stringify(input);
        this.isStale = false;
        try {
            if (isHurried)
                await new Promise(resolve => window.setTimeout(resolve, SETTLE_MS));
            const reply = await this.source.fetch(input, signal);
            if (!signal.aborted)
                this.show(reply, input);
        } catch (error) {
            const retry = button('Try again', () => this.reload(), {class: 'button'});
            if (!signal.aborted)
                this.say(errorText(error), retry);
        }
        if (signal.aborted)
            return;
        this.running = undefined;
        this.element.setAttribute('aria-busy', 'false');
        this.refreshAt = began + Math.max(REFRESH_MS, (performance.now() - began) / REFRESH_SHARE);
        this.sync();
    }

    private show(reply: Reply, input: Input): void {
        const text = this.inputText + JSON.stringify(reply);
        this.status.hidden = true;
        this.content.hidden = false;
        if (text !== this.replyText)
            this.source.show(reply, input);
        this.replyText = text;
    }
}
