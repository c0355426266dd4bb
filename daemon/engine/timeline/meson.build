timeline_sources = files(
  'exact_slice.c',
  'flows.c',
  'gap_tiles.c',
  'missing_outlines.c',
  'slice_tiles.c',
  'tile.c',
  'tile_cache.c',
  'tile_encoding.c',
  'tile_kinds.c',
  'track_index.c',
  'track_list.c',
  'zone_drawing.c',
  'zone_tiles.c',
)
timeline_uses = [query_dep]
