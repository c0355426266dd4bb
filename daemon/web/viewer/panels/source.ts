// The source lines around a site.
import {element} from '../../common/dom';
import {visibleText} from '../../common/units';
import {requestJson} from '../api';
import {Panel, section} from './panel';

interface SourceLines {
    file: string;
    line: number;
    first_line: number;
    lines: string[];
}

export interface SitePlace {
    process: number;
    site: number;
    line: number;
}

function lineElement(text: string, number: number, isMarked: boolean): HTMLElement {
    return element('div', {'aria-current': isMarked && 'true'},
        element('span', {'aria-hidden': 'true'}, `${number}`),
        visibleText(text.replace(/\r$/, '').replace(/\t/g, '    ')));
}

export function sourcePart(panel: Panel, place: () => SitePlace | null): HTMLElement {
    const file = element('span', {class: 'aside'});
    const code = element('pre', {class: 'source scrolls', tabindex: 0, 'aria-label': 'Source'});
    const loader = panel.loader(code, {
        input: () => place()?.line ? place() : null,
        fetch: ({process, site}, signal) => {
            file.textContent = '';
            return requestJson<SourceLines>('source', {process, site}, signal);
        },
        show: ({file: path, line, first_line: first, lines}) => {
            file.textContent = file.title = `${visibleText(path)}:${line}`;
            const shown = lines.map((text, i) => lineElement(text, first + i, first + i === line));
            code.replaceChildren(...shown);
            code.scrollTop = (shown[line - first]?.offsetTop ?? 0) - code.clientHeight / 3;
        },
        idle: () => 'This zone has no source line. Functions get one from debug information (-g).',
        oftenFails: true,
        isManual: true,
    });
    panel.watch(() => place()?.line, () => file.textContent = '');
    return section(element('span', {}, 'Source', file), loader.element);
}
