// Asks Perfetto's own trace processor, built as wasm for its UI, about a trace:
//   node trace_processor.js UI_FOLDER TRACE QUERY...
// It prints each row with commas between the cells.
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [folder, tracePath, ...queries] = process.argv.slice(2);

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push((number % 128) | 128);
  return Buffer.from([...bytes, number]);
}

const numberField = (field, value) => Buffer.concat([varint(field * 8), varint(value)]);
const bytesField = (field, bytes) => Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);

function readVarint(reader) {
  let value = 0n;
  for (let shift = 0n, byte = 128; byte >= 128; shift += 7n) {
    byte = reader.bytes[reader.at++];
    value |= BigInt(byte & 127) << shift;
  }
  return BigInt.asIntN(64, value);
}

// The sized fields of a message with that number. The replies' other fields are all varints.
function sizedFields(bytes, wanted) {
  const found = [];
  for (const reader = { bytes, at: 0 }; reader.at < bytes.length;) {
    const tag = Number(readVarint(reader));
    const value = Number(readVarint(reader));
    if (tag % 8 !== 2) continue;
    if (tag >> 3 === wanted) found.push(bytes.subarray(reader.at, reader.at + value));
    reader.at += value;
  }
  return found;
}

function cellsOf(batch) {
  const [types, integers, doubles, strings] = [1, 2, 3, 5].map((field) => Buffer.concat(sizedFields(batch, field)));
  const reader = { bytes: integers, at: 0 };
  const texts = strings.toString().split('\0').values();
  let doubleAt = -8;
  return [...types].map((type) => {
    if (type === 2) return readVarint(reader);
    if (type === 3) return doubles.readDoubleLE((doubleAt += 8));
    return type === 4 ? texts.next().value : '';
  });
}

// The bundle expects to be a web worker.
function startEngine(port) {
  const worker = {
    console, performance, setTimeout, clearTimeout, TextDecoder, TextEncoder, Uint8Array, crypto,
    location: { href: '' },
    importScripts() {},
    XMLHttpRequest: class {
      open(method, name) { this.name = name; }
      send() { this.response = fs.readFileSync(path.join(folder, this.name)); }
    },
  };
  worker.self = worker;
  vm.runInNewContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);
  worker.onmessage({ data: port });
  return new Promise((resolve) => setImmediate(resolve));
}

async function main() {
  const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
  let replies = [];
  let sequence = 0;
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  await startEngine(port);

  function call(method, argument, replyField) {
    replies = [];
    port.onmessage({ data: bytesField(1, Buffer.concat([numberField(1, sequence++), numberField(2, method), argument])) });
    const results = sizedFields(Buffer.concat(replies), 1).flatMap((reply) => sizedFields(reply, replyField));
    const error = results.flatMap((result) => sizedFields(result, 2)).join('');
    if (error) throw new Error(error);
    return results;
  }

  // In pieces, since the engine limits a message's size.
  const piece = Buffer.alloc(4 << 20);
  for (let file = fs.openSync(tracePath), length; (length = fs.readSync(file, piece)) > 0;)
    call(APPEND, bytesField(101, piece.subarray(0, length)), 201);
  call(FINALIZE, Buffer.alloc(0), 202);
  for (const query of queries) {
    const results = call(QUERY, bytesField(103, bytesField(1, Buffer.from(query))), 203);
    const width = sizedFields(results[0], 1).length;
    const cells = results.flatMap((result) => sizedFields(result, 3)).flatMap(cellsOf);
    for (let at = 0; at < cells.length; at += width) console.log(cells.slice(at, at + width).join(','));
  }
}

main();
