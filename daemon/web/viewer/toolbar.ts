// The bar at the top: which runs are shown, whether the view follows them, and the theme.
import {button, element} from '../common/dom';
import {countText, durationText, visibleText} from '../common/units';
import {Listing} from './listing';
import {Viewer} from './viewer';

const THEME_KEY = 'profd-theme';

function titleOf({runs}: Listing): string {
    if (runs.length === 1) return visibleText(runs[0].name || runs[0].command);
    return runs.length > 1 ? countText(runs.length, 'run') : '';
}

function factsOf({runs, processes, end_ns}: Listing): string {
    const facts = runs.length === 1 ? [`run ${runs[0].run}`] : [];
    if (processes.length > 1) facts.push(`${countText(processes.length)} processes`);
    return runs.length ? [...facts, durationText(end_ns)].join(' · ') : '';
}

function themeButton(changed: () => void): HTMLElement {
    const {dataset} = document.documentElement;
    const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
    const chosen = localStorage.getItem(THEME_KEY);
    if (chosen) dataset.theme = chosen;
    systemIsDark.addEventListener('change', changed);
    return button(
        '',
        () => {
            const isDark = dataset.theme ? dataset.theme === 'dark' : systemIsDark.matches;
            localStorage.setItem(THEME_KEY, (dataset.theme = isDark ? 'light' : 'dark'));
            changed();
        },
        {class: 'theme', 'aria-label': 'Switch between light and dark', title: 'Light or dark'},
    );
}

export function toolbar(
    viewer: Viewer,
    search: HTMLElement,
    themeChanged: () => void,
    toggleHelp: () => void,
): HTMLElement {
    const title = element('h1');
    const facts = element('span', {class: 'facts'});
    const live = button('', () => viewer.openRuns([]), {
        class: 'live',
        title: 'Follow what is running now (L)',
    });
    const setText = (target: HTMLElement, text: string): void => {
        if (target.textContent !== text) target.textContent = text;
    };
    const show = (): void => {
        const {listing, state} = viewer;
        setText(title, titleOf(listing));
        setText(facts, factsOf(listing));
        setText(live, state.range ? 'Follow' : 'Live');
        live.hidden = !listing.live;
        live.setAttribute('aria-pressed', String(!state.range));
    };
    viewer.on('listing', () => {
        document.title = [titleOf(viewer.listing), 'profd'].filter(Boolean).join(' - ');
        show();
    });
    viewer.on('stored', show);
    viewer.on('state', show);
    show();
    return element(
        'header',
        {class: 'toolbar'},
        element('span', {class: 'product'}, 'profd'),
        title,
        facts,
        live,
        search,
        themeButton(themeChanged),
        button('?', toggleHelp, {'aria-label': 'Help', title: 'Help (?)'}),
    );
}
