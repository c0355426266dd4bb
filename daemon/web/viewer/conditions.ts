// Conditions on attributes as people type them in one field: `route=/cart rows>100`.

/** `operator=` and `vector<int>` are names, and not conditions. */
const START = String.raw`(?!operator\b)[\p{L}\p{N}_.-]+\s*(?:(?:==?|!=)(?!=)|[<>]=?\s*[-+.\d])`;
const CONDITION = new RegExp(
    String.raw`${START}(?:"(?:[^"\\]|\\.)*"|(?!\s+${START}).)*`, 'gu');

/** The text as `--where` takes it, a condition on each line. Null unless it starts with one. */
export function conditionsIn(text: string): string | null {
    const trimmed = text.trim();
    return new RegExp(`^${START}`, 'u').test(trimmed)
        ? trimmed.match(CONDITION)?.join('\n') ?? null : null;
}

/** The condition that only this value meets. */
export function conditionFor(key: string, value: unknown): string {
    const text = String(value);
    return /^[\w./-]+$/.test(text) ? `${key}=${text}`
        : `${key}="${text.replace(/["\\]/g, '\\$&').replace(/\n/g, '\\n')}"`;
}

/** The options that find calls by a search's text: by their attributes, or else by their names. */
export function searchOptions(text: string): {where?: string; search?: string} {
    const where = conditionsIn(text);
    return where ? {where} : {search: text};
}
