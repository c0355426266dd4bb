// What the timeline, the toolbar and the panels share: the state, the listing, and word of changes.
import {Listing, NO_LISTING, Process, Run} from './listing';
import {Selection, State} from './state';

export interface Events {
    /** Gives the state before the change. A field that did not change is the same object. */
    state: State;
    /** Runs, processes or tracks have come or gone. */
    listing: void;
    /** More has been stored. While a program runs, this comes many times a second. */
    stored: void;
    /** The timeline should bring this into sight. */
    reveal: Selection;
    /** A sentence for the status line. */
    message: string;
}

type Listeners = {[Name in keyof Events]: ((value: Events[Name]) => void)[]};

export class Viewer {
    listing: Listing = NO_LISTING;
    /** Why the listing could not be fetched; empty while all is well. */
    failure = '';
    private readonly listeners: Listeners = {
        state: [],
        listing: [],
        stored: [],
        reveal: [],
        message: [],
    };

    constructor(public state: State) {}

    on<Name extends keyof Events>(name: Name, listener: (value: Events[Name]) => void): void {
        this.listeners[name].push(listener);
    }

    emit<Name extends keyof Events>(name: Name, value: Events[Name]): void {
        for (const listener of this.listeners[name]) listener(value);
    }

    /** A range or a selection fixes the runs, since it means nothing in others. */
    update(changes: Partial<State>): void {
        const before = this.state;
        this.state = {...before, ...changes};
        if (this.state.runs.length === 0 && (this.state.range || this.state.selection))
            this.state.runs = this.listing.runs.map(({run}) => run);
        this.emit('state', before);
    }

    /** For the panels. An empty value removes the option. */
    setOptions(options: Record<string, string>): void {
        this.update({options: {...this.state.options, ...options}});
    }

    select(selection: Selection | null): void {
        this.update({selection});
    }

    /** Selects it, and moves the timeline there. */
    reveal(selection: Selection): void {
        this.select(selection);
        this.emit('reveal', selection);
    }

    /** With none, shows what is running now and follows it. */
    openRuns(runs: number[]): void {
        this.update({runs, range: null, selection: null});
    }

    process(id: number): Process | undefined {
        return this.listing.processes.find(process => process.id === id);
    }

    /** Add a run's start_ns to a question's time to place it on the timeline. */
    run(number: number): Run | undefined {
        return this.listing.runs.find(({run}) => run === number);
    }
}
