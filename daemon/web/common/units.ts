// Numbers and users' text, worded as profctl words them in base/text.c and table/render_layout.c.

/** As printf("%.*f"), which rounds an exact half to even, where toFixed() rounds it up. */
function fixed(value: number, decimals: number): string {
    const halves = value * 2 ** (decimals + 1);
    if (!Number.isInteger(halves) || halves % 2 === 0)
        return value.toFixed(decimals);
    const scale = 10 ** decimals;
    return (2 * Math.round(value * scale / 2) / scale).toFixed(decimals);
}

function scaled(amount: number, step: number, units: string[]): string {
    let unit = 0;
    for (; Math.abs(amount) >= 999.5 && unit + 1 < units.length; unit++)
        amount /= step;
    const size = Math.abs(amount);
    const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return `${fixed(amount, decimals)} ${units[unit]}`;
}

/** 1.23 ms */
export function durationText(ns: number): string {
    return scaled(ns, 1000, ['ns', 'us', 'ms', 's']);
}

/** 1.23 MiB */
export function bytesText(bytes: number): string {
    return scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

const grouped = new Intl.NumberFormat('en-US');

/** "1,234", or with a `thing`, "1,234 calls". */
export function countText(count: number, thing?: string): string {
    return grouped.format(count) + (thing ? ` ${thing}${count === 1 ? '' : 's'}` : '');
}

/** A moment in a run: 1.234567 s */
export function timeText(ns: number): string {
    return `${fixed(ns / 1e9, 6)} s`;
}

/** 2026-01-31 23:59:59, in local time. */
export function dateText(unixNs: number): string {
    const date = new Date(unixNs / 1e6);
    const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
    return local.toISOString().slice(0, 19).replace('T', ' ');
}

/** A plot's value. `unit` is "ns", "bytes", the program's own word, or empty. */
export function valueText(value: number, unit: string): string {
    if (Math.abs(value) >= 1e18)
        return `${value.toExponential(2)} ${unit}`.trim();
    if (unit === 'ns')
        return durationText(value);
    if (unit === 'bytes')
        return bytesText(value);
    const digits = Math.abs(value) >= 1e4 ? countText(Math.round(value))
        : Number(value.toPrecision(5));
    return `${digits} ${unit}`.trim();
}

const ESCAPES: Record<string, string> = {'\n': '\\n', '\t': '\\t', '\r': '\\r'};

/** Users' text, with control and direction characters spelled as escapes. */
export function visibleText(text: string): string {
    return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu, character => {
        const code = character.charCodeAt(0);
        return ESCAPES[character] ?? (code < 0x80 ? `\\x${code.toString(16).padStart(2, '0')}`
            : `\\u${code.toString(16).padStart(4, '0')}`);
    });
}

/** The number in a text such as "+1.5 ms", in its least unit; NaN if it is other text. */
export function numberIn(text: string): number {
    const [, digits, unit] = /^ *[+±]?(-?[\d,]*\.?\d+(?:e[-+]\d+)?)(?: ?(\S+))?$/.exec(text) ?? [];
    const factor = 1000 ** (['us', 'ms', 's'].indexOf(unit) + 1) *
        1024 ** (['KiB', 'MiB', 'GiB', 'TiB'].indexOf(unit) + 1);
    return digits ? Number(digits.replace(/,/g, '')) * factor : NaN;
}
