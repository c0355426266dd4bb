// The style sheet's colours, as the numbers that a picture takes.

const NAMES = ['ground', 'card', 'ink', 'faint', 'rule', 'accent', 'mark', 'bad', 'tail'] as const;

export type Theme = Record<(typeof NAMES)[number], number>;

/** For labels on boxes, whose colours are the same in both themes. */
export const DARK_INK = 0x141a24;
export const LIGHT_INK = 0xffffff;
export const AMBER = 0xe9a23b;

export function readTheme(context: CanvasRenderingContext2D): Theme {
    const style = getComputedStyle(document.documentElement);
    return Object.fromEntries(
        NAMES.map(name => {
            // The context gives back any colour as #rrggbb.
            context.fillStyle = style.getPropertyValue(`--${name}`);
            return [name, parseInt(context.fillStyle.slice(1), 16)];
        }),
    ) as Theme;
}
