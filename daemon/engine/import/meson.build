import_sources = files(
  'chrome/buffer_queue.c',
  'chrome/event.c',
  'chrome/json.c',
  'chrome/parser.c',
  'common/args.c',
  'common/decimal.c',
  'common/losses.c',
  'common/sorter.c',
  'common/source.c',
  'common/state.c',
  'flows.c',
  'import.c',
  'nest_zones.c',
  'pair_events.c',
  'parsers.c',
  'perfetto/annotations.c',
  'perfetto/clocks.c',
  'perfetto/event.c',
  'perfetto/parser.c',
  'perfetto/tracks.c',
  'spall/parser.c',
  'writer.c',
)
import_uses = [headers_of['import'], query_dep, zlib_dep]
import_dep = declare_dependency(
  link_with: static_library('import', import_sources, dependencies: import_uses),
  dependencies: import_uses,
)
