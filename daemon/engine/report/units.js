'use strict';
// Numbers as profctl writes them, and the making of elements.

/**
 * @param {number} amount
 * @param {number} step
 * @param {string[]} units
 */
function scaled(amount, step, units) {
    let unit = 0;
    for (; Math.abs(amount) >= 999.5 && unit + 1 < units.length; unit++)
        amount /= step;
    const size = Math.abs(amount);
    const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return `${amount.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} ns */
function durationText(ns) {
    return scaled(ns, 1000, ['ns', 'us', 'ms', 's']);
}

/**
 * @param {number} count
 * @param {string} thing
 */
function countText(count, thing) {
    return `${count.toLocaleString('en-US')} ${thing}${count === 1 ? '' : 's'}`;
}

/**
 * @param {number} value
 * @param {string} unit
 */
function valueText(value, unit) {
    if (Math.abs(value) >= 1e18)
        return `${value.toExponential(2)} ${unit}`.trim();
    if (unit === 'ns')
        return durationText(value);
    if (unit === 'bytes')
        return scaled(value, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
    const digits = Math.abs(value) >= 1e4 ? Math.round(value).toLocaleString('en-US')
        : Number(value.toPrecision(5));
    return `${digits} ${unit}`.trim();
}

/**
 * The number in such a text, in its least unit; NaN if it is other text.
 * @param {string} text
 */
function numberIn(text) {
    const [, digits, unit] = /^[+±]?(-?[\d,]*\.?\d+(?:e[-+]\d+)?)(?: ?(\S+))?$/.exec(text) || [];
    const factor = 1000 ** (['us', 'ms', 's'].indexOf(unit) + 1) *
        1024 ** (['KiB', 'MiB', 'GiB', 'TiB'].indexOf(unit) + 1);
    return digits ? Number(digits.replace(/,/g, '')) * factor : NaN;
}

/**
 * Adds an SVG element to a parent.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function addShape(parent, tag, attributes, text) {
    const shape = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes))
        shape.setAttribute(name, String(value));
    shape.textContent = text || '';
    return parent.appendChild(shape);
}
