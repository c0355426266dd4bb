// The colour of a name, which is the same in the timeline and in flame graphs.

/** Light enough for dark text in both themes. Red is left out, since it marks trouble. */
const PALETTE: readonly number[] = [
    0x7fb2f0, 0x8fd0a0, 0xf2c26b, 0xb9a2ec, 0x6fcfd0, 0xf0a878, 0xc3d67a, 0xe5a0cf,
    0x9db8d9, 0x79c7b0, 0xdcc58f, 0x9fa9f2, 0x86c9ee, 0xa9d08a, 0xd3aee6, 0xe8d877,
];

/** With these, a zone and its parent seldom get the same colour. */
const TINTS: readonly number[] = [0, 0.14, 0.28];

/** As 0xRRGGBB. */
export function colorOfName(name: string): number {
    let hash = 0x811c9dc5;
    for (let i = 0; i < name.length; i++)
        hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    const choice = (hash ^ (hash >>> 15)) >>> 0;
    const tint = TINTS[Math.floor(choice / PALETTE.length) % TINTS.length];
    return mix(PALETTE[choice % PALETTE.length], 0xffffff, tint);
}

export function cssColor(color: number): string {
    return `#${color.toString(16).padStart(6, '0')}`;
}

/** Moves `from` towards `to` by a share from 0 to 1. The order of the channels does not matter. */
export function mix(from: number, to: number, share: number): number {
    const weight = Math.round(share * 256);
    const outer = ((from & 0xff00ff) * (256 - weight) + (to & 0xff00ff) * weight) >>> 8;
    const middle = ((from & 0xff00) * (256 - weight) + (to & 0xff00) * weight) >>> 8;
    return (outer & 0xff00ff) | (middle & 0xff00);
}

export function isDark(color: number): boolean {
    return (color >> 16) * 299 + ((color >> 8) & 0xff) * 587 + (color & 0xff) * 114 < 125000;
}
