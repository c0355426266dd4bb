// A small town's day: path-finding, sorting, text, JSON and thrown errors, which Duktape
// implements with longjmp(). The usual number of rounds makes about 100 million C calls.
var USUAL_ROUNDS = 29;
var SIDE = 24;
var seed = 12345;

function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

function makeStreets() {
  var open = [];
  for (var i = 0; i < SIDE * SIDE; i++) open.push(random(5) !== 0);
  return open;
}

function walkingDistance(open, from, to) {
  var distance = {};
  var queue = [from];
  distance[from] = 0;
  while (queue.length > 0) {
    var here = queue.shift();
    if (here === to) return distance[here];
    [1, -1, SIDE, -SIDE].forEach(function (step) {
      var next = here + step;
      if (open[next] && distance[next] === undefined) {
        distance[next] = distance[here] + 1;
        queue.push(next);
      }
    });
  }
  throw new Error('no way from ' + from + ' to ' + to);
}

function makeOrders(count) {
  var goods = ['bread', 'nails', 'lamp oil', 'rope', 'apples', 'ink'];
  var orders = [];
  for (var i = 0; i < count; i++) {
    orders.push({ id: i, item: goods[random(goods.length)], price: random(900), to: random(SIDE * SIDE) });
  }
  return orders;
}

function countWords(text) {
  var counts = {};
  text.match(/[a-z]+/g).forEach(function (word) {
    counts[word] = (counts[word] || 0) + 1;
  });
  return Object.keys(counts).length;
}

function waysToPay(amount, coins) {
  if (amount === 0) return 1;
  if (amount < 0 || coins.length === 0) return 0;
  return waysToPay(amount - coins[0], coins) + waysToPay(amount, coins.slice(1));
}

function runDay() {
  var streets = makeStreets();
  var orders = JSON.parse(JSON.stringify(makeOrders(150)));
  orders.sort(function (a, b) { return a.price - b.price || a.id - b.id; });
  var work = countWords(orders.map(function (order) { return order.item; }).join(', '));
  orders.slice(0, 4).forEach(function (order) {
    try {
      work += walkingDistance(streets, SIDE + 1, order.to);
    } catch (error) {
      work += error.message.length;
    }
  });
  return work + waysToPay(30, [10, 5, 2, 1]);
}

var total = 0;
for (var day = 0; day < (requestedRounds || USUAL_ROUNDS); day++) total += runDay();
print('checksum ' + total);
