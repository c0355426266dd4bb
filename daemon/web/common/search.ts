// What a search field means: a part of a name in any case, or in double quotes a whole name.
import {visibleText} from './units';

/** The search for this name and no other. */
export function exactly(name: string): string {
    return `"${visibleText(name)}"`;
}

/** Gives the start and end of the match in a visible text, or null. */
export type Finder = (text: string) => [number, number] | null;

/** Null if `search` is empty. */
export function finderOf(search: string): Finder | null {
    if (!search)
        return null;
    const whole = /^"(.*)"$/s.exec(search)?.[1];
    if (whole !== undefined)
        return text => text === whole ? [0, text.length] : null;
    const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu');
    return text => {
        const match = pattern.exec(text);
        return match && [match.index, match.index + match[0].length];
    };
}
