// Makes elements. A string always becomes text, and is never parsed as markup.

/** `true` sets an attribute with no value. `false` and `undefined` leave it out. */
export type Attributes = Record<string, string | number | boolean | undefined>;
/** `false`, `null` and `undefined` are left out, so that `isShown && element(...)` is a child. */
export type Child = Node | string | false | null | undefined;

function fill<Made extends Element>(made: Made, attributes: Attributes, children: Child[]): Made {
    for (const [name, value] of Object.entries(attributes))
        if (value !== false && value !== undefined)
            made.setAttribute(name, value === true ? '' : String(value));
    for (const child of children)
        if (child)
            made.append(child);
    return made;
}

/**
 * element('a', {class: 'far', href: '#top'}, 'Back to ', element('b', {}, name))
 * The viewer's content security policy refuses a `style` attribute: set `.style` on the result.
 */
export function element<Tag extends keyof HTMLElementTagNameMap>(
    tag: Tag, attributes: Attributes = {}, ...children: Child[]): HTMLElementTagNameMap[Tag] {
    return fill(document.createElement(tag), attributes, children);
}

/** The same for SVG. */
export function shape<Tag extends keyof SVGElementTagNameMap>(
    tag: Tag, attributes: Attributes = {}, ...children: Child[]): SVGElementTagNameMap[Tag] {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function button(label: string, press: () => void, attributes: Attributes = {}) {
    const made = element('button', {type: 'button', ...attributes}, label);
    made.addEventListener('click', press);
    return made;
}
