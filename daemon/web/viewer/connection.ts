// Keeps the viewer's listing current, and tries again for as long as the server does not answer.
import {errorText, requestJson} from './api';
import {Listing, Progress} from './listing';
import {Viewer} from './viewer';

const RETRY_MS = 1000;
/** More pictures a second would take the CPU from the program that they show. */
const UPDATE_MS = 40;

function pause(ms: number): Promise<void> {
    return new Promise(resolve => window.setTimeout(resolve, ms));
}

async function fetchListing(
    viewer: Viewer,
    run: string | undefined,
    signal: AbortSignal,
): Promise<void> {
    const began = performance.now();
    viewer.listing = await requestJson<Listing>('timeline', {run}, signal);
    viewer.failure = '';
    viewer.emit('listing', undefined);
    // A program that keeps starting threads must not keep the page busy with listing them.
    await pause(Math.min(2 * (performance.now() - began), RETRY_MS));
}

async function follow(viewer: Viewer, run: string | undefined, signal: AbortSignal): Promise<void> {
    for (let after: string | undefined; ; ) {
        // The daemon commits often only while a view follows the end.
        const options = {run, after, follow: viewer.state.range ? 0 : 1};
        const {version, ...progress} = await requestJson<Progress & {version: string}>(
            'changes',
            options,
            signal,
        );
        if (after === undefined || progress.layout !== viewer.listing.layout) {
            await fetchListing(viewer, run, signal);
        } else if (version !== after || viewer.listing.preparing) {
            Object.assign(viewer.listing, progress);
            viewer.emit('stored', undefined);
        }
        after = version;
        await pause(UPDATE_MS);
    }
}

async function keepFollowing(viewer: Viewer, signal: AbortSignal): Promise<void> {
    const run = viewer.state.runs.join(',') || undefined;
    while (!signal.aborted) {
        try {
            await follow(viewer, run, signal);
        } catch (error) {
            if (signal.aborted) return;
            viewer.failure = errorText(error);
            viewer.emit('stored', undefined);
            await pause(RETRY_MS);
        }
    }
}

export function connect(viewer: Viewer): void {
    let connection = new AbortController();
    const restart = (): void => {
        connection.abort();
        connection = new AbortController();
        // A browser has six connections to a host, which hidden tabs would otherwise hold.
        if (!document.hidden) void keepFollowing(viewer, connection.signal);
    };
    viewer.on('state', before => {
        if (before.runs.join() !== viewer.state.runs.join()) restart();
    });
    document.addEventListener('visibilitychange', restart);
    restart();
}
