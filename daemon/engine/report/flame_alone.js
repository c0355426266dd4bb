// The controls of a flame graph that is a file of its own.

function startFlameAlone() {
    const root = document.documentElement;
    const picture = /** @type {SVGElement} */ (root.querySelector('.flame'));
    const top = Number(picture.getAttribute('y'));
    const flame = new Flame(picture, height => root.setAttribute('height', String(top + height)));
    root.setAttribute('width', '100%');
    const controls = addShape(root, 'text', {class: 'controls', x: '98%', y: 22});
    if (flame.hasBase) {
        const swap = addShape(controls, 'tspan', {}, 'Show the base');
        swap.addEventListener('click', () => {
            flame.swapSides();
            swap.textContent = flame.side ? 'Show this run' : 'Show the base';
        });
    }
    const search = addShape(controls, 'tspan', {dx: 16}, 'Search');
    search.addEventListener('click', () => {
        const text = prompt('Mark the zones whose names have:') || '';
        search.textContent = flame.find(text) || 'Search';
    });
    picture.addEventListener('pointerover', event => {
        const frame = flame.frameAt(event);
        const box = /** @type {Element} */ (event.target).closest('svg');
        if (frame && box && !box.querySelector('title'))
            addShape(box, 'title', {}, flame.describe(frame).join('\n'));
    });
    flame.draw();
}

startFlameAlone();
