// Which names the search finds, so that the others can be dimmed. It follows the engine's
// site_matches_search(), which decides what is found and what is hidden.

/** `*`, `?` and `[...]` as in a shell; null if the glob is malformed. */
function globPattern(glob: string): RegExp | null {
    const source = glob.replace(/\[!?[^\]]+\]|\*+|\\?[^]/gu, part => {
        if (part.length > 2 && part.startsWith('[')) return part.replace(/^\[!/, '[^');
        if (part.startsWith('*')) return '[^]*';
        return part === '?'
            ? '[^]'
            : part.replace(/^\\(?=.)/, '').replace(/[$()*+./?[\\\]^{|}]/, '\\$&');
    });
    try {
        return new RegExp(`^${source}$`, 'u');
    } catch {
        return null;
    }
}

/** A name matches if it contains the text, or fits it as a glob, in any case. */
export function nameMatcher(text: string): (name: string) => boolean {
    const part = text.toLowerCase();
    const glob = /[*?[]/.test(part) ? globPattern(part) : null;
    return name => name.toLowerCase().includes(part) || glob?.test(name.toLowerCase()) === true;
}
